"""An OpenAI-compatible endpoint. Every way in which it can fail is a `ModelError`."""

import math
import time
from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from weakref import WeakValueDictionary

import anyio
import httpx2
import openai
import orjson

from seqthink._version import __version__
from seqthink.domain.text import one_line
from seqthink.llm.access import OPENAI_KEY, Access

_RESPONSE_BYTES = 16 * 1024 * 1024

ANSWER_CHARS = 8000
# Ends an unfinished answer. It is part of the text, so that retries and exports show it too.
CUT_OFF = " [cut off at the length limit]"
_ANSWER_TOKENS = 2048
_EXPLANATION_CHARS = 200
_LONGEST_WAIT_SECONDS = 10  # if asked to wait longer, a call goes on without the model
_LONGEST_PAUSE_SECONDS = 600
_USAGE = ("prompt_tokens", "completion_tokens", "total_tokens")
_CAUSES = {402: "the account is out of credit", 429: "the rate limit was reached"}

Answer = tuple[str, dict[str, int]]  # the text, and the tokens used
Vector = tuple[float, ...]  # scaled to a Euclidean length of 1


class ModelError(Exception):
    """Why a model gave no answer, in words that are safe to show. It becomes a warning."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Deadline:
    """The time limit of one tool call, shared by all the model requests that it makes."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._at = anyio.current_time() + seconds

    @property
    def left(self) -> float:
        return self._at - anyio.current_time()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        with anyio.CancelScope(deadline=self._at) as scope:
            yield
        if scope.cancelled_caught:
            raise ModelError(f"no answer came within {self._seconds:g} s (--model-timeout)")


class Turns:
    """Runs calls that need the same answer one at a time, so that only the first pays for it."""

    def __init__(self) -> None:
        self._queues: WeakValueDictionary[Hashable, anyio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, work: Hashable, deadline: Deadline) -> AsyncIterator[None]:
        queue = self._queues.setdefault(work, anyio.Lock())
        with deadline.enforced():
            await queue.acquire()
        try:
            yield
        finally:
            queue.release()


class StrictTransport(httpx2.AsyncBaseTransport):
    """Sends these headers and no others.

    The `openai` package adds headers from the environment (an organisation, a project,
    OPENAI_CUSTOM_HEADERS) whatever the host. It is never given the key, so it cannot log it.
    """

    def __init__(self, key: str | None) -> None:
        self._network = httpx2.AsyncHTTPTransport(trust_env=False)
        self._headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"seqthink/{__version__}",
        }
        if key:
            self._headers["Authorization"] = f"Bearer {key}"

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        bare = httpx2.Request(
            request.method, request.url, headers=self._headers, content=await request.aread()
        )
        body = bytearray()
        async with aclosing(await self._network.handle_async_request(bare)) as response:
            async for piece in response.aiter_bytes():
                body += piece
                if len(body) > _RESPONSE_BYTES:
                    raise httpx2.ReadError(f"the response is over {_RESPONSE_BYTES >> 20} MiB")
        kept = [pair for pair in response.headers.raw if pair[0].lower() == b"retry-after"]
        return httpx2.Response(response.status_code, headers=kept, content=bytes(body))


class Endpoint:
    def __init__(self, access: Access) -> None:
        self.access = access
        self._paused_until: dict[str, float] = {}  # by model
        self._client = openai.AsyncOpenAI(
            base_url=access.url,
            api_key="set by the transport",
            max_retries=0,  # the package's retries ignore our deadline and repeat paid requests
            timeout=None,
            http_client=httpx2.AsyncClient(
                transport=StrictTransport(access.key), follow_redirects=False, trust_env=False
            ),
        )

    async def complete(self, model: str, task: str, material: str, deadline: Deadline) -> Answer:
        # OpenAI's newer models refuse `max_tokens`, while some local servers know no other name.
        cap = "max_completion_tokens" if self.access.key_name == OPENAI_KEY else "max_tokens"
        messages = [{"role": "system", "content": task}, {"role": "user", "content": material}]
        request = {"model": model, "messages": messages, cap: _ANSWER_TOKENS}
        body = await self._ask("chat/completions", request, deadline)
        match body.get("choices"):
            case [{"error": error} as choice, *_] if error:
                raise self._reported(choice)
            case [{"finish_reason": "error" | "content_filter" as reason}, *_]:
                raise ModelError(f"the answer broke off ({reason})")
            case [{"message": {"content": str(text)}} as choice, *_] if text.strip():
                text = self.access.cleaned(text.strip(), ANSWER_CHARS + 1)
                if choice.get("finish_reason") == "length" or len(text) > ANSWER_CHARS:
                    text = text[: ANSWER_CHARS - len(CUT_OFF)] + CUT_OFF
                return text, _usage(body)
            case [{"finish_reason": "length"}, *_]:
                raise ModelError(f"the model used its {_ANSWER_TOKENS} tokens before it answered")
        raise ModelError("the answer was empty")

    async def embed(self, model: str, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        request = {"model": model, "input": texts, "encoding_format": "float"}
        body = await self._ask("embeddings", request, deadline)
        try:
            rows = {row.get("index", place): row for place, row in enumerate(body["data"])}
            return [_unit(rows[place]["embedding"]) for place in range(len(texts))]
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ModelError("the answer did not hold a vector for each text") from None

    async def _ask(self, path: str, request: dict[str, Any], deadline: Deadline) -> dict[str, Any]:
        if self.access.lacks_key:
            raise ModelError(f"{self.access.key_name} is in neither the environment nor --env-file")
        with deadline.enforced():
            response = await self._post_patiently(path, request, deadline)
        body, status = _json_object(response), response.status_code
        if status == 401:  # its text is left out: providers quote a part of the key
            fix = "check" if self.access.key else "set"
            raise ModelError(f"the key was refused (HTTP 401); {fix} {self.access.key_name}")
        if 300 <= status < 400:
            raise ModelError(f"a redirect (HTTP {status}) is never followed; correct --model-url")
        if not response.is_success:
            cause = _CAUSES.get(402 if _out_of_credit(response) else status, "the request failed")
            raise ModelError(f"{cause} (HTTP {status}){self._explanation(body or {})}", status)
        if body is None:
            raise ModelError("the answer was not a JSON object; check --model-url")
        if body.get("error"):
            raise self._reported(body)
        return body

    async def _post_patiently(
        self, path: str, request: dict[str, Any], deadline: Deadline
    ) -> httpx2.Response:
        """Obey Retry-After: retry once after a short pause, and send nothing during a long one."""
        model = request["model"]
        for _ in range(2):
            pause = self._paused_until.get(model, 0) - time.monotonic()
            if pause > max(0, min(deadline.left, _LONGEST_WAIT_SECONDS)):
                raise ModelError(f"the endpoint asked for a pause, {math.ceil(pause)} s more")
            await anyio.sleep(max(pause, 0))
            response = await self._post(path, request)
            asked = _retry_after(response)
            if asked is None:
                break
            self._paused_until[model] = time.monotonic() + min(asked, _LONGEST_PAUSE_SECONDS)
        return response

    async def _post(self, path: str, request: dict[str, Any]) -> httpx2.Response:
        # The plain response, because the package's types do not check what a server sent.
        try:
            return await self._client.post(path, body=request, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            cause = self._shown(str(error.__cause__ or "") or "no reason given")
            raise ModelError(f"the connection to {self.access.url.host} failed: {cause}") from None

    def _reported(self, holder: dict[str, Any]) -> ModelError:
        return ModelError(f"the endpoint reported an error{self._explanation(holder)}")

    def _explanation(self, holder: dict[str, Any]) -> str:
        match holder.get("error"):
            case {"message": str(text)} | str(text) if text.strip():
                return f': "{self._shown(text)}"'
        return ""

    def _shown(self, text: str) -> str:
        return one_line(self.access.cleaned(text, _EXPLANATION_CHARS), _EXPLANATION_CHARS)


def _json_object(response: httpx2.Response) -> dict[str, Any] | None:
    try:
        body = orjson.loads(response.content)  # unlike json, refuses NaN and lone surrogates
    except orjson.JSONDecodeError:
        return None
    return body if isinstance(body, dict) else None


def _out_of_credit(response: httpx2.Response) -> bool:
    """OpenAI reports this with 429, the status of a rate limit, but waiting does not help."""
    match (_json_object(response) or {}).get("error"):
        case {"type": "insufficient_quota"} | {"code": "insufficient_quota"}:
            return True
    return False


def _retry_after(response: httpx2.Response) -> float | None:
    if response.status_code not in (429, 503) or _out_of_credit(response):
        return None
    value = response.headers.get("Retry-After", "")
    try:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else float(value)
    except (ValueError, OverflowError):
        return None
    return seconds if math.isfinite(seconds) else None


def _usage(body: dict[str, Any]) -> dict[str, int]:
    usage = body.get("usage")
    if not isinstance(usage, dict):
        return {}
    return {name: usage[name] for name in _USAGE if type(usage.get(name)) is int}


def _unit(numbers: list[float]) -> Vector:
    length = math.hypot(*numbers)
    if not 0 < length < math.inf:
        raise ValueError("a vector with no direction")
    return tuple(number / length for number in numbers)
