"""The one error type. Its text is `CODE: what is wrong, and what to do`."""

from typing import Literal

Code = Literal[
    "INVALID_INPUT",
    "UNKNOWN_SESSION",
    "INVALID_REFERENCE",
    "CONFLICT",
    "SESSION_FINALIZED",
    "IDEMPOTENCY_CONFLICT",
    "STORAGE_BUSY",
    "STORAGE_ERROR",
    "PATH_OUTSIDE_EXPORTS",
    "NOT_FOUND",
    "RESPONSE_LIMIT",
    "SESSION_CORRUPT",
    "UNSUPPORTED_SCHEMA",
]


class JournalError(Exception):
    """A refusal or failure with a stable `code`. It never holds a path of the store."""

    def __init__(
        self,
        code: Code,
        message: str,
        *,
        current_version: int | None = None,
        line: int | None = None,
    ) -> None:
        if current_version is not None:
            message = f"{message} current_version={current_version}"
        super().__init__(f"{code}: {message}")
        self.code: str = code
        self.message = message
        self.current_version = current_version
        self.line = line
        self.session_id: str | None = None  # the session that the refused call had reached


def quoted(value: object, limit: int = 60) -> str:
    """A caller's value, shortened and escaped so that a message can safely repeat it."""
    text = repr(value[: limit + 1] if isinstance(value, str) else value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def unknown_session(session_id: str, lister: str = "list_sessions") -> JournalError:
    return JournalError(
        "UNKNOWN_SESSION",
        f"there is no session {quoted(session_id)}. Find its id with {lister}.",
    )


def damaged_line(line: int, cause: str) -> JournalError:
    return JournalError(
        "SESSION_CORRUPT",
        f"line {line} of the log {cause}. `seqthink repair` keeps every intact line.",
        line=line,
    )


def newer_format(line: int, found: str) -> JournalError:
    return JournalError(
        "UNSUPPORTED_SCHEMA",
        f"line {line} of the log has {found}, which this version does not know. Upgrade seqthink.",
        line=line,
    )


def unstorable(cause: Exception) -> JournalError:
    return JournalError("INVALID_INPUT", f"a value cannot be stored as JSON ({cause}). Change it.")


def bad_file(problem: str) -> JournalError:
    return JournalError("INVALID_INPUT", problem)


def empty_file() -> JournalError:
    return bad_file("the file is empty. Export it again.")


def storage_error(error: OSError) -> JournalError:
    """The cause in the system's words, without the path."""
    cause = error.strerror or type(error).__name__
    return JournalError(
        "STORAGE_ERROR",
        f"the store cannot be used ({cause}). Run `seqthink doctor`, then try again.",
    )
