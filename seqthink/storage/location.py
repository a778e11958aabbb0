"""Which folder is the store."""

import os
import re

from seqthink.domain.errors import JournalError, quoted

_VARIABLES = ("SEQTHINK_STORE", "MCP_STORAGE_DIR")
# `${NAME}` anywhere, and `$NAME` or `%NAME%` where a folder's name begins. Elsewhere these signs
# are ordinary, as in \\wsl$\Ubuntu.
PLACEHOLDER = (
    r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}"
    r"|(?<![^/\\])(?:\$([A-Za-z_]\w*)|%([A-Za-z_]\w*)%(?![^/\\]))"
)


def default_root() -> str:
    return os.path.join(os.path.expanduser("~"), ".seqthink")


def store_root(given: str | os.PathLike[str] | None) -> str:
    """The folder that was given, else the one that the environment names, else the default."""
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    if given:
        return _expanded(given, "the store's path")
    for variable in _VARIABLES:
        if path := os.environ.get(variable):
            return _expanded(path, variable)
    return default_root()


def _expanded(path: str, source: str) -> str:
    """Many clients pass a setting on as it was written, without filling in its variables."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1] or found[3] or found[4] or "") or found[2]
        if not value:
            raise JournalError(
                "INVALID_INPUT",
                f"{source} holds {quoted(found[0])}, and no such variable is set. "
                "Set it, or write the folder's full path.",
            )
        return value

    # An earlier version took such a name literally, and the notes that it stored must still open.
    if os.path.isdir(os.path.join(os.path.expanduser(path), "sessions")):
        return path
    return re.sub(PLACEHOLDER, value_of, path) if "$" in path or "%" in path else path
