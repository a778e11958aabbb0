"""`resume`, which every toolset offers."""

from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.toolkit.arguments import Arguments, Id, Mark
from seqthink.toolkit.context import Context
from seqthink.toolkit.tool import Result, Tool
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS, pinned_in
from seqthink.views.text import one_line


class Resume(Arguments):
    session_id: Id | None = None
    query: Annotated[str | None, Mark.FREE_TEXT, Field(max_length=500)] = None
    max_chars: Annotated[int, Field(ge=MIN_CHARS, le=1_000_000)] = DEFAULT_CHARS


class OtherSession(TypedDict):
    session_id: str
    title: str


class Resumed(Result):
    session_id: str | None
    version: int | None
    brief: str
    other_sessions: NotRequired[list[OtherSession]]


def resume(context: Context, given: Resume) -> Resumed:
    context.warn_of_shared_files()
    brief = context.journal.resume(
        given.session_id, query=given.query, max_chars=given.max_chars, call=context.call
    )
    if brief is None:
        text = context.journal.resumer.without_a_session(given.query, given.max_chars)
        _note_pinned(context, text)
        return {"session_id": None, "version": None, "brief": text}
    _note_pinned(context, brief.text)
    if place := brief.place:
        context.connection.change(lambda caller: caller.using(place, borrowed=brief.borrowed))
    result: Resumed = {
        "session_id": brief.session_id,
        "version": brief.version,
        "brief": brief.text,
    }
    if brief.other_sessions:
        result["other_sessions"] = [
            {"session_id": other.id, "title": one_line(other.title, 80)}
            for other in brief.other_sessions
        ]
    return result


def _note_pinned(context: Context, text: str) -> None:
    """So that `related` does not repeat them."""
    context.connection.change(lambda caller: caller.told_of(pinned_in(text)))


RESUME = Tool(
    "resume",
    "Call when you start or have lost context. Briefs you on your session, or this git branch's "
    "latest (or the one that query finds): decisions, open work, dead ends.",
    Resume,
    Resumed,
    resume,
    effect="reads",
    quick=True,
    always_loaded=True,
)
