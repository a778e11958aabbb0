"""The call log, one file a month: calls that had no session, and deletions.

It holds no text of any step, title, query or error, so a deleted session leaves none behind.
"""

from collections.abc import Iterator
from contextlib import closing

from seqthink.clock import now
from seqthink.domain import events
from seqthink.domain.codec import decode, encode
from seqthink.domain.events import Entry, Recovery
from seqthink.storage.files import split_lines
from seqthink.storage.lines import Scan, intact_event
from seqthink.storage.log import Log
from seqthink.storage.store import CALLS, Store
from seqthink.write.calls import Call
from seqthink.write.repair import rewrite_from_intact_lines


class CallLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._log: Log | None = None

    def append(self, entry: Entry) -> None:
        entry = entry._replace(arguments=None, session=None)
        if isinstance(entry.event, events.Refused):
            entry = entry._replace(event=events.Refused({"code": entry.event.error["code"]}))
        month, call = now()[:7], Call(entry.tool, entry.client)
        with self._store.lock(CALLS, month):
            log = self._caught_up(month, call)
            if recovery := log.mend_tail():
                log.append(encode(call.entry(events.TailRecovered(recovery))))
            log.append(encode(entry))

    def entries(self) -> Iterator[Entry]:
        for month in self._store.log_names(CALLS):
            with closing(self._store.read_log(CALLS, month)) as content:
                yield from map(decode, Scan().events(content))

    def tombstones(self, session_id: str) -> list[Entry]:
        months = self._store.log_names(CALLS)
        return [found for month in months for found in self._tombstones(month, session_id)]

    def keep_tombstone(self, session_id: str, tombstone: Entry) -> None:
        """Append it, unless a try that then crashed already did. Either way it ends up synced."""
        for month in self._store.log_names(CALLS):
            if any(found.at == tombstone.at for found in self._tombstones(month, session_id)):
                with self._store.lock(CALLS, month):
                    self._caught_up(month, Call(tombstone.tool)).sync()
                return
        self.append(tombstone)

    def repair(self, call: Call, month: str) -> Recovery | None:
        """Writers repair only the end of the current month. This finds damage anywhere."""
        log = self._store.log(CALLS, month)
        with self._store.lock(CALLS, month):
            log.verify_new_lines()
            if log.damage is None or log.damage.code != "SESSION_CORRUPT":
                return None
            return rewrite_from_intact_lines(self._store, CALLS, log, call)

    def _tombstones(self, month: str, session_id: str) -> list[Entry]:
        needle = b'"session_id":"%s"' % session_id.encode(errors="replace")
        lines = [line for line in split_lines(self._store.read_log(CALLS, month)) if needle in line]
        records = (intact_event(line.rstrip(b"\n\0")) for line in lines)
        return [decode(found) for found in records if found and found["type"] == "session_deleted"]

    def _caught_up(self, month: str, call: Call) -> Log:
        log = self._log
        if log is not None and log.name == month:
            log.verify_new_lines()
        else:
            log = self._log = self._store.log(CALLS, month)
            log.skip_to_end()
        if log.damage and log.damage.code == "SESSION_CORRUPT":
            # It is repaired unasked, because every deletion needs to write here.
            rewrite_from_intact_lines(self._store, CALLS, log, call)
            log.skip_to_end()
        if log.damage:
            raise log.damage
        return log
