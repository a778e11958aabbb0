"""The brief: the resume view as text that never exceeds its budget.

Room is handed out in rounds, the most important first: a short line for each live commitment
and dead end, then longer lines for those, then evidence, then notes, then more of every text.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from seqthink.domain.card import (
    Card,
    card_of,
)
from seqthink.domain.history import History
from seqthink.domain.redaction import without_secrets
from seqthink.domain.references import Viewpoint, parse_reference
from seqthink.domain.session import Session
from seqthink.domain.statuses import holds
from seqthink.domain.steps import Step
from seqthink.domain.text import ago, clip, counted, one_line, title_from
from seqthink.views import resume
from seqthink.views.brief_lines import LONG, Line, outcome_lines, step_line, widen
from seqthink.views.recall import card_line
from seqthink.views.resume import Drift

DEFAULT_CHARS = 6000
MIN_CHARS = 100

_SHORT, _MEDIUM = 90, 200
_PINNED = "Pinned for this project"
_OTHERS = "Other open sessions"
_HARMFUL_TO_MISS = (_PINNED, resume.CONSTRAINTS, resume.RECHECK)
_OTHER_BRANCH = "This was written on another git branch. For other work, start a new session."
_NOUNS = {
    _PINNED: "pinned step",
    "Outcome": "outcome line",
    resume.CONSTRAINTS: "constraint",
    resume.RECHECK: "recheck",
    resume.DECISIONS: "decision",
    resume.NEXT_ACTIONS: "next action",
    resume.OPEN: "open item",
    resume.RULED_OUT: "dead end",
    resume.REVISED: "revision",
    resume.EVIDENCE: "older finding",
    resume.NOTES: "older note",
}

# Its id, its title, and its git branch unless that is the current one.
OtherSession = tuple[str, str, str | None]


class _Block:
    """A heading, the lines shown under it, and those that wait for room."""

    def __init__(self, title: str, size: int, waiting: Iterator[Line]) -> None:
        self.title, self.size = title, size
        self.shown: list[Line] = []
        self._waiting = waiting
        self._next = next(waiting, None)

    def show_next(self, width: int, room: int) -> int:
        """Show one more line if it fits. Returns the characters that it took."""
        if self._next is None:
            return 0
        self._next.width = width
        cost = len(self._next) + 1 + (0 if self.shown else len(f"## {self.title}\n"))
        if cost > room:
            return 0
        self.shown.append(self._next)
        self._next = next(self._waiting, None)
        return cost


def brief(
    session: Session,
    now: str | None,
    max_chars: int = DEFAULT_CHARS,
    drift: Mapping[str, list[Drift]] | None = None,
    others: Sequence[OtherSession] = (),
    *,
    from_other_branch: bool = False,
    pinned: Sequence[Card] = (),
    continued_in: Sequence[str] = (),
    unasked: bool = False,
) -> str:
    """`drift` has the changed sources by step id, and `pinned` the project's pinned steps.

    Without `now` it gives a date for an age, so that its text changes only with its content.
    If it is `unasked`, it leaves out the steps that do not hold here, except for dead ends.
    """
    head = _head(session, now, max_chars, continued_in)
    if from_other_branch:
        head = f"{_OTHER_BRANCH}\n{head}"
    blocks = _blocks(session, drift or {}, others, pinned, unasked)
    room = max_chars - len(head) - len(_left_out(session, blocks)) - 1
    if room < max_chars // 4:
        room = max_chars - len(head) - len(_left_out(session, blocks, terse=True)) - 1

    minor = [b for b in blocks if b.title in (resume.EVIDENCE, resume.NOTES, _OTHERS)]
    major = [b for b in blocks if b not in minor]
    last = session.history.last_agent_step
    for block in minor:
        if block.title == resume.NOTES and last and last.number:
            room -= block.show_next(_SHORT, room)  # the chain's latest thought
            room -= block.show_next(_SHORT, room)  # and its first
    for block in major:
        if block.title in _HARMFUL_TO_MISS:
            share = max(room, 0) // 3
            room -= share - _show([block], _SHORT, share)
    room = _show(major, _SHORT, room)
    room = _widen(blocks, _MEDIUM, room)
    room = _widen([b for b in minor if b.shown], LONG, room)
    for block in sorted(minor, key=lambda block: block.title != _OTHERS):
        room = _show([block], _MEDIUM, room)
    _widen(blocks, LONG, room)

    parts = [head]
    for block in blocks:
        if block.shown:
            parts.append(f"## {block.title}")
            parts.extend(map(str, sorted(block.shown, key=lambda line: line.order)))
    body = "\n".join(parts)
    for footer in (_left_out(session, blocks), _left_out(session, blocks, terse=True)):
        text = f"{body}\n{footer}".rstrip()
        if len(text) <= max_chars:
            break
    return clip(text, max_chars)


def pinned_alone(pinned: Sequence[Card], max_chars: int) -> str:
    """The part of a brief that holds even when no session is open."""
    block = _pinned_block(pinned)
    footer = "Left out: {}. recall lists them."
    _widen([block], LONG, _show([block], _SHORT, max_chars - len(footer) - 20))
    left_out = len(pinned) - len(block.shown)
    lines = [f"## {_PINNED}", *map(str, reversed(block.shown))]
    if left_out:
        lines.append(footer.format(counted(left_out, "pinned step")))
    return "\n".join(lines) if block.shown else ""


def pinned_in(text: str) -> list[str]:
    """The references of the pinned steps that a brief had room for. Each starts its own line."""
    block = f"\n{text}".partition(f"\n## {_PINNED}\n")[2].partition("\n## ")[0]
    return [first for line in block.split("\n") if parse_reference(first := line.split(" ")[0])]


def nothing_to_resume(query: str | None, elsewhere: str = "") -> str:
    if elsewhere:
        return f"Nothing to resume here. Open on other git branches or work trees: {elsewhere}."
    missing = "matches the query" if query else "is open"
    return f"Nothing to resume: no session {missing} in this project."


def _head(session: Session, now: str | None, max_chars: int, continued_in: Sequence[str]) -> str:
    steps = session.history.steps
    when = ago(session.written_at or now, now) if now else session.written_at[:10]
    written = f"last written {when}"
    if session.project and "branch" in session.project:
        written += f" on {one_line(without_secrets(session.project['branch']), 60)}"
    state = "open" if session.is_open else "finalized"
    lines = [
        f"# {one_line(_title(session), max(20, max_chars // 5))}",
        " · ".join([session.id, state, counted(len(steps), "step"), written]),
    ]
    lines += _origins(session, continued_in)
    lines += _cautions(session)
    if (last := session.history.last_agent_step) and last.number:
        place = f"thought {last.number}" + (f" of {last.total}" if last.total else "")
        if stage := card_of(session.history, last.id).step.stage:
            place += f" ({one_line(stage, 40)})"
        ending = "and was complete" if last.more is False else "with more to come"
        lines.append(f"The chain stood at {place}, {ending}.")
    return "\n".join(lines)


def _title(session: Session) -> str:
    """A title that only quotes the first step must not go on stating it once it has fallen."""
    history = session.history
    cards = (card_of(history, step.id) for step in history.steps)
    card = next(cards, None)
    if not (card and card.has_fallen and session.title == title_from(card.step.text)):
        return session.title
    while card.status == "superseded" and (closer := card.closer):
        card = closer
    standing = (each for each in chain([card], cards) if not each.has_fallen)
    return title_from(next((each.step.text for each in standing), ""))


def _origins(session: Session, continued_in: Sequence[str]) -> Iterator[str]:
    if session.origin:
        yield f"It is {session.origin}."
    if session.parent:
        parent, last = session.parent
        first = next(iter(session.history.inherited), None)
        origin = first and session.shared_by is None and card_of(session.history, first).origin
        where = f" That is {origin}." if origin else ""
        yield f"It continues session {parent} from s{last}.{where}"
    if continued_in:
        yield f"It was continued in {', '.join(continued_in[:3])}, which has later steps."


def _cautions(session: Session) -> Iterator[str]:
    """What keeps the brief from being the whole truth."""
    history = session.history
    if session.damage:
        yield f"The log cannot be read from line {session.damage.line} on."
    given_out = session.last_ordinal - history.steps[0].ordinal + 1 if history.steps else 0
    if (lost := given_out - len(history.steps)) > 0:
        cause = "A repair lost" if session.shared_by is None else "Its files lack"
        yield f"{cause} {counted(lost, 'step')}, so something closed may show as live."
    if len(history.watched) > resume.WATCHED_STEPS:
        yield f"Sources are checked for only the latest {resume.WATCHED_STEPS} steps that have any."


def _blocks(
    session: Session,
    drift: Mapping[str, list[Drift]],
    others: Sequence[OtherSession],
    pinned: Sequence[Card],
    unasked: bool,
) -> list[_Block]:
    history = session.history
    # The session's own pinned steps stand in their sections, with a mark.
    view = Viewpoint(session.id, session.history.inherited)
    blocks = [_pinned_block([card for card in pinned if not view.has(card.id)])]
    if session.completion:
        lines = outcome_lines(session.completion)
        blocks.append(_Block("Outcome", len(lines), iter(lines)))
    for title, size, steps in resume.sections(history):
        if title == resume.NOTES:
            steps = _chain_ends_first(history, steps)
        if unasked and title != resume.RULED_OUT and history.statuses.applies:
            holding = [step for step in steps if holds(history.applies(step.id))]
            size, steps = len(holding), iter(holding)
        blocks.append(_Block(title, size, _lines(history, title, steps, drift)))
    revisions = resume.revised_elsewhere(history)
    lines = [card_line(card_of(history, step.id), order=n) for n, step in enumerate(revisions)]
    blocks.append(_Block(resume.REVISED, len(lines), reversed(lines)))
    named = [
        Line(place, f"{id_} ", [title], end=f" (on {one_line(branch, 60)})" if branch else "")
        for place, (id_, title, branch) in enumerate(others)
    ]
    return [*blocks, _Block(_OTHERS, len(named), iter(named))]


def _chain_ends_first(history: History, notes: Iterator[Step]) -> Iterator[Step]:
    """A chain's latest thought and its first, and then the other notes."""
    first, last = next(iter(history.live["note"].values())), history.last_agent_step
    if not (first.number and last and last.number):
        return notes
    live = (step for step in (last, first) if step.id in history.live["note"])
    ends = {step.id: step for step in live if step.id not in history.needs_recheck}
    return chain(ends.values(), (step for step in notes if step.id not in ends))


def _pinned_block(pinned: Sequence[Card]) -> _Block:
    lines = (card_line(card, order=-place, says_pinned=False) for place, card in enumerate(pinned))
    return _Block(_PINNED, len(pinned), lines)


def _lines(
    history: History,
    title: str,
    steps: Iterator[Step],
    drift: Mapping[str, list[Drift]],
) -> Iterator[Line]:
    return (step_line(card_of(history, step.id), title, drift.get(step.id, [])) for step in steps)


def _show(blocks: list[_Block], width: int, room: int) -> int:
    """Show a line of each block in turn, so that no section crowds out the rest."""
    while blocks:
        taking = []
        for block in blocks:
            if cost := block.show_next(width, room):
                room -= cost
                taking.append(block)
        blocks = taking
    return room


def _widen(blocks: list[_Block], width: int, room: int) -> int:
    return widen((line for block in blocks for line in block.shown), width, room)


def _left_out(session: Session, blocks: list[_Block], *, terse: bool = False) -> str:
    retired = session.history.retired
    resolved = sum(count for (status, _), count in retired.items() if status == "resolved")
    counts = {
        "finished action": retired["resolved", "next_action"],
        "settled item": resolved - retired["resolved", "next_action"],
        "superseded step": sum(n for (status, _), n in retired.items() if status == "superseded"),
        "retracted step": sum(n for (status, _), n in retired.items() if status == "retracted"),
        **{_NOUNS[b.title]: b.size - len(b.shown) for b in blocks if b.title in _NOUNS},
    }
    if not any(counts.values()):
        return ""
    if terse:
        return f"Left out: {counted(sum(counts.values()), 'step')}."
    listed = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"Left out: {listed}. read_session lists everything."
