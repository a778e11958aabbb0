import json
import logging
import os

import pytest

from tests.llm.mock import Answer, MockEndpoint, choice, error, usual_answer
from tests.support import refused

pytestmark = pytest.mark.anyio

# Shaped like no provider's, so that only knowing them can hide them.
KEYS = {
    "OPENROUTER_API_KEY": "router-value",
    "OPENAI_API_KEY": "openai-value",
    "SEQTHINK_MODEL_KEY": "other-value",
}
OPENROUTER = "https://openrouter.ai/api/v1"
HEADERS = {"host", "content-length", "content-type", "accept", "user-agent"}


@pytest.fixture
def keys(monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def unsent(extra, monkeypatch):
    """Stands in for the network. Holds the requests that would have gone out."""
    import httpx2

    requests = []

    def answer(request):
        requests.append(request)
        return httpx2.Response(200, json=usual_answer(json.loads(request.content)))

    monkeypatch.setattr(httpx2, "AsyncHTTPTransport", lambda **_: httpx2.MockTransport(answer))
    return requests


@pytest.fixture
async def no_sockets(monkeypatch):
    """Async, so that the event loop is made first: on Windows that connects a pair of sockets."""

    def refuse(*arguments, **keywords):
        pytest.fail("the substitute transport was passed by")

    monkeypatch.setattr("socket.getaddrinfo", refuse)
    monkeypatch.setattr("socket.socket.connect", refuse)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (OPENROUTER, "router-value"),
        ("https://OpenRouter.ai:443/api/v1/", "router-value"),
        ("https://api.openai.com/v1", "openai-value"),
        ("http://openrouter.ai/api/v1", "other-value"),
        ("http://api.openai.com/v1", "other-value"),
        ("https://api.openai.com:8443/v1", "other-value"),
        ("https://openrouter.ai.example/v1", "other-value"),
        ("https://proxy.example/api.openai.com/v1", "other-value"),
    ],
)
async def test_each_key_goes_to_its_own_host_only(serve, keys, unsent, no_sockets, url, key):
    await serve(analyze_with="first", model_url=url).think("Routed.")
    (request,) = unsent
    assert request.headers["authorization"] == f"Bearer {key}"
    cap = "max_completion_tokens" if key == "openai-value" else "max_tokens"
    assert json.loads(request.content).keys() == {"model", "messages", cap}


def test_the_default_is_openrouter(extra):
    from seqthink.llm.access import Access

    assert Access(None, None).url == OPENROUTER


async def test_a_hosted_provider_is_sent_nothing_without_its_key(
    serve, keys, unsent, no_sockets, monkeypatch
):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    result = await serve(analyze_with="first", model_url=OPENROUTER).think("Kept.")
    assert "OPENROUTER_API_KEY is in neither" in result["warnings"][0]
    assert unsent == []


async def test_the_environment_cannot_steer_a_request(serve, endpoint, keys, monkeypatch):
    with MockEndpoint() as elsewhere:
        monkeypatch.delenv("SEQTHINK_MODEL_KEY")
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Key: ambient")
        await serve(analyze_with="first").think("Direct.")
    assert elsewhere.requests == []
    assert endpoint.requests[0].headers.keys() == HEADERS


async def test_a_redirect_is_not_followed(serve, endpoint, keys):
    with MockEndpoint() as elsewhere:
        endpoint.will(Answer({}, 307, [("Location", f"{elsewhere.url}/chat/completions")]))
        result = await serve(analyze_with="first").think("Kept.")
    assert "a redirect (HTTP 307) is never followed" in result["warnings"][0]
    assert elsewhere.requests == []


async def test_no_key_is_sent_in_a_text_stored_returned_or_logged(
    serve, endpoint, keys, store, caplog
):
    caplog.set_level(logging.DEBUG)
    served = serve(analyze_with="first")
    echo = " ".join(KEYS.values())
    endpoint.will(choice(echo), error(401, echo), error(500, echo), error(200, "w" * 194 + echo))
    results = [await served.think("A thought.", number) for number in range(1, 5)]

    assert results[0]["analysis"] == "[REDACTED] [REDACTED] [REDACTED]"
    assert "check SEQTHINK_MODEL_KEY" in results[1]["warnings"][0]
    stored = "".join(path.read_text() for path in store.rglob("*.jsonl"))
    assert "-value" not in json.dumps(results) + stored + caplog.text
    assert "route" not in results[3]["warnings"][0]

    await served.think(f"I found {echo}.", 5)
    assert "-value" not in endpoint.requests[-1].material


async def test_an_env_file_wins_and_is_not_exported(serve, endpoint, keys, tmp_path):
    file = tmp_path / "keys.env"
    file.write_bytes(b'\xef\xbb\xbfexport SEQTHINK_MODEL_KEY="a${OPENAI_API_KEY}"\r\nOTHER=1\r\n')
    before = dict(os.environ)
    await serve(analyze_with="first", env_file=str(file)).think("Filed.")
    assert endpoint.requests[0].headers["authorization"] == "Bearer a${OPENAI_API_KEY}"
    assert dict(os.environ) == before


async def test_no_env_file_is_read_unless_named(serve, endpoint, project):
    (project / ".env").write_text("SEQTHINK_MODEL_KEY=lying-around\n")
    await serve(analyze_with="first").think("Keyless.")
    assert "authorization" not in endpoint.requests[0].headers


@pytest.mark.parametrize(
    "url",
    [
        "",
        "127.0.0.1:8080",
        "ftp://127.0.0.1",
        "http://",
        "http://127.0.0.1:port",
        "http://127.0.0.1:99999",
        "http://me:hunter2@127.0.0.1/v1",
        "http://127.0.0.1/v1?key=hunter2",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(serve, url):
    with refused("INVALID_INPUT", "--model-url must be") as refusal:
        serve(analyze_with="first", model_url=url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("A=1".encode("utf-16"), "not UTF-8"),
        (b'SEQTHINK_MODEL_KEY="hunter2\\nX: y"', "SEQTHINK_MODEL_KEY holds a space"),
    ],
)
def test_a_bad_env_file_is_refused(serve, tmp_path, content, cause):
    file = tmp_path / "keys.env"
    if content:
        file.write_bytes(content)
    with refused("INVALID_INPUT", cause) as refusal:
        serve(analyze_with="first", env_file=str(file))
    assert "hunter2" not in str(refusal.value)
