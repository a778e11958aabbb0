"""`recall`, and `related`: the same, given unasked in the result of a write."""

from collections.abc import Callable, Collection
from typing import Annotated, ClassVar

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.toolkit.arguments import Arguments, Mark
from seqthink.toolkit.context import Context
from seqthink.toolkit.tool import Result, Tool
from seqthink.views.brief import MIN_CHARS
from seqthink.views.recall import RECALLED_CHARS, Recalled
from seqthink.workspace.sources import parse_source


class Recall(Arguments):
    synonyms: ClassVar = dict.fromkeys(("path", "file", "files"), "paths")

    paths: list[Annotated[str, Field(max_length=2000)]] = Field(default_factory=list, max_length=50)
    query: Annotated[str | None, Mark.FREE_TEXT, Field(max_length=500)] = None
    max_chars: Annotated[int, Field(ge=MIN_CHARS, le=1_000_000)] = RECALLED_CHARS


class Related(TypedDict):
    text: str
    step_ids: list[str]


class Known(Related, Result):
    pass


class WithRelated(Result):
    related: NotRequired[Related]


def recall(context: Context, given: Recall) -> Known:
    context.warn_of_shared_files()
    text, step_ids = context.journal.recall(given.paths, given.query, max_chars=given.max_chars)
    context.connection.change(lambda caller: caller.told_of(step_ids))
    caller = context.connection.caller
    if step_ids and caller.exact:  # else it may be a sub-agent, whose parent saw nothing
        context.journal.hook_states.recalled(caller.id, step_ids)
    return {"text": text or _nothing_about(context, given.paths), "step_ids": step_ids}


def _nothing_about(context: Context, paths: list[str]) -> str:
    files = [source["uri"] for source in map(parse_source, paths) if "locator" in source]
    if files and context.journal.recall(files, max_chars=MIN_CHARS).step_ids:
        return "Nothing is recorded about these lines. Others have notes: recall the whole file."
    return "Nothing is recorded about this."


def related(context: Context, find: Callable[[Collection[str]], Recalled]) -> Related | None:
    """`find` is given the steps that this caller was already shown."""
    text, step_ids = find(set(context.connection.caller.shown))
    if not step_ids:
        return None
    context.connection.change(lambda caller: caller.told_of(step_ids))
    return {"text": text, "step_ids": step_ids}


RECALL = Tool(
    "recall",
    "Before you change code or choose an approach: the constraints, decisions and dead ends that "
    "all of this project's sessions recorded about paths (file, folder or FILE:LINE) or a query.",
    Recall,
    Known,
    recall,
    effect="reads",
    independent=True,
    example='{"paths": ["src/cache.py"]}',
)
