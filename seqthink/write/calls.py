"""One call of a tool, a command or the Python API, and how it appears in a log."""

import json
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from seqthink.clock import now
from seqthink.domain import limits
from seqthink.domain.callers import Caller
from seqthink.domain.errors import unstorable
from seqthink.domain.events import Entry, Event, Request
from seqthink.domain.session import Receipt
from seqthink.domain.steps import Author, Step


class CallResult(NamedTuple):
    """What the journal did for a call, reported once the call's line is on the disk."""

    warnings: Sequence[str] = ()
    receipt: Receipt | None = None  # of its write, or of the first try if it is a retry
    retried: bool = False


class Call(NamedTuple):
    tool: str
    client: str | None = None
    arguments: Mapping[str, Any] | None = None  # None unless the call is a tool's
    caller: Caller = Caller()
    warnings: Sequence[str] = ()  # so far; they are stored with the call's steps
    # A callback and not a return value, because a custom tool passes its call to methods of
    # `Journal` whose return values are released and cannot change.
    report: Callable[[CallResult], None] = lambda result: None
    person: Author | None = None  # set by the commands; any other call is an agent's

    def entry(self, event: Event, **fields: Any) -> Entry:
        author: Author = self.person or {"role": "agent"}
        if self.caller.id:
            author["id"] = self.caller.id
        return Entry(event, now(), self.tool, client=self.client or None, author=author, **fields)

    def audited_arguments(self, more: Mapping[str, Any] | None = None) -> Any:
        """The arguments as sent, or the start of their JSON if they are long."""
        arguments = self.arguments if more is None else {**more, **(self.arguments or {})}
        try:
            encoded = orjson.dumps(arguments)
            if len(encoded) <= limits.AUDITED_ARGUMENT_BYTES:
                return arguments
        except orjson.JSONEncodeError:  # a lone surrogate, or an integer past 64 bits
            encoded = json.dumps(arguments, default=repr).encode()
        return encoded[: limits.AUDITED_ARGUMENT_BYTES].decode(errors="ignore")


def request_for_steps(request_id: str | None, steps: Sequence[Step]) -> Request | None:
    return None if request_id is None else request_for(request_id, [*map(Step.record, steps)])


def request_for(request_id: str | None, *given: object) -> Request | None:
    """A retry key with a digest of the input that it stands for."""
    if request_id is None:
        return None
    try:
        encoded = orjson.dumps([request_id, *given], option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise unstorable(error) from None
    return {"id": request_id, "digest": sha256(encoded).hexdigest()[:32]}
