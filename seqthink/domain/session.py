"""A session's state, and `evolve`: the one function that folds an event into it.

Theory of operation. `decide` turns what a caller wants into an event, or refuses. The event is
appended to the log and synced, and only then handed to `evolve`. Replay hands the same events
to the same `evolve`, so a restart, another process and an export all arrive at the same state.
`evolve` judges nothing: an event in the log has already happened.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from seqthink.domain.errors import JournalError, damaged_line, newer_format
from seqthink.domain.events import EVENT_TYPES, Analysis, Completion, Event, Header, ProjectMark
from seqthink.domain.history import History
from seqthink.domain.steps import KINDS, Step

SessionStatus = Literal["active", "finalized"]

# The one session with a fixed id, which other tools' single history also becomes.
SHARED_SESSION = "legacy"
SHARED_TITLE = "Legacy working notes"


class Receipt(NamedTuple):
    """What a write did. A retry gets the same one."""

    session_id: str
    version: int
    steps: Sequence[Step] = ()
    recheck: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Session:
    def __init__(self, header: Header, created_at: str = "", opened_by: str = "") -> None:
        self.id = header["id"]
        self.title = header["title"]
        self.created_at = self.written_at = created_at
        self.opened_by = opened_by  # the tool that wrote the first line
        self.version = 0
        self.last_ordinal = 0  # step ids are never reused, even after the history is cleared
        self.history = History()
        self.completion: Completion | None = None
        self.analyses: dict[str, list[Analysis]] = {}
        self.project: ProjectMark | None = None  # of the latest write that had one
        self.project_paths: list[str] = []  # every project that wrote or imported it
        self.requests: dict[tuple[str, str], tuple[str, Receipt]] = {}
        self.deletion: Event | None = None  # set while a deletion is under way
        self.seq = 0
        self.head = ""
        self.damage: JournalError | None = None  # why replay stopped before the log's end

    @property
    def status(self) -> SessionStatus:
        return "active" if self.completion is None else "finalized"


def evolve(session: Session | None, event: Event) -> tuple[Session, Receipt | None]:
    """Fold in one event, in place. The receipt is None for events that change nothing."""
    try:
        if event["type"] not in EVENT_TYPES:
            raise newer_format(event["seq"], f"the event type {event['type']!r:.40}")
        if session is None:
            session = Session(event["session"], event["at"], event["tool"])
        receipt = _apply(session, event)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged_line(event["seq"], "is not a well-formed event") from error
    session.seq, session.head = event["seq"], event["hash"]
    return session, receipt


def replay(events: Iterable[Event]) -> Session | None:
    """The session that the events build. Damage ends the replay, and is noted on the session."""
    session = None
    try:
        for event in events:
            session, _ = evolve(session, event)
    except JournalError as error:
        if session is None or error.code != "SESSION_CORRUPT":
            raise
        session.damage = error
    return session


def steps_of(event: Event) -> list[Step]:
    """The steps that an event carries. They take its time and version unless they have theirs."""
    records = event.get("steps", ())
    given: dict[str, Any] = {"at": event["at"], "version": event.get("version", 0)}
    try:
        steps = [Step(**given | record) for record in records]
    except TypeError:
        unknown = sorted({key for record in records for key in record} - set(Step._fields))
        if unknown:
            raise newer_format(event["seq"], f"the step field {unknown[0]!r:.40}") from None
        raise
    for step in steps:
        if step.kind not in KINDS:
            raise newer_format(event["seq"], f"the step kind {step.kind!r:.40}")
    return steps


def _apply(session: Session, event: Event) -> Receipt | None:
    kind = event["type"]
    steps = steps_of(event) if "steps" in event else []
    if "project" in event:
        _join_project(session, event["project"], wrote="version" in event)
    if "version" not in event:
        if kind == "analysis_added":
            session.analyses.setdefault(event["analysis"]["step"], []).append(event["analysis"])
        elif "recovery" in event:
            session.last_ordinal = max(session.last_ordinal, event["recovery"].get("last_step", 0))
        elif kind == "session_deleted":
            session.deletion = event
        return None

    if kind == "history_replaced":
        session.history, session.analyses = History(), {}
    elif kind == "session_finalized":
        session.completion = event["completion"]
    recheck: list[str] = []
    for step in steps:
        ordinal = step.ordinal
        if ordinal <= session.last_ordinal:
            raise ValueError("step ids only ever grow")
        session.last_ordinal = ordinal
        recheck += session.history.add(step)
    if len(steps) > 1:  # a later step of the batch may have settled an earlier one's doubt
        recheck = [s for s in dict.fromkeys(recheck) if s in session.history.needs_recheck]
    session.version, session.written_at = event["version"], event["at"]

    receipt = Receipt(session.id, session.version, steps, recheck, event.get("warnings", ()))
    if "request" in event:
        session.requests[kind, event["request"]["id"]] = (event["request"]["digest"], receipt)
    return receipt


def _join_project(session: Session, mark: ProjectMark, *, wrote: bool) -> None:
    if mark["path"] not in session.project_paths:
        session.project_paths.append(mark["path"])
    if wrote:
        session.project = mark
