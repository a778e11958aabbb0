"""A session's state, and `evolve`: the one function that applies an event to it.

A write and a replay hand the same entries to `evolve`, so a restart, another process and an
export all arrive at the same state. `evolve` refuses nothing: a logged event has happened.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from seqthink.domain import events
from seqthink.domain.errors import JournalError, damaged_line
from seqthink.domain.events import Analysis, Completion, Entry, Header, ProjectMark
from seqthink.domain.history import History
from seqthink.domain.projects import Identity, identity_of
from seqthink.domain.steps import Author, Step

SessionStatus = Literal["active", "finalized"]

# The staged tools write to this session by default, in every project.
LEGACY_SESSION = "legacy"
LEGACY_TITLE = "Legacy working notes"


class Receipt(NamedTuple):
    """What a write did. A retry gets the same one."""

    session_id: str
    version: int
    steps: Sequence[Step] = ()
    recheck: Sequence[str] = ()
    warnings: Sequence[str] = ()


class KeyedWrite(NamedTuple):
    """A write that had a request_id, kept so that a retry can be answered."""

    digest: str
    caller_id: str | None
    receipt: Receipt  # with `recheck` only if the event holds it, as replay does not work it out
    history: History  # the one that it wrote to, which may since have been replaced


class Session:
    def __init__(self, header: Header, created_at: str = "", opened_by: str = "") -> None:
        self.id = header["id"]
        self.title = header["title"]
        self.continues = header.get("continues", {})
        self.shared_by = header.get("shared_by")
        self.shared_through = 0  # files of the repository may close its steps up to this number
        self.created_at = self.written_at = self.ordered_at = created_at
        self.opened_by = opened_by  # the tool that wrote the first line
        self.author: Author | None = None  # of the first line
        self.client: str | None = None  # of the first line
        self.version = 0
        self.last_ordinal = 0  # step ids are never reused, even after the history is cleared
        self.history = History()
        self.completion: Completion | None = None
        self.commit: str | None = None  # the git commit at which it was finalized
        self.reopened = False  # its last change was a reopening
        self.analyses: dict[str, list[Analysis]] = {}
        self.project: ProjectMark | None = None  # of the latest write that had one
        # Every project that wrote, imported or adopted it, with the time of its latest mark.
        self.projects: dict[Identity, str] = {}
        self.requests: dict[tuple[type, str], KeyedWrite] = {}  # by event type and request_id
        # By caller id: when it last wrote or resumed here, and when a hook last briefed it.
        # A brief for a caller without an id is under "".
        self.used_by: dict[str, str] = {}
        self.briefed: dict[str, str] = {}
        self.deletion: Entry | None = None  # set while a deletion is under way
        self.rewritten_at = 0  # the `seq` of the last event that changed earlier steps
        self.erasures = 0
        self.seq = 0
        self.head = ""
        self.damage: JournalError | None = None  # why replay stopped before the log's end

    @property
    def status(self) -> SessionStatus:
        return "active" if self.is_open else "finalized"

    @property
    def is_completed_chain(self) -> bool:
        """Its last thought expected no other. Such a session is done, though never finalized."""
        last = self.history.last_agent_step
        return last is not None and last.more is False

    @property
    def is_open(self) -> bool:
        return self.completion is None

    @property
    def git_branch(self) -> str | None:
        return self.project.get("branch") if self.project else None

    @property
    def project_paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.projects))


def evolve(session: Session | None, entry: Entry) -> Session:
    """Apply one entry, in place. The first entry of a log makes the session."""
    try:
        if session is None:
            if entry.session is None:
                raise ValueError("the first line names no session")
            session = Session(entry.session, entry.at, entry.tool)
            session.author, session.client = entry.author, entry.client
        _apply(session, entry)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged_line(entry.seq, "is not a well-formed event") from error
    session.seq, session.head = entry.seq, entry.hash
    return session


def evolve_with_receipt(session: Session | None, entry: Entry) -> tuple[Session, Receipt]:
    """`evolve`, and what the entry did. Finding new rechecks takes time, so replay does not ask."""
    if not any(map(Step.points_anywhere, events.steps_in(entry.event))):
        session = evolve(session, entry)
        return session, _receipt(session, entry, [])
    before = (session.history if session else History()).updated_statuses()
    session = evolve(session, entry)
    return session, _receipt(session, entry, session.history.flagged_since(before))


def foreseen_receipt(session: Session, entry: Entry) -> Receipt | None:
    """The receipt that an entry will get, if it only adds steps without links or sources.

    Such steps cause no recheck. In this receipt they lack their author and version.
    """
    event = entry.event
    if not isinstance(event, events.StepsAdded) or any(map(Step.points_anywhere, event.steps)):
        return None
    steps = [step._replace(at=step.at or entry.at) for step in event.steps]
    return Receipt(session.id, event.version, steps, (), entry.warnings or ())


def replay(entries: Iterable[Entry]) -> Session | None:
    """The session that the entries build. Damage ends the replay, and is noted on the session."""
    session = None
    try:
        for entry in entries:
            session = evolve(session, entry)
    except JournalError as error:
        if session is None or error.code != "SESSION_CORRUPT":
            raise
        session.damage = error
    return session


def _apply(session: Session, entry: Entry) -> None:
    if entry.project:
        session.projects[identity_of(entry.project)] = entry.at
    caller_id = entry.author.get("id") if entry.author else None
    ordered_at = entry.ordered_at or entry.at
    match event := entry.event:
        case events.StepsAdded():
            _add_steps(session, event.steps)
        case events.HistoryReplaced():
            session.history, session.analyses = History(), {}
            _add_steps(session, event.steps)
        case events.SessionFinalized():
            session.completion, session.commit = event.completion, event.commit
            if event.fingerprints:
                session.history.renew(event.fingerprints)
                session.rewritten_at = entry.seq
        case events.SessionReopened():
            session.completion = session.commit = None
        case events.AnalysisAdded():
            session.analyses.setdefault(event.analysis["step"], []).append(event.analysis)
        case events.Imported() | events.LogRepaired() if event.recovery:
            session.last_ordinal = max(session.last_ordinal, event.recovery.get("last_step", 0))
            session.rewritten_at = entry.seq
        case events.TextErased():
            session.rewritten_at, session.erasures = entry.seq, session.erasures + 1
        case events.Read("resumed") if caller_id:
            session.used_by[caller_id] = ordered_at
        case events.Read("briefed"):
            session.briefed[caller_id or ""] = entry.at
        case events.Exported() if event.shared_through:
            session.shared_through = max(session.shared_through, event.shared_through)
        case events.SessionDeleted():
            session.deletion = entry
    if isinstance(event, events.Change):
        session.version, session.written_at = event.version, entry.at
        session.ordered_at = ordered_at
        session.reopened = isinstance(event, events.SessionReopened)
        session.project = entry.project or session.project
        if caller_id:
            session.used_by[caller_id] = ordered_at
        if entry.request:
            receipt = _receipt(session, entry)
            keyed = KeyedWrite(entry.request["digest"], caller_id, receipt, session.history)
            session.requests[type(event), entry.request["id"]] = keyed


def _add_steps(session: Session, steps: Iterable[Step]) -> None:
    for step in steps:
        ordinal = step.ordinal
        if ordinal <= session.last_ordinal:
            raise ValueError("step ids only ever grow")
        session.last_ordinal = ordinal
        session.history.add(step)


def _receipt(session: Session, entry: Entry, recheck: Sequence[str] = ()) -> Receipt:
    steps = events.steps_in(entry.event)
    if isinstance(entry.event, events.StepsAdded) and entry.event.recheck is not None:
        recheck = entry.event.recheck
    return Receipt(session.id, session.version, steps, recheck, entry.warnings or ())
