"""A session's state, and `evolve`: the one function that applies an event to it.

A write and a replay hand the same entries to `evolve`, so a restart, another process and an
export all arrive at the same state. `evolve` refuses nothing: a logged event has happened.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from seqthink.domain import events
from seqthink.domain.errors import JournalError, damaged_line
from seqthink.domain.events import Analysis, Completion, Entry, Header
from seqthink.domain.history import History
from seqthink.domain.projects import Identity, ProjectMark, identity_of, line_of_work
from seqthink.domain.references import LEGACY_SESSION, is_legacy
from seqthink.domain.steps import Author, Source, Step
from seqthink.domain.text import from_repository
from seqthink.domain.work import Stretch, WorkMark, add_write, released_mark

SessionStatus = Literal["active", "finalized"]

_IMPORTING_TOOLS = ("import", "import_session", "migrate")  # their steps were written elsewhere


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
        self.is_auto_shared = False  # at its latest share
        self.created_at = self.written_at = self.ordered_at = created_at
        self.opened_by = opened_by  # the tool that wrote the first line
        self.author: Author | None = None  # of the first line
        self.client: str | None = None  # of the first line
        self.version = 0
        self.last_ordinal = 0  # step ids are never reused, even after the history is cleared
        self.history = History()
        self.completion: Completion | None = None
        self.commit: str | None = None  # the git commit at which it was finalized
        self.option_sources: Sequence[Sequence[Source]] | None = None  # of its rejected options
        self.reopened = False  # its last change was a reopening
        self.analyses: dict[str, list[Analysis]] = {}
        self.project: ProjectMark | None = None  # of the latest write that had one
        # Every project that wrote, imported or adopted it, with the time of its latest mark.
        self.projects: dict[Identity, str] = {}
        self.project_paths: list[str] = []
        self.work: WorkMark | None = None  # of the latest write that had one
        self.stretches: list[Stretch] = []
        self.written_by = opened_by  # the tool that made the last change
        self.requests: dict[tuple[type, str], KeyedWrite] = {}  # by event type and request_id
        self.used_by: dict[str, str] = {}  # by caller id: when it last wrote or resumed here
        self.deletion: Entry | None = None  # set while a deletion is under way
        self.rewritten_at = 0  # the `seq` of the last event that changed earlier steps
        self.seq = 0
        self.head = ""
        self.damage: JournalError | None = None  # why replay stopped before the log's end

    def copy(self) -> "Session":
        """It shares this one's history, until it is given another."""
        other = Session.__new__(Session)
        vars(other).update(vars(self))
        return other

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
    def outcome_text(self) -> str:
        completion = self.completion or {}
        return " ".join(filter(None, [completion.get("outcome"), completion.get("rationale")]))

    @property
    def git_branch(self) -> str | None:
        return self.project.get("branch") if self.project else None

    @property
    def line_of_work(self) -> str | None:
        return line_of_work(self.project) if self.project else None

    @property
    def is_incomplete(self) -> bool:
        """It came from the repository, and one of its files cannot be read."""
        return bool(self.author and self.author.get("incomplete"))

    @property
    def origin(self) -> str | None:
        """In words, if it came from the repository."""
        if self.shared_by is None:
            return None
        return from_repository(self.shared_by, is_incomplete=self.is_incomplete)

    @property
    def parent(self) -> tuple[str, int] | None:
        """The session that it directly continues, and the number of the last step it took."""
        return max(self.continues.items(), key=lambda each: each[1], default=None)

    @property
    def is_unclaimed(self) -> bool:
        """It is a migrated default session, which goes to the first project that asks for it."""
        return self.id == LEGACY_SESSION and not self.projects and self.written_by == "migrate"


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
    before = (session.history if session else History()).updated_statuses()
    session = evolve(session, entry)
    return session, _receipt(session, entry, session.history.flagged_since(before))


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
        _join(session, entry.project, entry.at)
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
            session.option_sources = event.option_sources
            if event.fingerprints:
                session.history.renew(event.fingerprints)
                session.rewritten_at = entry.seq
        case events.SessionReopened():
            session.completion = session.commit = None
        case events.AnalysisAdded():
            session.analyses.setdefault(event.analysis["step"], []).append(event.analysis)
        case events.IdsReserved() | events.WritesLost():
            session.last_ordinal = max(session.last_ordinal, event.last_step)
            session.rewritten_at = entry.seq
        case events.LogRepaired():
            session.last_ordinal = max(session.last_ordinal, event.recovery.get("last_step", 0))
            session.rewritten_at = entry.seq
        case events.TextErased():
            session.rewritten_at = entry.seq
        case events.Read("resumed") if caller_id:
            session.used_by[caller_id] = ordered_at
        case events.Exported() if event.shared_through is not None:
            session.shared_through = max(session.shared_through, event.shared_through)
            session.is_auto_shared = bool(event.automatic)
        case events.SessionDeleted():
            session.deletion = entry
    if isinstance(event, events.Change):
        session.version, session.written_at = event.version, entry.at
        session.ordered_at, session.written_by = ordered_at, entry.tool
        session.reopened = isinstance(event, events.SessionReopened)
        session.project = entry.project or session.project
        _note_work(session, entry)
        if caller_id:
            session.used_by[caller_id] = ordered_at
        if entry.request:
            receipt = _receipt(session, entry)
            keyed = KeyedWrite(entry.request["digest"], caller_id, receipt, session.history)
            session.requests[type(event), entry.request["id"]] = keyed


def _join(session: Session, project: ProjectMark, at: str) -> None:
    if is_legacy(session.id):  # several projects wrote one in 1.0 and 1.1, and the last keeps it
        session.projects.clear()
    session.projects[identity_of(project)] = at
    if project["path"] not in session.project_paths:
        session.project_paths.append(project["path"])


def _note_work(session: Session, entry: Entry) -> None:
    event, steps = entry.event, events.steps_in(entry.event)
    is_by_agent = not entry.author or entry.author["role"] == "agent"
    is_ending = isinstance(event, events.SessionFinalized) and is_by_agent
    if session.shared_by is not None or not (is_ending or (steps and not steps[0].inherited_from)):
        return
    mark = session.work = session.work if entry.work is None else entry.work
    if isinstance(event, events.HistoryReplaced) or entry.tool in _IMPORTING_TOOLS:
        mark = {}
    elif mark is None:
        mark = released_mark(session.git_branch, session.commit, steps)
    first_step = steps[0].ordinal if steps else session.last_ordinal + 1
    add_write(session.stretches, mark, entry.at, first_step, steps)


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
