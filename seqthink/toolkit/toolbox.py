"""Running a tool call: repair its arguments, run it, and audit a refusal."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Event
from seqthink.domain.session import SHARED_SESSION
from seqthink.journal import Journal
from seqthink.journal.calls import Call
from seqthink.journal.logbook import is_short_id
from seqthink.storage.files import storage_error
from seqthink.toolkit.arguments import Arguments, folded
from seqthink.toolkit.parsing import parse_arguments
from seqthink.toolkit.tool import Connection, Context, Settings, Tool

_log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 20


class Reply(NamedTuple):
    """A result, or an error and perhaps its structured form."""

    result: dict[str, Any] | None
    error: JournalError | None
    call: Call
    arguments: Arguments | None = None


class WouldWaitError(Exception):
    """A call that was told not to wait found a lock held. It changed nothing."""


class Toolbox:
    def __init__(
        self, journal: Journal, tools: Iterable[Tool], settings: Settings | None = None
    ) -> None:
        self.journal = journal
        self.tools = {tool.name: tool for tool in tools}
        self.settings = settings or Settings()

    def call(
        self,
        name: str,
        given: Mapping[str, Any],
        connection: Connection,
        client: str | None = None,
        *,
        wait: bool = True,
    ) -> Reply:
        tool = self.tools.get(name)
        call = Call(name if tool else "unknown", client, given)
        call.wait = limits.LOCK_WAIT_SECONDS if wait else 0
        try:
            if tool is None:
                raise JournalError(
                    "INVALID_INPUT",
                    f"there is no tool {quoted(name)}. Use one of: {', '.join(self.tools)}.",
                )
            own = self._without_foreign_session(tool, given)
            arguments = parse_arguments(tool.arguments, own, call.warnings, tool.example)
            result = dict(
                tool.run(Context(self.journal, call, connection, self.settings), arguments)
            )
        except JournalError as error:
            refusal = error
        except OSError as error:
            refusal = storage_error(error)
        except Exception:
            _log.exception("%s failed", call.tool)
            refusal = JournalError(
                "STORAGE_ERROR",
                "seqthink met a fault of its own, so the outcome is unknown. "
                "Read the session before you retry.",
            )
        else:
            if call.warnings:
                result["warnings"] = list(dict.fromkeys(call.warnings))[:_WARNINGS_SHOWN]
            return Reply(result, None, call, arguments)
        self._audit_refusal(call, refusal, connection)
        return Reply(tool.failure(refusal) if tool and tool.failure else None, refusal, call)

    def _audit_refusal(self, call: Call, refusal: JournalError, connection: Connection) -> None:
        if call.would_have_waited(refusal):
            raise WouldWaitError
        event: Event = {
            "type": "refused",
            "error": {"code": refusal.code, "message": refusal.message},
        }
        if call.session_id is None:
            call.session_id = self._intended_session(call, connection)
        try:
            if refusal.code == "STORAGE_BUSY":  # its session's log is out of reach
                self.journal.logbook.calls.append(call, event)
            else:
                self.journal.logbook.audit(call, event)
        except JournalError as error:
            if call.would_have_waited(error):
                raise WouldWaitError from None
        except OSError:
            pass  # the refusal itself already says that the store cannot be used

    def _intended_session(self, call: Call, connection: Connection) -> str | None:
        """The session that a call was meant for, though it was refused before it got there."""
        for key, named in (call.arguments or {}).items():
            if folded(key[:100]) == "sessionid" and named:
                return str(named)  # if it is none of ours, no session's log gets the text
        tool = self.tools.get(call.tool)
        return tool.implied_session(connection) if tool and tool.implied_session else None

    def _without_foreign_session(self, tool: Tool, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Some clients add their own `sessionId` to every call. It names no session of ours."""
        value = given.get("sessionId")
        if not isinstance(value, str) or "session_id" not in tool.arguments.model_fields:
            return given
        if is_short_id(value) or value == SHARED_SESSION or self.journal.store.has_log(value):
            return given
        if "session_id" not in given and tool.arguments.model_fields["session_id"].is_required():
            return given
        return {key: item for key, item in given.items() if key != "sessionId"}
