"""What the clients' hooks share: reading the event, and what a model is told unasked."""

import sys
import threading
from contextlib import suppress
from typing import Any

import orjson

from seqthink.domain.callers import Caller
from seqthink.journal import Call, Journal
from seqthink.views.text import one_line

# These only read or add, so a hook allows them without asking. An export stays in the store.
UNASKED_TOOLS = frozenset(
    {
        *("resume", "recall", "list_sessions", "read_session", "search_steps", "generate_summary"),
        *("create_session", "add_step", "add_steps", "finalize_session", "export_session"),
        *("process_thought", "sequentialthinking", "thinkseq"),
    }
)
ASKED_TOOLS = ("delete_session", "import_session", "clear_history")

_INPUT_SECONDS = 2
_NAMED_SESSIONS = 3
# These state facts and give no orders, which a model would take for an injection.
_BRIEF = (
    "This project has an open seqthink session, recorded by an agent in earlier work. "
    "Steps added with session_id {id} continue it. Its brief:\n\n{text}"
)
_ELSEWHERE = "This git branch has no open seqthink session. Other work trees have: {named}."


def read_event() -> dict[str, Any]:
    """The JSON object on stdin, or an empty one. A client may leave stdin open after it."""
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    # The unbuffered stream, since Python cannot exit while a thread waits in the buffered one.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    event: dict[str, Any] = {}

    def read() -> None:
        received = b""
        with suppress(OSError):
            while piece := stream.read(1 << 20):
                received += piece
                with suppress(orjson.JSONDecodeError):
                    parsed = orjson.loads(received.decode("utf-8-sig", errors="replace"))
                    event.update(parsed if isinstance(parsed, dict) else {})
                    return

    reader = threading.Thread(target=read, daemon=True)  # Windows cannot poll a pipe
    reader.start()
    reader.join(_INPUT_SECONDS)
    return event


def opening(journal: Journal, caller_id: str | None, session_id: str | None, chars: int) -> str:
    """What a conversation is told when it starts, or after a compaction. Often nothing."""
    call = Call("hook", arguments={}, caller=Caller(caller_id, alone=False))
    if brief := journal.resumer.resume(call, session_id, None, chars, unasked=True):
        return _BRIEF.format(id=brief.session_id, text=brief.text)
    named = [
        f'{session.id} "{one_line(session.title, 80)}" (on {one_line(session.branch or "", 60)})'
        for session in journal.sessions.resumable(_NAMED_SESSIONS, completed=False)
    ]
    return _ELSEWHERE.format(named=", ".join(named)) if named else ""
