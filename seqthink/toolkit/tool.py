"""What a tool is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.errors import JournalError
from seqthink.domain.targets import Target
from seqthink.toolkit.arguments import Arguments
from seqthink.toolkit.context import Context

Effect = Literal["reads", "adds", "destroys"]


class Result(TypedDict):
    """The base of every result. Warnings are added after the tool has run."""

    warnings: NotRequired[list[str]]


@dataclass(frozen=True)
class Tool:
    """`run` takes a context and an instance of `arguments`, and returns a `result` dict."""

    name: str
    description: str
    arguments: type[Arguments]
    result: type
    run: Callable[[Context, Any], Mapping[str, Any]]
    effect: Effect = "adds"
    quick: bool = False  # on stdio it takes the short path, which skips the SDK's dispatch
    independent: bool = False  # it changes no session and no caller, so later calls may pass it
    may_call_models: bool = False  # if the server was started with a language model
    example: str = ""  # a valid call, shown when a required argument is missing
    advertised: type[Arguments] | None = None  # a shorter schema than what it accepts
    default_target: Target | None = None  # whose log gets a refusal, if no session was named
    failure: Callable[[JournalError], dict[str, Any]] | None = None  # a refusal's structured form
    always_loaded: bool = False  # Claude Code offers the other tools only after a search
