import json

import anyio
import pytest

from seqthink import Journal
from tests.llm.mock import USAGE, Answer, choice, error
from tests.support import command, refused

pytestmark = pytest.mark.anyio

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def served(serve):
    return serve(analyze_with="first", refine_with="second")


def analyses(journal, result):
    events = journal.events(result["sessionId"])
    return [event["analysis"] for event in events if event["type"] == "analysis_added"]


async def test_the_second_model_refines_the_first_and_both_are_events(served, endpoint, journal):
    result = await served.think("The key omits the locale.", openFiles=["a.py"], fileStructure="{}")

    assert (result["analysis"], result["analysisModel"]) == ("second says so.", "second")
    assert "warnings" not in result
    first, second = endpoint.requests
    assert first.path == "/v1/chat/completions"
    assert first.material == (
        "## File structure\n{}\n\n## Open files\na.py\n\n"
        "## Current thought\nThought 1: The key omits the locale."
    )
    assert second.material == f"{first.material}\n\n## First analysis\nfirst says so."
    assert analyses(journal, result) == [
        {"step": "s1", "stage": stage, "model": model, "text": f"{model} says so.", "usage": USAGE}
        for stage, model in (("analysis", "first"), ("refinement", "second"))
    ]
    session = journal.load(result["sessionId"])
    assert (session.version, len(session.history.steps)) == (1, 1)


async def test_only_live_thoughts_within_the_window_are_sent(serve, endpoint):
    served = serve(analyze_with="first")
    for number, text in enumerate(["One.", "Two.", "Three."], 1):
        await served.think(text, number)
    await served.think("Not three.", 4, isRevision=True, revisesThought=3)
    await served.think("Five.", 5, dynamicContextWindowSize=2, branchFromThought=4, branchId="b")

    assert endpoint.requests[-1].material == (
        "## Earlier thoughts\nThought 2: Two.\nThought 4, a revision: Not three.\n\n"
        "## Current thought\nThought 5, on branch b: Five."
    )


async def test_what_is_sent_is_bounded(served, endpoint):
    for number in range(1, 12):
        served.tools.sequentialthinking(thought=f"{number} " * 2000, thoughtNumber=number)
    endpoint.will(choice("long " * 9000))
    await served.think(
        "w " * 50_000,
        12,
        dynamicContextWindowSize=1000,
        fileStructure="f " * 50_000,
        openFiles=["p/" * 500] * 100,
    )
    first, second = (len(request.material) for request in endpoint.requests)
    assert 20_000 < first < 26_500
    assert second < 34_500


async def test_secrets_are_redacted_everywhere_and_before_the_cut(served, endpoint, journal):
    await served.think(f"Earlier {TOKEN}")
    astride_the_cut = "w " * 3992 + TOKEN
    fields = {"fileStructure": TOKEN, "openFiles": [TOKEN], "branchId": TOKEN}
    result = await served.think(astride_the_cut, 2, branchFromThought=1, **fields)

    assert endpoint.requests[2].material.count("[REDACTED]") == 5
    assert "ghp_" not in json.dumps([request.body for request in endpoint.requests])
    assert journal.load(result["sessionId"]).history.steps[1].text == astride_the_cut


async def test_the_thought_is_stored_and_unlocked_during_a_request(served, endpoint, store):
    endpoint.will(Answer(held=True))
    async with anyio.create_task_group() as group:
        group.start_soon(served.think, "Waiting.")
        await endpoint.has_received(1)
        with Journal(store) as other:
            (summary,) = other.list_sessions()
            assert other.add_step(summary.id, "From another process.").steps[0].id == "s2"
        assert (await served.think("Not held up.", 2))["analysis"] == "second says so."
        endpoint.release()
    with Journal(store) as other:
        assert other.load(summary.id).analyses.keys() == {"s1", "s3"}


async def test_a_cancelled_call_leaves_the_thought_and_the_finished_stage(
    served, endpoint, journal
):
    endpoint.will(Answer(), Answer(held=True))
    async with anyio.create_task_group() as group:
        group.start_soon(served.think, "Cancelled.")
        await endpoint.has_received(2)
        group.cancel_scope.cancel()

    session = journal.load(journal.list_sessions()[0].id)
    assert session.history.steps[0].text == "Cancelled."
    assert [analysis["stage"] for analysis in session.analyses["s1"]] == ["analysis"]
    assert (await served.think("Cancelled."))["analysis"] == "second says so."
    assert endpoint.models == ["first", "second", "second"]


async def test_a_retry_after_a_restart_asks_only_for_the_missing_stage(
    served, serve, endpoint, journal, store
):
    endpoint.will(Answer(), error(402))
    result = await served.think("Once.", requestId="r")
    assert (result["analysis"], result["analysisModel"]) == ("first says so.", "first")
    assert "with no refinement" in result["warnings"][0]

    with Journal(store) as restarted:
        again = serve(restarted, analyze_with="first", refine_with="second")
        results = [await again.think("Once.", requestId="r") for _ in range(2)]
    assert results[0] == results[1]
    assert results[0]["analysis"] == "second says so."
    assert "warnings" not in results[0]
    assert endpoint.models == ["first", "second", "second"]
    assert len(analyses(journal, result)) == 2


@pytest.mark.parametrize("number", [1, 2])
async def test_the_same_thought_sent_again_is_not_paid_for(served, endpoint, journal, number):
    await served.think("Start.")
    results = [await served.think("Again.", number) for _ in range(3)]

    assert [result["analysis"] for result in results] == ["second says so."] * 3
    assert len(endpoint.requests) == 4
    assert ["usage" in analysis for analysis in analyses(journal, results[-1])[-2:]] == [False] * 2


async def test_a_thought_that_only_looks_like_a_retry_is_analysed(serve, endpoint):
    served = serve(analyze_with="first")
    for text, number in [("A.", 1), ("A.", 2), ("B.", 2), ("A.", 2), ("A.", 1)]:
        await served.think(text, number)
    assert len(endpoint.requests) == 5


@pytest.mark.parametrize("key", [{}, {"requestId": "r"}])
async def test_a_retry_during_the_first_try_waits_for_its_answer(served, endpoint, journal, key):
    results = []

    async def think():
        results.append(await served.think("Impatient.", **key))

    def tries_recorded():
        events = [e for s in journal.list_sessions() for e in journal.events(s.id)]
        return sum(event["type"] in ("steps_added", "retried") for event in events)

    endpoint.will(Answer(held=True))
    async with anyio.create_task_group() as group:
        group.start_soon(think)
        await endpoint.has_received(1)
        group.start_soon(think)
        while tries_recorded() < 2:
            await anyio.sleep(0.002)
        endpoint.release()
    assert [result["analysis"] for result in results] == ["second says so."] * 2
    assert endpoint.models == ["first", "second"]


async def test_an_answer_does_not_bring_back_a_deleted_session(served, endpoint, journal, store):
    async def delete():
        await endpoint.has_received(1)
        journal.delete_session(journal.list_sessions()[0].id)
        endpoint.release()

    endpoint.will(Answer(held=True))
    async with anyio.create_task_group() as group:
        group.start_soon(delete)
        result = await served.think("Soon gone.")
    assert "its analysis is not: UNKNOWN_SESSION" in result["warnings"][0]
    assert endpoint.models == ["first"]
    assert not list((store / "sessions").iterdir())


async def test_refusals_other_tools_replay_and_export_ask_nothing(served, endpoint, store):
    result = await served.think("Recorded.")
    with refused("INVALID_INPUT"):
        await served.call("sequentialthinking")
    await served.call("add_step", content="A note.")
    await served.call("search_steps", query="note")
    for words in (["replay", "--json"], ["export", "--format", "jsonl"]):
        assert "second says so." in command(*words, result["sessionId"], store=store).stdout
    assert len(endpoint.requests) == 2
