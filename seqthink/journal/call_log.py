"""The store-level log, one file a month: calls that had no session, and deletions.

It holds no text of any note or title, not even a query or an error's message, so a deleted
session leaves none behind.
"""

from collections.abc import Iterator

from seqthink.domain.events import Event
from seqthink.journal.calls import Call
from seqthink.journal.repairing import rewrite_from_intact_lines
from seqthink.storage.lines import intact_event, split_lines
from seqthink.storage.log import Log
from seqthink.storage.scan import Scan
from seqthink.storage.store import CALLS, Store

_KEPT = ("at", "type", "tool", "client", "request", "session_id", "step_count")


class CallLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._log: Log | None = None

    def append(self, call: Call, event: Event) -> None:
        stamped = call.stamp(event)
        line: Event = {"type": event["type"]}
        line.update({key: stamped[key] for key in _KEPT if key in stamped})  # type: ignore[typeddict-item, literal-required]
        if "error" in event:
            line["error"] = {"code": event["error"]["code"]}
        month = stamped["at"][:7]
        with self._store.lock(CALLS, month, call.wait):
            log = self._caught_up(month, call)
            if recovery := log.mend_tail():
                log.append(call.stamp({"type": "tail_recovered", "recovery": recovery}))
            log.append(line)

    def events(self) -> Iterator[Event]:
        for month in self._store.log_names(CALLS):
            yield from Scan().events(self._store.read_log(CALLS, month))

    def tombstones(self, session_id: str) -> list[Event]:
        needle = b'"session_id":"%s"' % session_id.encode(errors="replace")
        lines = (
            line.rstrip(b"\n")
            for month in self._store.log_names(CALLS)
            for line in split_lines(self._store.read_log(CALLS, month))
            if needle in line
        )
        return [e for e in map(intact_event, lines) if e and e["type"] == "session_deleted"]

    def _caught_up(self, month: str, call: Call) -> Log:
        log = self._log
        if log is not None and log.name == month:
            log.catch_up(lambda event: None, lambda: None)
        else:
            log = self._log = self._store.log(CALLS, month)
            log.skip_to_end()
        if log.damage and log.damage.code == "SESSION_CORRUPT":
            # Nobody owns this log, and a deletion must always find room for its tombstone.
            rewrite_from_intact_lines(self._store, CALLS, log, call)
            log.skip_to_end()
        if log.damage:
            raise log.damage
        return log
