"""The last step before the network: what a request may carry, and how much may come back."""

from contextlib import aclosing

import httpx2

from seqthink._version import __version__

_RESPONSE_BYTES = 16 * 1024 * 1024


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
