"""How a running agent learns that a person has added a step, or closed or reopened a session.

Each such write leaves an empty file under cache/notices/, named after its time and its reference.
So a server finds out with one look at a folder, and reads a log only when there is news.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from seqthink.clock import as_logged, now
from seqthink.domain.across import Others
from seqthink.domain.callers import Caller
from seqthink.domain.card import Card, cards_of, recheck_causes
from seqthink.domain.errors import JournalError, passing_over_bad_logs
from seqthink.domain.references import reference, session_of
from seqthink.read.view import View
from seqthink.storage.store import Store
from seqthink.views.recall import news_lines, state_line

CLOSED, REOPENED = "closed", "reopened"  # in a notice, they stand in place of a step's id

_KEPT = timedelta(days=7)
_STATES_TOLD = 3
_DIGITS = 20  # from the year to the microsecond


class _Notice(NamedTuple):
    stamp: str
    session_id: str
    step_id: str


class News(NamedTuple):
    lines: Sequence[str] = ()
    heard_until: str = ""  # for the caller to keep, if there were notices


def post_notice(store: Store, session_id: str, step_id: str) -> None:
    """The step is already in its log, so a failure here must not fail the write."""
    at, disk, folder = now(), store.disk, store.path("cache", "notices")
    expired = _stamp(as_logged(datetime.fromisoformat(at) - _KEPT))
    with suppress(OSError):
        disk.make_folder(folder)
        name = f"{_stamp(at)}.{session_id}.{step_id}"
        disk.open(store.path("cache", "notices", name), write=True).close()
        for old in disk.names(folder):
            if old < expired:
                disk.remove(store.path("cache", "notices", old))


def news_for(view: View, caller: Caller, missed: Sequence[str] = ()) -> News:
    """What people did that bears on this caller's work, since it was last told.

    `missed` are steps from before its connection, which are told whatever the notices say.
    """
    # The call itself has succeeded. What cannot be read just now waits for the next one.
    with suppress(JournalError, OSError, MemoryError):
        notices = _unheard(view.reader.store, caller)
        cards = {card.id: card for card in cards_of(view.history(missed), missed)}
        states: dict[str, str] = {}
        for notice in notices:
            with passing_over_bad_logs():
                if notice.step_id in (CLOSED, REOPENED):
                    states |= _state_if_relevant(view, notice, caller)
                else:
                    cards |= {card.id: card for card in _if_relevant(view, notice, caller)}
        lines = news_lines([*cards.values()], _rechecks(view, caller, cards))
        return News(
            [*lines, *[*states.values()][-_STATES_TOLD:]], notices[-1].stamp if notices else ""
        )
    return News()


def _unheard(store: Store, caller: Caller) -> list[_Notice]:
    since = caller.heard_until or _stamp(caller.connected_at)
    names = store.disk.names(store.path("cache", "notices"))
    parts = (name.split(".") for name in names if name[:_DIGITS] > since)
    return sorted(_Notice(*each) for each in parts if len(each) == 3 and each[0].isdecimal())


def _if_relevant(view: View, notice: _Notice, caller: Caller) -> Iterator[Card]:
    with view.alone(notice.session_id) as session:
        projects, branch = dict(session.projects), session.line_of_work
        is_another_agents = session.is_open and bool(caller.used)
    ids = [reference(notice.session_id, notice.step_id)]
    for card in cards_of(view.history(ids), ids):
        touched = {notice.session_id, *(session_of(target) for _, target in card.step.links())}
        is_for_this_branch = branch == view.line_of_work() and not is_another_agents
        is_relevant = not touched.isdisjoint(caller.used) or (
            (card.step.pinned or is_for_this_branch) and view.includes(projects)
        )
        if card.step.person and card.is_live and is_relevant:
            yield card


def _state_if_relevant(view: View, notice: _Notice, caller: Caller) -> dict[str, str]:
    """A caller forgets a session that refused it, so the git branch must tell too."""
    with view.alone(notice.session_id) as session:
        if session.is_open != (notice.step_id == REOPENED):  # it has changed again since
            return {}
        line = state_line(view.shown(session, Others()))
        projects = dict(session.projects)
        branch = session.line_of_work
    is_here = branch == view.line_of_work() and view.includes(projects)
    return {notice.session_id: line} if is_here or notice.session_id in caller.used else {}


def _rechecks(view: View, caller: Caller, cards: dict[str, Card]) -> list[str]:
    """The steps of the caller's session that rest on one which these steps made fall."""
    if caller.current is None or not any(card.step.links() for card in cards.values()):
        return []
    with passing_over_bad_logs(), view.session(caller.current) as own:
        history = own.history
        by = {step_id.removeprefix(f"{own.id}:") for step_id in cards}
        return [
            step_id
            for step_id in history.needs_recheck
            if any(history.status(cause).by in by for cause in recheck_causes(history, step_id))
        ]
    return []


def _stamp(at: str) -> str:
    """A time as digits, which sort like the time and suit any file system."""
    return re.sub(r"\D", "", at)[:_DIGITS]
