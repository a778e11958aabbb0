"""The logs of a project's sessions, merged in order of time."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from seqthink.clock import as_logged
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Record
from seqthink.index.sessions import SessionSummary
from seqthink.read.view import View

OnError = Callable[[JournalError], None]

_FILE_TIME_SECONDS = 2  # some file systems round a time down by that much


class TrailLine(NamedTuple):
    session_id: str
    record: Record
    is_last: bool  # of its session


def touched_since(view: View, since: datetime | None) -> list[SessionSummary]:
    """This project's sessions whose logs may have gained a line since then, even a read's."""
    if since is None:
        return view.sessions.page()
    at = as_logged(since)
    return view.sessions.touched_since(
        at, (datetime.fromisoformat(at).timestamp() - _FILE_TIME_SECONDS) * 1e9
    )


def lines(view: View, since: datetime | None, on_error: OnError) -> Iterator[TrailLine]:
    """Every line of each session that may have one from `since` on, also its earlier lines.

    A log is read when its turn comes, so only sessions that overlap are in memory together.
    Of a damaged one, the lines before the damage are given.
    """
    waiting = deque(sorted(touched_since(view, since), key=lambda s: s.created_at))
    begun: list[tuple[str, str, deque[Record]]] = []
    while waiting or begun:
        if waiting and (not begun or waiting[0].created_at <= begun[0][0]):
            session_id = waiting.popleft().id
            records = _read(view, session_id, on_error)
        else:
            _, session_id, records = heapq.heappop(begun)
            yield TrailLine(session_id, records.popleft(), not records)
        if records:
            at = records[0].get("ordered_at") or records[0]["at"]
            heapq.heappush(begun, (at, session_id, records))


def events(view: View, since: datetime | None) -> Iterator[Record]:
    start = as_logged(since) if since else ""
    errors: list[JournalError] = []
    for session_id, record, _ in lines(view, since, errors.append):
        if record["at"] >= start:
            yield {"session_id": session_id, **record}
    if errors:
        raise errors[0]


def _read(view: View, session_id: str, on_error: OnError) -> deque[Record]:
    records: deque[Record] = deque()
    try:
        records.extend(view.log(session_id).records())
    except JournalError as error:
        if error.is_shortage:
            raise
        if view.has(session_id):  # else it was just deleted
            error.session_id = session_id
            on_error(error)
    return records
