"""An OpenAI-compatible endpoint. Every way in which it can fail is a `ModelError`."""

import math
import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import anyio
import httpx2
import openai
import orjson

from seqthink.llm.access import OPENAI_KEY, Access
from seqthink.llm.transport import StrictTransport
from seqthink.llm.waiting import Deadline, ModelError
from seqthink.views.text import one_line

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
