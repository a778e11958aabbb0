"""What a project already knows about something, as text that never exceeds its budget."""

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seqthink.domain.history import History
from seqthink.domain.statuses import FALLEN, RULED_OUT
from seqthink.domain.steps import Kind, Step
from seqthink.views.brief_lines import Clean, Line, closing_words, signed_id, widen
from seqthink.views.redaction import without_secrets
from seqthink.views.resume import Place, place_label
from seqthink.views.status import has_recheck, recheck_reasons
from seqthink.views.text import by_person, from_repository, one_line

RECALLED_CHARS, UNASKED_CHARS = 2000, 800
COMMITMENT, DEAD_END, OPEN_WORK, EVIDENCE = range(4)

_SHORT, _LONG = 120, 600
_MORE = "There is more: recall with a larger max_chars."
_RANKS: dict[Kind, int] = {
    "constraint": COMMITMENT,
    "decision": COMMITMENT,
    "evidence": EVIDENCE,
    "observation": EVIDENCE,
    "note": EVIDENCE,
}


class Known(NamedTuple):
    """A step, a history that knows its status, and where the lines that led to it are today."""

    step: Step
    history: History
    place: Place | None = None


class Recalled(NamedTuple):
    text: str
    step_ids: list[str]  # as `SESSION:STEP`, the best first


def rank_of(kind: Kind, ruled_out: bool) -> int:
    return DEAD_END if ruled_out else _RANKS.get(kind, OPEN_WORK)


def rank(step: Step, history: History) -> int | None:
    """None for a step that is superseded, finished or retracted, which is never recalled."""
    status = history.status(step.id).status
    is_recalled = status == "live" or status in RULED_OUT
    return rank_of(step.kind, status in RULED_OUT) if is_recalled else None


def merged(answers: Iterable[Iterable[Known]]) -> Iterator[Known]:
    """Several answers as one, each step once. Each has the best first."""
    seen = set()
    for known in heapq.merge(*answers, key=lambda each: rank(each.step, each.history) or 0):
        if known.step.id not in seen:
            seen.add(known.step.id)
            yield known


def recalled(found: Iterable[Known], max_chars: int, *, unasked: bool = False) -> Recalled:
    """`found` has the best first, and is read only as far as there is room.

    What nobody asked for is redacted.
    """
    clean: Clean = without_secrets if unasked else str
    lines: dict[str, Line] = {}
    reasons: set[str | None] = set()
    room, is_widened, more = max_chars + 1, False, ""
    for known in found:
        if rank(known.step, known.history) == EVIDENCE and not known.step.pinned:
            if known.step.id in reasons:  # it already stands beside the dead end
                continue
            if not is_widened:  # evidence must not cut short what matters more
                room, is_widened = widen(lines.values(), _LONG, room), True
        line = known_line(known, clean)
        line.width = _SHORT
        if len(line) >= room and not lines:
            line.width = 1
            line.grow(_SHORT, max(0, room - len(line) - 1))
        if len(line) >= room:
            # Whoever asked would take a cut list for the whole, so the notice is worth a step.
            while room <= len(_MORE) and len(lines) > 1 and not unasked:
                room += len(lines.popitem()[1]) + 1
            more = _MORE if room > len(_MORE) else ""
            break
        room -= len(line) + 1
        lines[known.step.id] = line
        reasons.add(known.history.status(known.step.id).by)
    widen(lines.values(), _LONG, room - (len(more) + 1 if more else 0))
    return Recalled("\n".join(filter(None, [*map(str, lines.values()), more])), list(lines))


def known_line(
    known: Known, clean: Clean = str, *, order: int = 0, says_pinned: bool = True
) -> Line:
    step, history, place = known
    reasons = recheck_reasons(history, step.id) if has_recheck(history, step.id) else []
    remarks = [f"recheck: {reason}" for reason in reasons[:1]]
    status, by = history.status(step.id)
    if by and (later := history.status(by)).status in FALLEN:
        remarks.append(f"{by} was later {later.status}")
    if step.person and by is None:
        remarks.append(by_person(step.person))
    if step.shared_by is not None:
        remarks.append(from_repository(step.shared_by))
    end = f" ({'; '.join(remarks)})" if remarks else ""
    if place:
        stale = f", {place.state} since" if place.state in ("changed", "missing") else ""
        end += f" [{one_line(clean(place_label(place)), 100)}{stale}]"
    if by is None:
        kind = ("pinned " if step.pinned and says_pinned else "") + step.kind.replace("_", " ")
        return Line(order, f"{step.id} {kind}: ", [clean(step.text)], end=end)
    closer = history.by_id[by]
    texts, between = [clean(step.text), clean(closer.text)], closing_words(step, status, closer)
    return Line(order, f"{signed_id(step)} ruled out: ", texts, between, end)
