"""Where requests go, which key goes with them, and keeping keys out of everything else."""

import os
import re
from collections.abc import Mapping

import httpx2
from dotenv import dotenv_values

from seqthink.domain.errors import JournalError
from seqthink.domain.redaction import MARK, without_secrets
from seqthink.domain.text import clip

OPENAI_KEY = "OPENAI_API_KEY"
_DEFAULT_URL = "https://openrouter.ai/api/v1"
_HOSTED_KEYS = {"openrouter.ai": "OPENROUTER_API_KEY", "api.openai.com": OPENAI_KEY}
_OTHER_KEY = "SEQTHINK_MODEL_KEY"
_KEY_NAMES = (*_HOSTED_KEYS.values(), _OTHER_KEY)
# A shorter key is a local server's placeholder, such as "none", and occurs in ordinary text.
_SHORTEST_SECRET = 8


class Access:
    def __init__(self, url: str | None, env_file: str | None) -> None:
        self.url = _parsed(_DEFAULT_URL if url is None else url)
        hosted = self.url.scheme == "https" and self.url.port is None
        self.key_name = _HOSTED_KEYS.get(self.url.host, _OTHER_KEY) if hosted else _OTHER_KEY
        ambient, filed = _keys_in(os.environ), _keys_in(_read(env_file) if env_file else {})
        self.key = (ambient | filed).get(self.key_name)
        if self.key and not re.fullmatch("[!-~]+", self.key):
            raise JournalError(
                "INVALID_INPUT",
                f"{self.key_name} holds a space or a character that no key has. Copy it again.",
            )
        known = {*ambient.values(), *filed.values()}
        self._secrets = sorted((k for k in known if len(k) >= _SHORTEST_SECRET), key=len)[::-1]

    @property
    def lacks_key(self) -> bool:
        """Only the hosted providers are known to need one."""
        return self.key is None and self.key_name != _OTHER_KEY

    def cleaned(self, text: str, limit: int) -> str:
        """Redact text sent to or from a model, then cut it. Cutting first could hide a secret."""
        for secret in self._secrets:
            text = text.replace(secret, MARK)
        return clip(without_secrets(text), limit)


def _parsed(text: str) -> httpx2.URL:
    # Use the HTTP client's own parser, so that the host checked here is the one that it contacts.
    try:
        url = httpx2.URL(text)
        plain = not (url.userinfo or url.query or url.fragment)
        if plain and url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536:
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    # The value is not repeated, as it may hold a password.
    raise JournalError(
        "INVALID_INPUT",
        "--model-url must be an http or https URL with no user, password or query, such as "
        f"http://127.0.0.1:8080/v1. A key goes in {_OTHER_KEY}.",
    )


def _keys_in(variables: Mapping[str, str | None]) -> dict[str, str]:
    return {name: key for name in _KEY_NAMES if (key := (variables.get(name) or "").strip())}


def _read(env_file: str) -> Mapping[str, str | None]:
    try:
        with open(os.path.expanduser(env_file), encoding="utf-8-sig") as file:
            return dotenv_values(stream=file, interpolate=False)
    except OSError as error:
        cause = error.strerror
    except UnicodeError:
        cause = "it is not UTF-8"
    raise JournalError(
        "INVALID_INPUT", f"--env-file cannot be read ({cause}). Name a file of NAME=key lines."
    )
