"""A step with all that a reader must be told about it. Whatever shows a step shows its card."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple, cast

from seqthink.domain.history import History
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.statuses import FALLEN, Applies, Status, holds, is_ruled_out
from seqthink.domain.steps import Author, Step
from seqthink.domain.text import by_person, from_repository, span_label, whereabouts
from seqthink.domain.typed import NotRequired, TypedDict

_NAMED_CAUSES = 3

State = Literal["same", "moved", "changed", "missing"]


class Place(NamedTuple):
    """Where cited lines are today."""

    path: str  # the cited one if the file is missing
    lines: tuple[int, int] | None  # None for a whole file, and for lines that are gone
    state: State

    @property
    def label(self) -> str:
        return f"{self.path}:{span_label(self.lines)}" if self.lines else self.path

    @property
    def is_stale(self) -> bool:
        return self.state in ("changed", "missing")


class Commit(NamedTuple):
    id: str
    date: str
    author: str
    subject: str
    reason: str  # the rest of its message, on one line
    is_revert: bool


class SourceChange(NamedTuple):
    """How cited lines have changed."""

    commit: Commit | None  # None if the change is not committed, or git cannot tell
    then: str | None  # None if git does not have the lines as they were cited
    now: str | None  # None if they are gone


class StatusFields(TypedDict):
    status: Status
    closed_by: NotRequired[str]
    confirmed_by: NotRequired[str]
    recheck: NotRequired[list[str]]


class CardFields(StatusFields):
    """What every JSON form of a step says about it."""

    author: NotRequired[Author]  # if that is a person
    origin: NotRequired[str]  # if it came from the repository
    applies: NotRequired[Applies]  # unless it simply holds in this checkout


class Card(NamedTuple):
    step: Step  # without its secrets, unless the reader is entitled to them
    status: Status
    closed_by: str | None
    confirmed_by: str | None
    recheck: list[str]  # the reasons, such as "rests on s4, refuted by s11"
    history: History  # it has the steps that this one names
    place: Place | None = None  # of the cited lines through which it was found
    change: SourceChange | None = None  # of those lines, if someone asked why

    @property
    def id(self) -> str:
        return self.step.id

    @property
    def is_live(self) -> bool:
        return self.status == "live"

    @property
    def is_ruled_out(self) -> bool:
        return is_ruled_out(self.step, self.status)

    @property
    def has_fallen(self) -> bool:
        return self.status in FALLEN

    @property
    def applies(self) -> Applies | None:
        """None if it simply holds in this checkout."""
        found = self.history.applies(self.id)
        return Scrubber().value(found) if found and self.history.redacts else found

    @property
    def holds(self) -> bool:
        return holds(self.history.applies(self.id))

    @property
    def is_in_conflict(self) -> bool:
        return self.id in self.history.disputes or bool(self.history.statuses.rivals(self.step))

    @property
    def kind(self) -> str:
        """In words. A numbered note is a thought."""
        if self.step.kind == "note" and self.step.number:
            return f"thought {self.step.number}"
        return self.step.kind.replace("_", " ")

    @property
    def closer(self) -> "Card | None":
        return card_of(self.history, self.closed_by) if self.closed_by else None

    @property
    def grounds(self) -> list["Card"]:
        return cards_of(self.history, self.step.based_on)

    @property
    def origin(self) -> str | None:
        """None for a step of this store."""
        if (shared_by := self.step.shared_by) is None:
            return None
        return from_repository(shared_by, is_incomplete=self.step.is_from_incomplete_session)

    @property
    def provenance(self) -> list[str]:
        """Who wrote it and where, unless that is an agent of this store whose work is here.

        A view of one session says once where its own steps came from, so they do not repeat it.
        """
        person = self.step.person and by_person(self.step.person)
        origin = self.origin if self.step.is_foreign else None
        return list(filter(None, [self.whereabouts, person, origin]))

    @property
    def whereabouts(self) -> str | None:
        """Such as "on spike, not merged here"."""
        return self.applies and whereabouts(self.applies)

    def status_fields(self) -> StatusFields:
        fields: StatusFields = {"status": self.status}
        if self.closed_by:
            fields["closed_by"] = self.closed_by
        if self.recheck:
            fields["recheck"] = self.recheck
        if self.confirmed_by:
            fields["confirmed_by"] = self.confirmed_by
        return fields

    def fields(self) -> CardFields:
        fields = cast(CardFields, self.status_fields())
        if self.step.person:
            fields["author"] = self.step.person
        if self.origin:
            fields["origin"] = self.origin
        if self.applies:
            fields["applies"] = self.applies
        return fields


def card_of(history: History, step_id: str) -> Card:
    step = history.by_id[step_id]
    status, closed_by = history.status(step_id)
    recheck = _recheck_reasons(history, step_id)
    confirmed_by = None if closed_by or recheck else history.rechecks.confirmed_by(step_id)
    shown = Scrubber().step(step) if history.redacts else step
    return Card(shown, status, closed_by, confirmed_by, recheck, history)


def cards_of(history: History, step_ids: Iterable[str]) -> list[Card]:
    """Those that the history has. A link may name a step that is lost or out of view."""
    return [card_of(history, step_id) for step_id in step_ids if step_id in history.by_id]


def recheck_causes(history: History, step_id: str) -> list[str]:
    """The latest few of the fallen steps that a live one rests on."""
    causes = history.rechecks.causes(step_id) if history.is_live(step_id) else ()
    return list(islice(causes, _NAMED_CAUSES))


def _recheck_reasons(history: History, step_id: str) -> list[str]:
    if dispute := history.disputes.get(step_id):
        one, other = (f"{by.id} {link} it" for link, by in dispute)
        return [f"judged differently: {one}, but {other}"]
    step = history.by_id[step_id]
    if rivals := history.statuses.rivals(step):
        return [f"judged differently: {rivals[0].id} also supersedes {step.supersedes}"]
    fallen = {cause: history.status(cause) for cause in recheck_causes(history, step_id)}
    return [f"rests on {cause}, {status} by {by}" for cause, (status, by) in fallen.items()]
