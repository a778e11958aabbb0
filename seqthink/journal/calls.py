"""Who is calling, and how a call appears in a log."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from hashlib import sha256
from typing import Any

import orjson

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, unstorable
from seqthink.domain.events import Event, Request
from seqthink.domain.session import Receipt
from seqthink.domain.steps import Step


@dataclass(slots=True)
class Call:
    """One call of a tool, a command or the Python API."""

    tool: str
    client: str | None = None
    arguments: Mapping[str, Any] | None = None  # a tool's; only its reads are audited
    wait: float = limits.LOCK_WAIT_SECONDS  # for a lock that another holds
    session_id: str | None = None  # set once the call reaches a session
    receipt: Receipt | None = None  # of its write, or of the first try if it is a retry
    retried: bool = False
    warnings: list[str] = field(default_factory=list)

    def needs_time(self) -> None:
        """Before work that may be slow, such as asking the index. The server then tries again."""
        if not self.wait:
            raise JournalError("STORAGE_BUSY", "the call was told not to wait.")

    def would_have_waited(self, error: JournalError) -> bool:
        """Whether the error says only that this call was told not to wait."""
        return error.code == "STORAGE_BUSY" and not self.wait

    def stamp(self, event: Event) -> Event:
        stamped: Event = {"at": now(), "type": event["type"], "tool": self.tool}
        if self.client:
            stamped["client"] = self.client
        stamped.update(event)
        return stamped

    def audited_arguments(self) -> Any:
        """The arguments as sent, or the start of their JSON if they are long."""
        try:
            encoded = orjson.dumps(self.arguments)
            if len(encoded) <= limits.AUDITED_ARGUMENT_BYTES:
                return self.arguments
        except orjson.JSONEncodeError:  # a lone surrogate, or an integer past 64 bits
            encoded = json.dumps(self.arguments, default=repr).encode()
        return encoded[: limits.AUDITED_ARGUMENT_BYTES].decode(errors="ignore")


def now() -> str:
    return datetime.now(timezone.utc).isoformat("T", "microseconds")


def request_for_steps(request_id: str | None, steps: Sequence[Step]) -> Request | None:
    return None if request_id is None else request_for(request_id, [s.record() for s in steps])


def request_for(request_id: str | None, *given: object) -> Request | None:
    """A retry key with a digest of the input that it stands for."""
    if request_id is None:
        return None
    try:
        encoded = orjson.dumps([request_id, *given], option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise unstorable(error) from None
    return {"id": request_id, "digest": sha256(encoded).hexdigest()[:32]}
