"""What `setup` would write. Every file's content is worked out before any is changed."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from seqthink.clients import NAMES, client_named
from seqthink.clients.client import SERVER_NAME, HookCommand, Json, Settings, UnmergeableError
from seqthink.clients.settings import entries, fragments
from seqthink.clients.settings.files import SettingsFile, content_of
from seqthink.workspace.project import find_project


def program() -> list[str]:
    """Absolute, because a client started from a desktop does not have the shell's PATH."""
    # Not `shutil.which`: on Windows it looks in the working folder first.
    name = "seqthink.exe" if os.name == "nt" else "seqthink"
    script = os.path.join(os.path.dirname(sys.executable), name)
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "seqthink"]


class Plan:
    """One client's files in one project. With `blank`, they are taken to be empty."""

    def __init__(self, name: str, root: str, *, blank: bool = False) -> None:
        self.client = client = client_named(name)
        self.notes: list[str] = []  # for the person
        self._name, self._root, self._blank = name, root, blank
        self._file = next((f for f in client.read_files if self.path(f).exists()), client.file)
        self._merged: dict[Path, SettingsFile] = {}
        self._whole: dict[Path, bytes] = {}

    def path(self, file: str | None = None) -> Path:
        """By default, of the file that holds the server's entry."""
        return Path(self._root, os.path.expanduser(file or self._file))

    def contents(self) -> dict[Path, bytes]:
        """Of the files that would change. An empty one is to be removed."""
        contents = {path: file.content() for path, file in self._merged.items()} | self._whole
        return {path: new for path, new in contents.items() if new != self._content(path)}

    def entry(self) -> Json | None:
        with self._editing(self._file) as settings:
            return entries.entry_in(self.client, settings)

    def add_server(self, flags: dict[str, str]) -> None:
        client, earlier = self.client, self.entry() or {}
        flags = flags | self._from_environment(earlier, flags)
        if client.project:
            flags.setdefault("--project", client.project)
        if client.knows_no_project and "--project" not in flags:
            self.notes.append(
                "This client names no project, so its sessions have none. --project DIR pins one."
            )
        is_outdated = client.was_pinned and _pins_a_work_tree(earlier, self._root)
        command = [*program(), *(word for flag in flags.items() for word in flag)]
        with self._editing(self._file) as settings:
            entries.put_entry(client, settings, command, ["--project"] if is_outdated else [])
            if client.admit and (note := client.admit(settings, self._read)):
                self.notes.append(note)

    def add_hooks(self) -> None:
        """They get the entry's store and project, or they would brief on other sessions."""
        with self._editing(self._file) as settings:
            ours = {self.client.key: {SERVER_NAME: dict(self.client.keys_with_hooks)}}
            fragments.add(settings, ours)
        for file, wanted in self._hook_files().items():
            if isinstance(wanted, str):
                self._whole[self.path(file)] = wanted.encode()
                continue
            with self._editing(file) as settings:
                fragments.add(settings, wanted)

    def hooks_fit(self) -> bool | None:
        """Whether its hooks run what its entry runs, on the same store. None if it has none."""
        for file, wanted in self._hook_files().items():  # the first is the one that runs them
            if isinstance(wanted, str):
                found = self._content(self.path(file)).replace(b"\r\n", b"\n")
                return found == wanted.encode() if found else None
            commands = fragments.hook_commands(self._read(file))
            return commands == fragments.hook_commands(wanted) if commands else None
        return None

    def remove(self) -> None:
        for file, wanted in self._hook_files().items():
            if isinstance(wanted, str):
                self._whole[self.path(file)] = b""
                continue
            with self._editing(file) as settings:
                fragments.remove(settings, wanted)
        for name in NAMES:  # Claude Code and Copilot CLI read one entry
            other = Plan(name, self._root)
            if name != self._name and other.path() == self.path() and other.hooks_fit() is not None:
                self.notes.append(f"The entry in {self.path()} stays, since {name} uses it too.")
                return
        with self._editing(self._file) as settings:
            if (entry := entries.entry_in(self.client, settings)) is not None:
                entry.clear()
                fragments.remove(settings, {self.client.key: {SERVER_NAME: {}}})
            if self.client.dismiss:
                self.client.dismiss(settings)

    def obstacles(self) -> list[str]:
        """The person's own settings that keep the client from starting the server."""
        found = list(self.client.obstacles(self._read)) if self.client.obstacles else []
        for key, off in (("enabled", False), ("disabled", True)):
            if (self.entry() or {}).get(key) is off:
                found.append(f"the {SERVER_NAME} entry is switched off. Remove its `{key}` key.")
        return found

    def _hook_files(self) -> Mapping[str, Json | str]:
        if not self.client.hook_files:
            return {}
        entry = self.entry() or {}
        words = [*entries.split_command(entry)[0], "hook", self._name]
        if store := entries.store_of(entry):
            words += ["--store", store]
        if project := entries.flag_value(entry, "--project"):
            words += ["--project", project]
        if ["--no-shared"] in entries.flags_in(entry):
            words.append("--no-shared")
        return self.client.hook_files(HookCommand(words, self._root))

    def _from_environment(self, earlier: Json, given: dict[str, str]) -> dict[str, str]:
        """The flags that stand in for this shell's variables, which the server would not see."""
        found = {}
        for flag, names in entries.VARIABLES.items():
            is_set = flag in given or entries.flag_value(earlier, flag)
            name = next(filter(os.environ.get, names), None)
            if not name or self.client.inherits_environment:
                continue
            if not (is_set or entries.variable_for(flag, earlier)):
                value = os.environ[name]
                if flag == "--store":
                    value = os.path.abspath(os.path.expanduser(os.path.expandvars(value)))
                found[flag] = value
                self.notes.append(
                    f"This client may not pass on ${name}, so it gets {flag} {value}."
                )
        return found

    @contextmanager
    def _editing(self, file: str) -> Iterator[Settings]:
        path = self.path(file)
        if path not in self._merged:
            self._merged[path] = SettingsFile(path, self._content(path))
        try:
            yield self._merged[path].settings
        except UnmergeableError as reason:
            raise UnmergeableError(f"in {path}, {reason}") from None

    def _read(self, file: str) -> Json:
        """A file that is only looked at counts as empty if it cannot be read."""
        try:
            with self._editing(file) as settings:
                return settings
        except (UnmergeableError, OSError):
            return {}

    def _content(self, path: Path) -> bytes:
        return b"" if self._blank else content_of(path)


def _pins_a_work_tree(entry: Json, root: str) -> bool:
    """Whether its `--project` is a work tree of this repository, or a folder that is gone."""
    pinned = entries.flag_value(entry, "--project")
    if not pinned or not os.path.isabs(pinned):
        return False
    theirs, ours = find_project(pinned), find_project(root)
    if not os.path.isdir(pinned):
        return True
    if not (theirs and ours and theirs.root == theirs.folder):
        return False
    return theirs.path == ours.path or bool(ours.remote and theirs.remote == ours.remote)
