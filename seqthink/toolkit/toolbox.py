"""Running a tool call: parse its arguments, run it once, and see that it leaves a line in a log."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from seqthink.domain import routing, targets
from seqthink.domain.callers import CallerId
from seqthink.domain.errors import JournalError, quoted, storage_error
from seqthink.domain.events import Refused
from seqthink.domain.ids import is_short_id
from seqthink.domain.session import LEGACY_SESSION
from seqthink.journal import Journal
from seqthink.toolkit.arguments import Arguments, folded
from seqthink.toolkit.context import Connection, Context, SendEarly, Settings
from seqthink.toolkit.parsing import parse_arguments
from seqthink.toolkit.tool import Tool

_log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 20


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
        send_early: SendEarly | None = None,
    ) -> Reply:
        """If `send_early` takes the result, the reply that is returned must be dropped."""
        connection = connection.of(self._identify(name, given, meta or {}))
        tool = self.tools.get(name)
        logged_name = name if tool else "unknown"
        context = Context(
            self.journal, connection, self.settings, logged_name, client, given, send_early
        )
        try:
            if tool is None:
                raise JournalError(
                    "INVALID_INPUT",
                    f"there is no tool {quoted(name)}. Use one of: {', '.join(self.tools)}.",
                )
            own = self._without_foreign_session(tool, given) if "sessionId" in given else given
            arguments = parse_arguments(tool.arguments, own, context.warnings, tool.example)
            result = dict(tool.run(context, arguments))
            if not context.is_logged:
                self.journal.writer.log_read(context.call, None)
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
                result["warnings"] = list(map(self.journal.lookup.with_titles, warnings))
            if news := context.news():
                result["warnings"] = [*news, *result.get("warnings", ())]
            return Reply(result, None, context, arguments)
        if context.is_answered:  # its steps are on the disk, and the next call replays them
            _log.warning("%s failed after its reply: %s", logged_name, refusal)
        else:
            self._log_refusal(context, tool, refusal)
        return Reply(tool.failure(refusal) if tool and tool.failure else None, refusal, context)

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
            self.journal.writer.log_call(context.call, session_id, event)

    def _without_foreign_session(self, tool: Tool, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Some clients add their own `sessionId` to every call. It names no session of ours."""
        value = given["sessionId"]
        if not isinstance(value, str) or "session_id" not in tool.arguments.model_fields:
            return given
        if is_short_id(value) or value == LEGACY_SESSION or self.journal.sessions.has_log(value):
            return given
        if "session_id" not in given and tool.arguments.model_fields["session_id"].is_required():
            return given
        return {key: item for key, item in given.items() if key != "sessionId"}
