"""The words that start seqthink."""

import filecmp
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from seqthink.clients.client import SERVER_NAME

BY_NAME = [SERVER_NAME]
# Not found with `shutil.which`: on Windows that looks in the working folder first.
_SCRIPT = "seqthink.exe" if os.name == "nt" else "seqthink"
_ABSOLUTE = re.compile(r"(--[\w-]+=)?(/+[^/]|[A-Za-z]:[/\\]|\\\\)")


def program() -> list[str]:
    """Absolute, because a client started from a desktop may not have the shell's PATH."""
    script = os.path.join(os.path.dirname(sys.executable), _SCRIPT)
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "seqthink"]


def is_on_path() -> bool:
    """Whether the name alone starts this installation, also with no environment activated."""
    for folder in map(Path, os.get_exec_path()):
        is_activated = any((folder.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        if folder.is_absolute() and not is_activated and (folder / _SCRIPT).is_file():
            own = filter(os.path.isfile, (program()[0], sys.argv[0]))
            return any(filecmp.cmp(folder / _SCRIPT, script) for script in own)  # a link or a copy
    return False


def is_plain(launcher: Sequence[str]) -> bool:
    """Whether `setup` could have written it. Any other launcher is the owner's choice."""
    first, *rest = launcher
    name = re.split(r"[/\\]", first)[-1].lower().removesuffix(".exe")
    return rest == ["-m", SERVER_NAME] or (not rest and name in (SERVER_NAME, ""))


def paths_among(words: Sequence[str]) -> list[str]:
    """The words that are true only on one machine."""
    return list(filter(_ABSOLUTE.match, words))
