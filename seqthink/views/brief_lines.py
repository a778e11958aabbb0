"""One line of the brief: a step's text, with short remarks on its status and sources."""

from collections.abc import Callable, Iterable, Sequence

from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.statuses import FALLEN
from seqthink.domain.steps import MAIN, Step
from seqthink.views import resume
from seqthink.views.numbering import concludes
from seqthink.views.resume import Drift, source_label
from seqthink.views.status import recheck_reasons
from seqthink.views.text import by_person, clip, one_line

LONG = 1200
_NAMED = 3

# Applied to each text before it is cut, since half a secret is no longer recognised.
Clean = Callable[[str], str]


class Line:
    """Fixed labels around one or two texts. Only the texts are cut, each to `width` characters."""

    def __init__(
        self, order: int, start: str, texts: Sequence[str], between: str = "", end: str = ""
    ) -> None:
        self.order = order
        self.width = 0
        self._start, self._between, self._end = start, between, end
        self._texts = [one_line(text, LONG) for text in texts]

    def __str__(self) -> str:
        texts = (clip(text, self.width) for text in self._texts)
        return self._start + self._between.join(texts) + self._end

    def __len__(self) -> int:
        return len(str(self))

    def growth(self, width: int) -> int:
        return sum(max(0, min(len(text), width) - self.width) for text in self._texts)

    def grow(self, width: int, room: int) -> int:
        """Widen toward `width` by at most `room` characters. Returns how many it took."""
        if self.growth(width) > room:
            width = self.width + room // len(self._texts)
        taken = self.growth(width)
        self.width = max(self.width, width)
        return taken


def widen(lines: Iterable[Line], width: int, room: int) -> int:
    """Let the texts grow toward `width`, sharing the room evenly. Returns the room that is left."""
    growing = sorted(lines, key=lambda line: line.growth(width))
    for place, line in enumerate(growing):
        room -= line.grow(width, max(room, 0) // (len(growing) - place))
    return room


def step_line(history: History, step: Step, section: str, drift: list[Drift], clean: Clean) -> Line:
    if section == resume.RULED_OUT:
        return _dead_end(history, step, clean)
    start = f"{step.id} {step.kind}: " if section == resume.OPEN else f"{step.id} "
    remarks = _remarks(history, step, section, drift)
    end = f" ({'; '.join(remarks)})" if remarks else ""
    drifted = {source_label(change.source) for change in drift}
    steady = [label for label in map(source_label, step.sources) if label not in drifted]
    if steady:
        end += f" [{few([one_line(clean(label), 80) for label in steady])}]"
    return Line(step.ordinal, start, [clean(step.text)], end=end)


def outcome_lines(completion: Completion, clean: Clean) -> list[Line]:
    labelled = [("", completion.get("outcome", "")), ("Why: ", completion.get("rationale", ""))]
    labelled += [("Next: ", text) for text in completion.get("next_actions", ())]
    labelled += [("Open: ", text) for text in completion.get("open_questions", ())]
    labelled += [("Risk: ", text) for text in completion.get("risks", ())]
    labelled += [("Rejected: ", text) for text in completion.get("rejected_options", ())]
    labelled += [("Assumed: ", text) for text in completion.get("assumptions", ())]
    return [Line(n, label, [clean(text)]) for n, (label, text) in enumerate(labelled) if text]


def _dead_end(history: History, step: Step, clean: Clean) -> Line:
    status, by = history.status(step.id)
    reason = history.by_id[by or step.id]
    later, later_by = history.status(reason.id)
    end = "" if later not in FALLEN else f" ({reason.id} was {later} by {later_by})"
    if closed := [s for s in step.resolves if history.status(s) == ("resolved", step.id)]:
        end += f" ({step.id} had resolved {few(closed)})"
    texts, between = [clean(step.text), clean(reason.text)], closing_words(step, status, reason)
    return Line(step.ordinal, f"{signed_id(step)} ", texts, between, end)


def _remarks(history: History, step: Step, section: str, drift: list[Drift]) -> list[str]:
    remarks = ["conclusion"] if concludes(step) else []
    if step.pinned:
        remarks.append("pinned")
    if step.id in history.needs_recheck or step.id in history.disputes:
        remarks += recheck_reasons(history, step.id)
    elif checker := history.rechecks.confirmed_by(step.id):
        remarks.append(f"confirmed by {checker}")
    for source, state, lines, path in drift[:_NAMED]:
        label = one_line(source_label(source), 80)
        now = ":".join(filter(None, (one_line(path, 80), lines)))
        joint = " to " if state == "moved" else ", now "
        remarks.append(f"{label} {state}" + (joint + now if now else ""))
    if step.based_on and section == resume.DECISIONS:
        remarks.append(f"based on {few(step.based_on, 6)}")
    if step.person:
        remarks.append(by_person(step.person))
    if step.confidence is not None:
        remarks.append(f"confidence {step.confidence:g}")
    if step.branch != MAIN and history.branches[step.branch].status != "merged":
        remarks.append(f"branch {one_line(step.branch, 40)}")
    return remarks


def closing_words(step: Step, status: str, closer: Step) -> str:
    """What stands between a dead end's text and its reason, such as ". Refuted by s5: "."""
    stop = "." if step.text[-1:].isalnum() else ""
    return f"{stop} {status.capitalize()} by {signed_id(closer)}: "


def signed_id(step: Step) -> str:
    """Its id, with its author if that is a person."""
    return f"{step.id} ({by_person(step.person)})" if step.person else step.id


def few(names: Sequence[str], limit: int = _NAMED) -> str:
    more = f", +{len(names) - limit}" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
