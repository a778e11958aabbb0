"""Starting, finishing and deleting a session."""

from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import Field

from seqthink.domain import limits
from seqthink.domain.events import Completion
from seqthink.domain.typed import NotRequired
from seqthink.read.recall import related_to_title
from seqthink.tools.arguments import Arguments, Count, Id, Mark, StepIds
from seqthink.tools.context import Context
from seqthink.tools.notes.finding import WithRelated, related
from seqthink.tools.toolbox import Result, Tool

Paragraph = Annotated[str, Mark.FREE_TEXT, Field(max_length=10_000)]
Items = Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=50)]


class CreateSession(Arguments):
    synonyms: ClassVar = {"goal": "title", "name": "title"}

    title: Annotated[str, Mark.VERBATIM, Field(max_length=limits.TITLE_CHARS)]
    mode: Literal["freeform"] = "freeform"
    request_id: Id | None = None


class CompletionArguments(Arguments):
    closed: ClassVar = True
    synonyms: ClassVar = {
        "summary": "outcome",
        "conclusion": "outcome",
        "next_steps": "next_actions",
    }

    outcome: Paragraph = ""
    rationale: Paragraph = ""
    evidence_step_ids: StepIds = Field(default_factory=list)
    assumptions: Items = Field(default_factory=list)
    rejected_options: Items = Field(default_factory=list)
    risks: Items = Field(default_factory=list)
    open_questions: Items = Field(default_factory=list)
    next_actions: Items = Field(default_factory=list)

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return {"outcome": text}


class FinalizeSession(Arguments):
    session_id: Id | None = None
    completion: CompletionArguments
    expected_version: Count | None = None
    request_id: Id | None = None


class DeleteSession(Arguments):
    session_id: Id
    expected_version: Count
    request_id: Id | None = None


class SessionState(Result):
    session_id: str
    status: str
    version: int


class SessionBegun(SessionState, WithRelated):
    pass


class Finalized(SessionState):
    shared: NotRequired[str]


class Deleted(Result):
    session_id: str
    deleted_steps: int


def create_session(context: Context, given: CreateSession) -> SessionBegun:
    session_id = context.journal.create_session(
        given.title, request_id=given.request_id, call=context.call
    )
    context.connection.change(lambda caller: caller.creating(session_id))
    begun: SessionBegun = {"session_id": session_id, "status": "active", "version": 0}
    if found := related(context, lambda view, shown: related_to_title(view, given.title, shown)):
        begun["related"] = found
    return begun


def finalize_session(context: Context, given: FinalizeSession) -> Finalized:
    completion = cast(Completion, given.completion.model_dump(exclude_defaults=True))
    receipt = context.journal.writer.finalize(
        context.call, given.session_id, completion, given.expected_version, given.request_id
    )
    context.leave(receipt.session_id)
    ended: Finalized = {
        "session_id": receipt.session_id,
        "status": "finalized",
        "version": receipt.version,
    }
    if path := context.share_written(receipt.session_id, has_ended=True):
        ended["shared"] = path
    return ended


def delete_session(context: Context, given: DeleteSession) -> Deleted:
    count = context.journal.delete_session(
        given.session_id,
        expected_version=given.expected_version,
        request_id=given.request_id,
        call=context.call,
    )
    context.leave(given.session_id)
    return {"session_id": given.session_id, "deleted_steps": count}


CREATE_SESSION = Tool(
    "create_session",
    "Start a session for a new task. The title is its goal. Pass its session_id to later calls.",
    CreateSession,
    SessionBegun,
    create_session,
    example='{"title": "Why do large uploads fail?"}',
)
FINALIZE_SESSION = Tool(
    "finalize_session",
    "Record the outcome and close the session.",
    FinalizeSession,
    Finalized,
    finalize_session,
    example='{"session_id": "…", "completion": {"outcome": "Fixed."}}',
)
DELETE_SESSION = Tool(
    "delete_session",
    "Delete a session for good. Exports and backups remain.",
    DeleteSession,
    Deleted,
    delete_session,
    effect="destroys",
    example='{"session_id": "…", "expected_version": 3}',
)
