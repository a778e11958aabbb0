"""The one error type. Its text is `CODE: what is wrong, and what to do`."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from seqthink.domain.redaction import without_secrets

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

_ADVICE: dict[int | None, str] = {
    errno.EMFILE: "Raise the limit on open files (`ulimit -n`), or try again.",
    errno.ENFILE: "Close other programs, and try again.",
    errno.ENOMEM: "Free some memory, and try again.",
    errno.EIO: "Check the disk, and try again.",
    errno.ENOSPC: "Free some space, and try again.",
    errno.EDQUOT: "Free some space, and try again.",
}
_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32  # Windows error codes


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

    @property
    def is_storage_failure(self) -> bool:
        """The machine failed or a lock was held, which says nothing about the data or the call."""
        return self.code in ("STORAGE_BUSY", "STORAGE_ERROR")

    @property
    def is_shortage(self) -> bool:
        """Then no log may be skipped, or "too many open files" would read as "nothing found"."""
        cause = self.__cause__
        is_out_of = getattr(cause, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
        return is_out_of or isinstance(cause, MemoryError)


def quoted(value: object, limit: int = 60) -> str:
    """A caller's value, shortened and escaped so that a message can safely repeat it."""
    # Secrets go before the cut, since half of one is no longer recognised.
    text = without_secrets(repr(value[: limit + 500] if isinstance(value, str) else value))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def unknown_session(session_id: str, lister: str = "list_sessions") -> JournalError:
    return JournalError(
        "UNKNOWN_SESSION",
        f"there is no session {quoted(session_id)}. Find its id with {lister}.",
    )


def bad_reference(problem: str) -> JournalError:
    return JournalError("INVALID_REFERENCE", problem)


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


def no_project() -> JournalError:
    return JournalError(
        "INVALID_INPUT",
        "/ and the home folder are no project. Run this in the project, or give --project.",
    )


def bad_file(problem: str) -> JournalError:
    return JournalError("INVALID_INPUT", problem)


def empty_file() -> JournalError:
    return bad_file("the file is empty. Export it again.")


def storage_error(error: OSError | MemoryError) -> JournalError:
    """A failure of the machine, which says nothing about the data. It leaves the path out."""
    if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
        return JournalError(
            "STORAGE_ERROR", "there is not enough memory. Free some or raise the limit, and retry."
        )
    if is_in_use(error):
        name = re.split(r"[\\/]", str(error.filename2 or error.filename))[-1]
        return JournalError(
            "STORAGE_ERROR",
            f"the file {quoted(name, 100)} is open in another program, or is read-only. "
            "Close it there, and retry.",
        )
    cause = error.strerror or type(error).__name__
    return JournalError("STORAGE_ERROR", f"the store cannot be used ({cause}). {advice_for(error)}")


@contextmanager
def as_storage_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError) as error:
        raise storage_error(error) from error


def advice_for(error: OSError, otherwise: str = "Run `seqthink doctor`, then try again.") -> str:
    return _ADVICE.get(error.errno, otherwise)


def is_machine_fault(error: OSError) -> bool:
    """Whether the machine failed or ran short, so that the file's name and rights are not why."""
    return error.errno in _ADVICE


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, JournalError):
        error = error.__cause__
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_in_use(error: OSError) -> bool:
    """Windows will not remove or replace an open file. A rename then says only "access denied"."""
    code = getattr(error, "winerror", None)
    if code == _ACCESS_DENIED:
        return bool(error.filename2)
    return code == _SHARING_VIOLATION and bool(error.filename)


@contextmanager
def passing_over_bad_logs() -> Iterator[None]:
    """Suppress the error of a missing or damaged log, but not a failure of the machine."""
    try:
        yield
    except JournalError as error:
        if error.code == "STORAGE_ERROR":
            raise
