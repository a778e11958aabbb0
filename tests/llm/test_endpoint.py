import time
from email.utils import formatdate

import pytest

from tests.llm.mock import Answer, choice, error

pytestmark = pytest.mark.anyio

NO_QUOTA = {"error": {"message": "Check your plan.", "type": "insufficient_quota", "code": None}}
FAILURES = {
    "no quota": (
        Answer(NO_QUOTA, 429, [("Retry-After", "0")]),
        'out of credit (HTTP 429): "Check your plan."',
    ),
    "refused key": (error(401), "the key was refused (HTTP 401); set SEQTHINK_MODEL_KEY"),
    "no credit": (error(402, "Top up."), 'out of credit (HTTP 402): "Top up."'),
    "rate limit": (error(429), "the rate limit was reached (HTTP 429)"),
    "odd Retry-After": (error(429, headers=[("Retry-After", "nan")]), "(HTTP 429)"),
    "proxy's page": (Answer(b"<html>Bad gateway", 502), "the request failed (HTTP 502)"),
    "error in a 200": (error(200, "Overloaded."), 'reported an error: "Overloaded."'),
    "error as text": (Answer({"error": "a\x1b[2J\nb"}), 'reported an error: "a\ufffd[2J b"'),
    "error in a choice": (choice("Half an ans", error={"message": "Cut."}), 'error: "Cut."'),
    "broken off": (choice("Half an ans", finish_reason="error"), "broke off (error)"),
    "empty": (choice(""), "the answer was empty"),
    "blank": (choice(" \n"), "the answer was empty"),
    "null": (choice(None), "the answer was empty"),
    "all reasoning": (choice(None, finish_reason="length"), "used its 2048 tokens"),
    "no choices": (Answer({"choices": []}), "the answer was empty"),
    "not JSON": (Answer(b"<html>"), "not a JSON object"),
    "a list": (Answer([1]), "not a JSON object"),
    "cut short": (Answer(b"{", headers=[("Content-Length", 9)]), "connection to 127.0.0.1 failed"),
    "endless": (Answer(b" " * (17 << 20)), "over 16 MiB"),
}


def check_only_the_thought_is_kept(journal, result, cause):
    assert "analysis" not in result
    (warning,) = result["warnings"]
    assert warning.startswith("The thought is recorded, with no analysis: ")
    assert cause in warning
    assert [event["type"] for event in journal.events(result["sessionId"])] == ["steps_added"]


@pytest.mark.parametrize("failure", FAILURES)
async def test_a_failure_is_a_warning(serve, endpoint, journal, failure):
    answer, cause = FAILURES[failure]
    served = serve(analyze_with="first", refine_with="second")
    endpoint.will(answer)

    check_only_the_thought_is_kept(journal, await served.think("Kept."), cause)
    assert endpoint.models == ["first"]
    assert (await served.think("Next.", 2))["analysis"] == "second says so."


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        (choice("Half an ans", finish_reason="length"), "Half an ans"),
        (choice("z" * 9000), "z" * 7970),
    ],
    ids=["by the model", "by seqthink"],
)
async def test_an_answer_that_was_cut_says_so(serve, endpoint, journal, answer, kept):
    served = serve(analyze_with="first")
    endpoint.will(answer)
    result, retried = [await served.think("Kept.", requestId="r") for _ in range(2)]
    (stored,) = journal.load(result["sessionId"]).analyses["s1"]
    assert stored["text"] == f"{kept} [cut off at the length limit]"
    assert result["analysis"] == retried["analysis"] == stored["text"]


async def test_a_time_out_is_a_warning(serve, endpoint, journal):
    endpoint.will(Answer(held=True))
    result = await serve(analyze_with="first", model_timeout=0.05).think("Kept.")
    check_only_the_thought_is_kept(journal, result, "within 0.05 s (--model-timeout)")


async def test_a_server_that_is_down_is_a_warning(serve, endpoint, journal):
    endpoint.shutdown()
    endpoint.server_close()
    result = await serve(analyze_with="first").think("Kept.")
    check_only_the_thought_is_kept(journal, result, "the connection to 127.0.0.1 failed")


@pytest.mark.parametrize("status", [429, 503])
async def test_a_short_retry_after_gets_one_more_try(serve, endpoint, status):
    served = serve(analyze_with="first")
    busy = error(status, headers=[("Retry-After", "0.01")])
    endpoint.will(busy, Answer(), busy, busy)

    assert (await served.think("One."))["analysis"] == "first says so."
    assert f"HTTP {status}" in (await served.think("Two.", 2))["warnings"][0]
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_long_retry_after_holds_back_later_calls_too(serve, endpoint, journal, as_date):
    served = serve(analyze_with="first")
    when = formatdate(time.time() + 300, usegmt=True) if as_date else "300"
    endpoint.will(error(429, headers=[("Retry-After", when)]))

    for text in ("One.", "Two."):
        check_only_the_thought_is_kept(journal, await served.think(text), "asked for a pause")
    assert len(endpoint.requests) == 1


async def test_odd_usage_is_left_out_of_the_log(serve, endpoint, journal):
    usage = {"prompt_tokens": 3, "completion_tokens": "many", "total_tokens": None, "cost": 0.1}
    endpoint.will(Answer({**choice("Fine.").body, "usage": usage, "error": None}))
    result = await serve(analyze_with="first").think("Kept.")
    assert journal.load(result["sessionId"]).analyses["s1"][0]["usage"] == {"prompt_tokens": 3}


async def test_a_fault_of_our_own_does_not_fail_the_call(serve, monkeypatch, caplog):
    served = serve(analyze_with="first")
    monkeypatch.setattr("seqthink.llm.analysis.material", lambda *given: {}["private"])
    result = await served.think("Kept.")
    assert result["warnings"] == ["The call succeeded, but without the models: KeyError"]
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text
