"""What a tool is, and running a call so that it leaves one line in a log."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from typing_extensions import NotRequired, TypedDict

from seqthink.api import Journal
from seqthink.domain import routing, targets
from seqthink.domain.callers import CallerId
from seqthink.domain.errors import JournalError, quoted, storage_error
from seqthink.domain.events import Refused
from seqthink.domain.references import LEGACY_SESSION, is_short_id
from seqthink.domain.targets import Target
from seqthink.tools.arguments import Arguments, folded
from seqthink.tools.context import Connection, Context, Settings
from seqthink.tools.parsing import parse_arguments

Effect = Literal["reads", "adds", "destroys"]

_log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 20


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
    independent: bool = False  # it changes no session and no caller, so later calls may pass it
    may_call_models: bool = False  # if the server was started with a language model
    example: str = ""  # a valid call, shown when a required argument is missing
    advertised: type[Arguments] | None = None  # a shorter schema than what it accepts
    default_target: Target | None = None  # whose log gets a refusal, if no session was named
    failure: Callable[[JournalError], dict[str, Any]] | None = None  # a refusal's structured form
    always_loaded: bool = False  # Claude Code offers the other tools only after a search


class Reply(NamedTuple):
    """A result, or an error and perhaps its structured form."""

    result: dict[str, Any] | None
    error: JournalError | None
    context: Context
    arguments: Arguments | None = None


class Toolbox:
    def __init__(
        self,
        journal: Journal,
        tools: Iterable[Tool],
        settings: Settings | None = None,
        identify: Callable[..., CallerId | None] = lambda tool, arguments, meta: None,
    ) -> None:
        """`identify` tells who is calling, from a call's tool, arguments and `_meta`."""
        self._identify = identify
        self.journal = journal
        self.tools = {tool.name: tool for tool in tools}
        self.settings = settings or Settings()

    def call(
        self,
        name: str,
        given: Mapping[str, Any],
        connection: Connection,
        client: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Reply:
        identity = self._identify(name, given, meta or {})
        connection, journal = connection.of(identity), self.journal
        if identity and journal.reader.check_sources:  # over HTTP, its folders are not ours
            journal = journal.following(identity.folder)
        tool = self.tools.get(name)
        logged_name = name if tool else "unknown"
        context = Context(journal, connection, self.settings, logged_name, client, given)
        try:
            if tool is None:
                raise JournalError(
                    "INVALID_INPUT",
                    f"there is no tool {quoted(name)}. Use one of: {', '.join(self.tools)}.",
                )
            own = self._without_foreign_session(tool, given) if "sessionId" in given else given
            arguments = parse_arguments(tool.arguments, own, context.warnings, tool.example)
            if getattr(arguments, "session_id", None) == LEGACY_SESSION:
                own_id = context.id_of(LEGACY_SESSION)
                arguments = arguments.model_copy(update={"session_id": own_id})
            result = dict(tool.run(context, arguments))
            if not context.is_logged:
                journal.writer.log_read(context.call, None)
        except JournalError as error:
            refusal = error
        except (OSError, MemoryError) as error:
            refusal = storage_error(error)
        except Exception:
            _log.exception("%s failed", logged_name)
            refusal = JournalError(
                "STORAGE_ERROR",
                "seqthink met a fault of its own, so the outcome is unknown. "
                "Read the session before you retry.",
            )
        else:
            if context.warnings:
                warnings = list(dict.fromkeys(context.warnings))[:_WARNINGS_SHOWN]
                result["warnings"] = list(map(self._with_titles, warnings))
            if news := context.news():
                result["warnings"] = [*news, *result.get("warnings", ())]
            return Reply(result, None, context, arguments)
        self._log_refusal(context, tool, refusal)
        return Reply(tool.failure(refusal) if tool and tool.failure else None, refusal, context)

    def _with_titles(self, warning: str) -> str:
        """The call has succeeded, so it does without the titles if they cannot be read."""
        with suppress(JournalError):
            if warning.startswith(routing.NO_ID):
                return self.journal.reader.view().with_titles(warning)
        return warning

    def _log_refusal(self, context: Context, tool: Tool | None, refusal: JournalError) -> None:
        sent = (v for key, v in context.arguments.items() if folded(key[:100]) == "sessionid")
        named = next(map(str, filter(None, sent)), None)
        default = tool.default_target if tool else None
        target = targets.Named(named) if named else default
        likely = routing.likely_session(target, context.connection.caller)
        session_id = refusal.session_id or context.session_id or likely
        if refusal.code == "STORAGE_BUSY":  # the session's own log cannot be reached
            session_id = None
        event = Refused({"code": refusal.code, "message": refusal.message})
        with suppress(JournalError, OSError, MemoryError):  # the caller hears of a failure anyway
            context.journal.writer.log_call(
                context.call, session_id and context.id_of(session_id), event
            )

    def _without_foreign_session(self, tool: Tool, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Some clients add their own `sessionId` to every call. It names no session of ours."""
        value = given["sessionId"]
        if not isinstance(value, str) or "session_id" not in tool.arguments.model_fields:
            return given
        if is_short_id(value) or value == LEGACY_SESSION or self.journal.reader.view().has(value):
            return given
        if "session_id" not in given and tool.arguments.model_fields["session_id"].is_required():
            return given
        return {key: item for key, item in given.items() if key != "sessionId"}
