"""The store-level log, one file a month: calls that had no session, and deletions.

It holds no text of any note or title, not even a query or an error's message, so a deleted
session leaves none behind.
"""

from collections.abc import Iterator

from seqthink.domain.events import Event
from seqthink.journal.calls import Call, now
from seqthink.journal.repairing import rewrite_from_intact_lines
from seqthink.storage.files import split_lines
from seqthink.storage.lines import intact_event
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
        month = now()[:7]
        with self._store.lock(CALLS, month, call.wait):
            log = self._caught_up(month, call)
            if recovery := log.mend_tail():
                log.append(call.stamp({"type": "tail_recovered", "recovery": recovery}))
            log.append(line)

    def events(self) -> Iterator[Event]:
        for month in self._store.log_names(CALLS):
            yield from Scan().events(self._store.read_log(CALLS, month))

    def tombstones(self, session_id: str) -> list[Event]:
        months = self._store.log_names(CALLS)
        return [found for month in months for found in self._tombstones(month, session_id)]

    def keep_tombstone(self, session_id: str, tombstone: Event, call: Call) -> None:
        """Make sure that it is on the disk, once, whatever an earlier try got done."""
        for month in self._store.log_names(CALLS):
            if any(t["at"] == tombstone["at"] for t in self._tombstones(month, session_id)):
                with self._store.lock(CALLS, month, call.wait):
                    self._caught_up(month, call).sync()
                return
        self.append(Call(call.tool), tombstone)

    def _tombstones(self, month: str, session_id: str) -> list[Event]:
        needle = b'"session_id":"%s"' % session_id.encode(errors="replace")
        lines = split_lines(self._store.read_log(CALLS, month))
        events = (intact_event(line.rstrip(b"\n\0")) for line in lines if needle in line)
        return [event for event in events if event and event["type"] == "session_deleted"]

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
