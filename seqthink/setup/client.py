"""What seqthink needs to know about a coding client."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from seqthink.hooks.events import Json

SERVER_NAME = "seqthink"
HOOK_SECONDS = 30

Settings = dict[str, Any]
ReadFile = Callable[[str], Json]  # gives the settings in one of a client's files


class UnmergeableError(Exception):
    """A settings file cannot take seqthink's entries. The text says why."""


class HookCommand(NamedTuple):
    """Its lines end in `exit 0`, since a client may refuse a tool whose hook cannot start."""

    words: Sequence[str]
    root: str  # of the project that it is for

    def for_sh(self) -> str:
        return f"{shlex.join(self.words)} ; exit 0"

    def for_powershell(self) -> str:
        quoted = (word.replace("'", "''") for word in self.words)
        return "& '" + "' '".join(quoted) + "' ; exit 0"

    def line(self) -> str:
        """On Windows the shell may be bash or PowerShell, and plain words suit both."""
        if sys.platform != "win32":
            return self.for_sh()
        words = [word.replace("\\", "/") for word in self.words]
        is_plain = all(re.fullmatch(r"[\w:./-]+", word) for word in words)
        return f"{' '.join(words)} ; exit 0" if is_plain else self.for_powershell()


class Client(NamedTuple):
    # For `seqthink setup`. A file is in the project, or starts with ~.
    file: str
    key: str = "mcpServers"
    more_keys: Json = MappingProxyType({})  # that the server's entry needs
    project: str | None = None  # for `--project`, if the client may start servers somewhere else
    knows_no_project: bool = False
    other_name: str | None = None
    read_files: Sequence[str] = ()  # the first of these that exists is used in place of `file`
    # For a project's file, the one that takes its place where git would commit a path.
    personal: Mapping[str, str] = MappingProxyType({})
    projects_key: str | None = None  # under which the entry's personal file keeps projects apart
    personal_project: str | None = None  # for `--project`, in that file
    # Switches that earlier versions set in the entry along with the hooks, and their harm.
    outdated_keys: Mapping[str, str] = MappingProxyType({})
    has_one_list: bool = False  # its entry's `command` holds the arguments too
    was_pinned: bool = False  # seqthink 1.0 gave its entry the path of one work tree
    inherits_environment: bool = False  # its servers see the variables of the person's shell
    # Changes to `file` besides the entry, and their undoing. The first may return a note.
    admit: Callable[[Settings, ReadFile], str | None] | None = None
    dismiss: Callable[[Settings], None] | None = None
    obstacles: Callable[[ReadFile], Iterator[str]] | None = None  # to its starting the server

    # For `seqthink setup --hooks`: settings to merge into each file, or the whole of its text.
    hook_files: Callable[[HookCommand], Mapping[str, Json | str]] | None = None
    earlier_files: Sequence[str] = ()  # a digest of each whole text that a release wrote
    settings_files: Sequence[str] = ()  # that bear on hooks; an earlier one overrules a later
    hook_switches: Mapping[str, bool] = MappingProxyType({})  # a setting, and its value for "off"
    last_step: str = ""  # what only the person can do
    after_removal: str = ""  # what to do about the person's own hooks


def is_in_project(file: str) -> bool:
    return not os.path.isabs(os.path.expanduser(file))
