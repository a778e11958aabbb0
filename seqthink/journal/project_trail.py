"""The logs of a project's sessions, merged in order of time."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from seqthink.clock import as_logged
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Record
from seqthink.journal.finder import Finder
from seqthink.journal.raw_logs import RawLogs


class TrailLine(NamedTuple):
    session_id: str
    record: Record
    is_last: bool  # of its session


class ProjectTrail:
    def __init__(self, finder: Finder, logs: RawLogs) -> None:
        self._finder, self._logs = finder, logs

    def lines(
        self, since: datetime | None, on_error: Callable[[JournalError], None]
    ) -> Iterator[TrailLine]:
        """Every line of each session that may have one from `since` on, also its earlier lines.

        A log is read when its turn comes, so only sessions that overlap are in memory together.
        Of a damaged one, the lines before the damage are given.
        """
        waiting = deque(sorted(self._finder.touched_since(since), key=lambda s: s.created_at))
        begun: list[tuple[str, str, deque[Record]]] = []
        while waiting or begun:
            if waiting and (not begun or waiting[0].created_at <= begun[0][0]):
                session_id = waiting.popleft().id
                records = self._read(session_id, on_error)
            else:
                _, session_id, records = heapq.heappop(begun)
                yield TrailLine(session_id, records.popleft(), not records)
            if records:
                at = records[0].get("ordered_at") or records[0]["at"]
                heapq.heappush(begun, (at, session_id, records))

    def events(self, since: datetime | None) -> Iterator[Record]:
        start = as_logged(since) if since else ""
        errors: list[JournalError] = []
        for session_id, record, _ in self.lines(since, errors.append):
            if record["at"] >= start:
                yield {"session_id": session_id, **record}
        if errors:
            raise errors[0]

    def _read(self, session_id: str, on_error: Callable[[JournalError], None]) -> deque[Record]:
        records: deque[Record] = deque()
        try:
            records.extend(self._logs.of_session(session_id).records())
        except JournalError as error:
            if error.is_shortage:
                raise
            if self._finder.has_log(session_id):  # else it was just deleted
                error.session_id = session_id
                on_error(error)
        return records
