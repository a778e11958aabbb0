"""Finding steps by their words."""

from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.card import Card, card_of, cards_of
from seqthink.domain.errors import JournalError
from seqthink.domain.references import reference
from seqthink.domain.session import Session
from seqthink.domain.statuses import Applies, holds
from seqthink.domain.steps import Author, Step
from seqthink.index.words import OUTCOME, TITLE, Match
from seqthink.read.view import View
from seqthink.views.words import excerpt_around


class Hit(NamedTuple):
    session_id: str
    step_id: str
    status: str
    excerpt: str
    kind: str
    title: str
    recheck: Sequence[str]
    matched: str | None = None  # "title" or "outcome", if it was not the step that matched
    author: Author | None = None  # if a person wrote the step
    shared_by: str | None = None  # set if it came from the repository; the name may be empty
    origin: str | None = None  # the same in words
    applies: Applies | None = None  # unless the step simply holds in this checkout


def matches(
    view: View, query: str, kind: str | None, all_projects: bool, limit: int
) -> list[Match]:
    root = view.project.root if view.project else None
    return view.reader.words.find(view.query, query, kind, all_projects, limit, root)


def search(view: View, query: str, kind: str | None, all_projects: bool, limit: int) -> list[Hit]:
    # A title's match may merge with a step's, and an outcome's too, so ask for more.
    found = matches(view, query, kind, all_projects, 3 * limit)
    best_of = {m.session_id: m for m in reversed(found) if m.step_id != TITLE}
    # Every hit shows its title, so a title's match only moves its session's best one up.
    merged = (best_of.get(m.session_id, m) if m.step_id == TITLE else m for m in found)
    return hits(view, list(dict.fromkeys(merged))[:limit], query)


def hits(view: View, found: Sequence[Match], query: str) -> list[Hit]:
    by_match: dict[Match, Hit | None] = {}
    for session_id in dict.fromkeys(match.session_id for match in found):
        try:
            with view.session(session_id, as_written=False) as session:
                own = (match for match in found if match.session_id == session_id)
                by_match |= {match: _hit(session, match.step_id, query) for match in own}
                title = session.title
            for match in (m for m in found if m.session_id == session_id and not by_match[m]):
                by_match[match] = _outcome_hit(view, match, title, query)
        except JournalError as error:  # deleted or damaged since it was indexed
            if error.is_shortage:
                raise
    return sorted(filter(None, map(by_match.get, found)), key=lambda hit: not holds(hit.applies))


def _hit(session: Session, step_id: str, query: str) -> Hit | None:
    matched = step_id if step_id in (TITLE, OUTCOME) else None
    step = _leading_step(session) if matched else session.history.by_id.get(step_id)
    if (not step and not matched) or (matched == OUTCOME and session.is_open):
        return None
    card = step and card_of(session.history, step.id)
    excerpt = excerpt_around(card.step.text if card else session.title, query)
    if matched == OUTCOME:
        excerpt = f"Outcome: {excerpt_around(session.outcome_text, query)}"
    if not card:
        hit = Hit(session.id, "", "live", excerpt, "note", session.title, (), matched)
        return hit._replace(shared_by=session.shared_by, origin=session.origin)
    return _hit_of(card, session.id, session.title, excerpt, matched)


def _outcome_hit(view: View, match: Match, title: str, query: str) -> Hit | None:
    """Only the catalog has the items of an outcome as steps."""
    ids = [reference(*match)]
    for card in cards_of(view.history(ids), ids):
        return _hit_of(card, match.session_id, title, excerpt_around(card.step.text, query), None)
    return None


def _hit_of(card: Card, session_id: str, title: str, excerpt: str, matched: str | None) -> Hit:
    step, step_id = card.step, card.id.rpartition(":")[2]
    about = card.recheck, matched, step.person, step.shared_by, card.origin, card.applies
    return Hit(session_id, step_id, card.status, excerpt, step.kind, title, *about)


def _leading_step(session: Session) -> Step | None:
    """The step that stands for a session which was found by its title or its outcome."""
    history = session.history
    if decisions := history.live["decision"]:
        return max(decisions.values(), key=lambda step: step.ordinal)
    live = (step for step in reversed(history.steps) if history.is_live(step.id))
    return next(live, history.steps[-1] if history.steps else None)
