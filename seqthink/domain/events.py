"""The event vocabulary. One event is one line of a log; docs/log-format.md describes each."""

from typing import Any, Literal, get_args

from typing_extensions import NotRequired, Required, TypedDict

FORMAT = 1

EventType = Literal[
    # These change a session and carry its new version.
    "session_created",
    "steps_added",
    "history_replaced",
    "session_finalized",
    # These are the audit trail.
    "analysis_added",
    "read",
    "retried",
    "refused",
    "exported",
    "imported",
    "tail_recovered",
    "log_repaired",
    "session_deleted",
]
EVENT_TYPES: frozenset[str] = frozenset(get_args(EventType))


class Header(TypedDict):
    """Who the log belongs to. It rides on the first line, so that one call is one line."""

    id: str
    title: str


class ProjectMark(TypedDict):
    """Where a write came from. Stored whenever it differs from the write before."""

    path: str
    branch: NotRequired[str]
    remote: NotRequired[str]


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


class Event(TypedDict, total=False):
    # On every stored line.
    seq: int
    at: str
    type: Required[EventType]
    tool: str
    prev: str
    hash: str
    # On the first line.
    format: int
    session: Header

    client: str
    version: int
    project: ProjectMark
    request: Request
    warnings: list[str]
    steps: list[dict[str, Any]]
    completion: Completion
    analysis: Analysis
    arguments: Any
    error: Failure
    recovery: Recovery
    session_id: str  # in the store-level log, the session that a call named
    step_count: int
