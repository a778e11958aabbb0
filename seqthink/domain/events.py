"""A type for each event, and the `Entry` that holds one. docs/formats.md describes each."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from seqthink.domain.projects import ProjectMark
from seqthink.domain.steps import Author, Renewals, Source, Step
from seqthink.domain.typed import NotRequired, TypedDict
from seqthink.domain.work import WorkMark

FORMAT = 1

# One line of a log as plain JSON. `codec.py` turns it into an `Entry`, and back.
Record = dict[str, Any]

# How a caller came to a session without writing. Only logs of version 1.1 say "briefed".
Visit = Literal["resumed", "briefed"]


class Header(TypedDict):
    """The session that a log holds. It is part of the first line, whatever that line's event."""

    id: str
    title: str
    # Each session whose steps it inherited, with the number of the last one that it took.
    continues: NotRequired[dict[str, int]]
    shared_by: NotRequired[str]  # set if the log was rebuilt from shared files


class Request(TypedDict):
    id: str
    digest: str  # of the call's input, to tell a retry from a reused id


class Completion(TypedDict, total=False):
    outcome: str
    rationale: str
    evidence_step_ids: list[str]
    assumptions: list[str]
    rejected_options: list[str]
    risks: list[str]
    open_questions: list[str]
    next_actions: list[str]


class Analysis(TypedDict):
    """A model's answer about a step. It is never taken for the caller's own reasoning."""

    step: str
    stage: Literal["analysis", "refinement"]
    model: str
    text: str
    usage: NotRequired[dict[str, int]]


class Failure(TypedDict):
    code: str
    message: NotRequired[str]


class Recovery(TypedDict, total=False):
    """What a recovery or a repair set aside."""

    file: str  # its name under quarantine/
    bytes: int
    bad_lines: list[int]  # line numbers in the damaged original
    missing: list[list[int]]  # ranges of seq that the original no longer held
    last_step: int  # the highest step number that may have been given out


# These five change a session, and carry its new version.


class SessionCreated(NamedTuple):
    version: int


class StepsAdded(NamedTuple):
    version: int
    steps: Sequence[Step]
    recheck: Sequence[str] | None = None  # the steps it flagged, if other logs bore on that


class HistoryReplaced(NamedTuple):
    version: int
    steps: Sequence[Step]


class SessionFinalized(NamedTuple):
    version: int
    completion: Completion
    commit: str | None = None
    fingerprints: Renewals | None = None
    option_sources: Sequence[Sequence[Source]] | None = None  # named by each rejected option


class SessionReopened(NamedTuple):
    version: int


# The rest are the audit trail.


class AnalysisAdded(NamedTuple):
    analysis: Analysis


class Read(NamedTuple):
    """A call that changed nothing."""

    visit: Visit | None = None  # set if the author now works in this session


class Retried(NamedTuple):
    """A repeated request_id, which got the first result again."""


class Refused(NamedTuple):
    error: Failure


class Exported(NamedTuple):
    step_count: int | None = None
    shared_through: int | None = None  # the number of the last step that `share` wrote
    automatic: bool | None = None  # `--auto-share` did it


class Imported(NamedTuple):
    """The lines before it came from a file or from another tool's store."""

    step_count: int


class Migrated(NamedTuple):
    """In the call log, which outlives the session: another tool's history was brought in."""


class Adopted(NamedTuple):
    """The session joined the project that the entry names."""


class IdsReserved(NamedTuple):
    """An imported session had given out step ids up to this one, to steps that are gone."""

    last_step: int


class WritesLost(NamedTuple):
    """An older copy took the log's place. Step ids up to this one had been given out."""

    last_step: int


class TailRecovered(NamedTuple):
    recovery: Recovery


class LogRepaired(NamedTuple):
    recovery: Recovery


class TextErased(NamedTuple):
    """The lines before it were rewritten without some text."""

    former_head: str
    former_hashes: Sequence[str]  # the start of each hash that changed, up to the former head
    changed_lines: Sequence[int]
    erased_steps: Sequence[str]


class SessionDeleted(NamedTuple):
    step_count: int = 0


Change = SessionCreated | StepsAdded | HistoryReplaced | SessionFinalized | SessionReopened
Event = (
    Change
    | AnalysisAdded
    | Read
    | Retried
    | Refused
    | Exported
    | Imported
    | Migrated
    | Adopted
    | IdsReserved
    | WritesLost
    | TailRecovered
    | LogRepaired
    | TextErased
    | SessionDeleted
)


class Entry(NamedTuple):
    """An event, with who wrote it, when and where. Each is one line of a log."""

    event: Event
    at: str
    tool: str
    seq: int = 0  # the log sets `seq` and `hash` when it stores the line
    hash: str = ""
    client: str | None = None
    ordered_at: str | None = None  # stands for `at` in ordering, if the clock had stepped back
    author: Author | None = None
    session: Header | None = None
    project: ProjectMark | None = None
    work: WorkMark | None = None  # stored whenever it differs from that of the write before
    request: Request | None = None
    warnings: Sequence[str] | None = None
    arguments: Any = None
    session_id: str | None = None  # in the call log: the session that the call was for


def steps_in(event: Event) -> Sequence[Step]:
    return event.steps if isinstance(event, (StepsAdded, HistoryReplaced)) else []
