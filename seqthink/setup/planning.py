"""What `setup` would write. Every file's content is worked out before any is changed."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from hashlib import sha256
from pathlib import Path

from seqthink.hooks.events import Json, object_at
from seqthink.repo.project import find_project
from seqthink.setup import entries, fragments, handlers
from seqthink.setup.client import SERVER_NAME, HookCommand, UnmergeableError, is_in_project
from seqthink.setup.clients import NAMES, client_named
from seqthink.setup.drafts import Drafts
from seqthink.setup.places import Places

_OTHER_WAYS = (
    "To do without paths, put seqthink on the PATH (`uv tool install`), and name a store "
    "with SEQTHINK_STORE. Or have git ignore that file"
)
_SHARE_YOURSELF = f"Leave out {entries.AUTO_SHARE}, and run `seqthink share` before you commit"


class Plan:
    """One client's files in one project. With `blank`, it writes as if they were empty.

    What names a path of this machine goes only into a file that git would not commit.
    """

    def __init__(self, name: str, root: str, *, blank: bool = False) -> None:
        self.client = client = client_named(name)
        self.files = Drafts(root, blank=blank)
        self.notes: list[str] = []  # for the person
        self._name, self._root = name, root
        self._places = Places(client, root, self.files)

    def path(self) -> Path:
        """Of the file that holds the server's entry."""
        return self.files.path(self._places.entry_file())

    def entry(self) -> Json | None:
        self.files.check(file := self._places.entry_file())
        return self._places.entry_in(file)

    def add_server(self, flags: dict[str, str]) -> None:
        client, source, earlier = self.client, self._places.entry_file(), self.entry()
        flags = flags | self._from_environment(earlier or {}, flags)
        if earlier is None and not os.environ.get("SEQTHINK_TOOLS"):
            flags = {"--tools": "notes"} | flags
        if client.knows_no_project and "--project" not in flags:
            self.notes.append(
                "This client names no project, so its sessions have none. --project DIR pins one."
            )
        entry = self._new_entry(source, earlier or {}, flags)
        words, own = entries.personal_words(entry), self._places.personal(source)
        # A pull overwrites an ignored file, which would switch the flag off without a word.
        prefers_own = (
            entries.AUTO_SHARE in words and own and not self._places.is_for_all_projects(own)
        )
        target = self._file_for(own if own and prefers_own else source, words)
        if target != source:
            entry = self._new_entry(target, earlier or {}, flags)
            self._move_entry(source, target, entry, words[0])
        for key, why in client.outdated_keys.items():
            if entry.get(key) is True and self.hooks_fit() is not None:
                del entry[key]
                self.notes.append(f"The entry's `{key}` was taken out: {why}.")
        *parents, last = self._places.keys(target)
        with self.files.editing(target) as settings:
            fragments.add(settings, fragments.nested([*parents, last], {}))
            reduce(dict.__getitem__, parents, settings)[last] = entry
        if client.admit:
            with self.files.editing(self._places.usual) as settings:
                if note := client.admit(settings, self.files.read):
                    self.notes.append(note)
        if self._places.is_for_all_projects(target):
            self.notes.append(f"{self.files.path(target)} applies to all your projects.")

    def add_hooks(self) -> None:
        """They get the entry's store and project, or they would brief on other sessions."""
        for number, (usual, form) in enumerate(self._hook_files().items()):
            source = self._hook_file(usual)
            if not isinstance(form, str):
                self.files.check(source)  # a broken file may hold hooks that would then run twice
            # Only the first file runs the command.
            paths = [] if number else entries.paths_among(self._hook_words(source))
            target = self._file_for(source, paths)
            if target != source and (found := self._hooks_in(source, usual)):
                self._check_movable(source, _has_paths(found), paths[0])
                self._remove_hooks(source, usual)
            wanted = self._hook_files(target)[usual]
            if not isinstance(wanted, str):
                with self.files.editing(target) as settings:
                    handlers.add(settings, wanted)
            elif not self._is_edited(target, usual):
                self.files.replace(target, wanted)

    def hooks_fit(self) -> bool | None:
        """Whether its hooks are today's, and run what its entry runs. None if it has none."""
        for usual in self._hook_files():  # the first is the one that runs them
            file = self._hook_file(usual)
            if not (found := self._hooks_in(file, usual)):
                return None
            wanted = self._hook_files(file)[usual]
            lines = {wanted} if isinstance(wanted, str) else handlers.ours_in(wanted, wanted)
            if not isinstance(wanted, str) and handlers.lacks_any(self.files.read(file), wanted):
                return False
            return found == lines and not (_has_paths(found) and self.files.is_committable(file))
        return None

    def remove(self) -> None:
        self._remove(with_entry=not self._is_entry_shared(self._places.entry_file()))

    def obstacles(self) -> list[str]:
        """The person's own settings that keep the client from starting the server."""
        found = list(self.client.obstacles(self.files.read)) if self.client.obstacles else []
        entry = self.entry() or {}
        for key, off in (("enabled", False), ("disabled", True)):
            if entry.get(key) is off:
                found.append(f"the {SERVER_NAME} entry is switched off. Remove its `{key}` key.")
        return found

    def hook_obstacles(self) -> Iterator[str]:
        """The settings that keep the client from running its hooks. The nearest file decides."""
        for setting, off in self.client.hook_switches.items():
            *tables, key = setting.split(".")
            for file in self.client.settings_files:
                table = reduce(object_at, tables, self.files.read(file))
                if table.get(key) is off:
                    place = self.files.path(file)
                    yield f"{setting} in {place} switches the hooks off. Take it out there."
                if key in table:
                    break

    def cautions(self) -> Iterator[str]:
        """What is wrong with the files as they stand, though the server may start."""
        entry = self._places.entry_in(file := self._places.entry_file()) or {}
        if (paths := entries.personal_words(entry)) and self.files.is_committable(file):
            setup = f"`seqthink setup {self._name} --write`"
            yield f"git would commit {paths[0]} with {self.path()}. {setup} keeps it out."
        for key, why in self.client.outdated_keys.items():
            if entry.get(key) is True:
                yield f"The entry has `{key}`: {why}. Take it out of {self.path()}."
        for usual, wanted in self._hook_files().items():
            file = self._hook_file(usual)
            if self._is_edited(file, usual):
                fix = "Delete it to have a new one."
                yield f"{self.files.path(file)} was edited, so `setup` leaves it alone. {fix}"
            if not isinstance(wanted, str):
                for each in dict.fromkeys([usual, file, *self.client.settings_files]):
                    for caution in handlers.cautions(self.files.read(each), wanted):
                        yield f"In {self.files.path(each)}, the hook {caution}"

    def _file_for(self, source: str, paths: list[str]) -> str:
        """Where something that names these paths can go, without git ever committing them."""
        for file in filter(None, (source, self._places.personal(source))):
            if not (paths and self.files.is_committable(file)):
                return file
            is_personal = ".local." in os.path.basename(file)
            if (is_personal or self._holds_only_ours(file)) and self.files.exclude(file):
                self.notes.append(
                    f"{self.files.path(file)} is for this machine alone, so it belongs in "
                    ".git/info/exclude. --write lists it there."
                    if self.files.is_blank
                    else f"{self.files.path(file)} is for this machine alone, so git now "
                    "ignores it in this clone (.git/info/exclude)."
                )
                return file
        reason = f"git would commit {paths[0]} with {self.files.path(source)}. {_advice(paths[0])}"
        if not self.files.is_blank:
            raise UnmergeableError(reason)
        self.notes.append(f"{reason}.")
        return source

    def _holds_only_ours(self, file: str) -> bool:
        trial, path = Plan(self._name, self._root), self.files.path(file)
        with suppress(UnmergeableError):
            trial._remove(with_entry=True)
            return not (path.exists() and trial.files.contents().get(path, path.read_bytes()))
        return False

    def _check_movable(self, file: str, has_paths: bool, word: str) -> None:
        """What is committed and names no path is the team's."""
        if not has_paths and self.files.has_committed(file, SERVER_NAME):
            raise UnmergeableError(
                f"{self.files.path(file)} sets seqthink up for everyone, and cannot hold "
                f"{word}. {_advice(word)}"
            )

    def _new_entry(self, file: str, earlier: Json, flags: dict[str, str]) -> dict[str, object]:
        client, launcher = self.client, entries.split_command(earlier)[0]
        is_shared = self.files.is_committable(file)
        if launcher == entries.BY_NAME and self.files.has_committed(file, SERVER_NAME):
            if not shutil.which(SERVER_NAME):
                self.notes.append("The entry needs seqthink on the PATH (`uv tool install`).")
        elif entries.is_plain(launcher):
            by_name = (is_shared or is_in_project(file)) and entries.is_on_path()
            launcher = entries.BY_NAME if by_name else entries.program()
        else:
            self.notes.append(
                f"The entry keeps `{' '.join(launcher)}`. To replace it, run --remove first."
            )
        # A client that is set up for each project finds it without a pin.
        needs_no_pin = is_in_project(self._places.usual) and (
            is_shared or file != self._places.usual
        )
        changes: dict[str, str | None] = dict(flags)
        is_stale = (needs_no_pin or client.was_pinned) and _pins_a_work_tree(earlier, self._root)
        if ("--project" in flags and needs_no_pin) or ("--project" not in flags and is_stale):
            changes["--project"] = None
        project = client.project or (
            client.personal_project if file != self._places.usual else None
        )
        if project and not changes.get("--project", entries.flag_value(earlier, "--project")):
            changes["--project"] = project
        with self.files.editing(file):  # names the file in an error
            return entries.updated(client, earlier, launcher, changes)

    def _move_entry(self, source: str, target: str, entry: Json, word: str) -> None:
        """`word` is what keeps it out of `source`."""
        if (earlier := self._places.entry_in(source)) is None:
            return
        is_personal = bool(entries.personal_words(earlier))
        overrides = entries.AUTO_SHARE in entries.personal_words(entry)
        if overrides and not is_personal and not self._places.is_for_all_projects(target):
            return  # the team's entry stays, and the client prefers this person's
        self._check_movable(source, is_personal, word)
        if self._places.entry_in(target) not in (None, entry):
            raise UnmergeableError(
                f"the entry in {self.files.path(source)} has to leave git, and "
                f"{self.files.path(target)} already has another. Remove one of the two"
            )
        if not self._is_entry_shared(source):
            self._remove_entry(source)

    def _is_entry_shared(self, file: str) -> bool:
        """Claude Code and Copilot CLI read one entry."""
        for name in NAMES:
            other = Plan(name, self._root)
            reads_it = name != self._name and other._places.usual == file
            if reads_it and other._places.entry_file() == file and other.hooks_fit() is not None:
                self.notes.append(f"The entry in {other.path()} stays, since {name} uses it too.")
                return True
        return False

    def _remove(self, *, with_entry: bool) -> None:
        for usual in self._hook_files():
            for file in self._places.candidates(usual):
                if file == usual or self._hooks_in(file, usual):
                    self._remove_hooks(file, usual)
        if not with_entry:
            return
        for file in self._places.candidates(self._places.usual):
            if file == self._places.usual or self._places.entry_in(file) is not None:
                self._remove_entry(file)
        if self.client.dismiss:
            with self.files.editing(self._places.usual) as settings:
                self.client.dismiss(settings)

    def _remove_entry(self, file: str) -> None:
        with self.files.editing(file) as settings:
            if isinstance(entry := self._places.entry_in(file), dict):
                entry.clear()
                fragments.remove(settings, fragments.nested(self._places.keys(file), {}))

    def _hook_words(self, file: str | None) -> list[str]:
        entry = self._places.entry_in(self._places.entry_file()) or {}
        launcher = entries.split_command(entry)[0]
        is_ours = launcher == entries.program()
        if file and is_ours and self.files.is_committable(file) and entries.is_on_path():
            launcher = entries.BY_NAME
        words = [*launcher, "hook", self._name]
        if store := entries.store_of(entry):
            words += ["--store", store]
        if project := entries.flag_value(entry, "--project"):
            words += ["--project", project]
        if "--no-shared" in entries.split_command(entry)[1]:
            words.append("--no-shared")
        return words

    def _hook_files(self, written_to: str | None = None) -> Mapping[str, Json | str]:
        """What is wanted in each usual file."""
        if not self.client.hook_files:
            return {}
        return self.client.hook_files(HookCommand(self._hook_words(written_to), self._root))

    def _hook_file(self, usual: str) -> str:
        """The usual file comes first here, since a client runs the hooks of both."""
        places = sorted(self._places.candidates(usual), key=lambda file: file != usual)
        return next((file for file in places if self._hooks_in(file, usual)), usual)

    def _hooks_in(self, file: str, usual: str) -> set[str]:
        """Our commands in a file, or its text if the whole file is ours."""
        if isinstance(wanted := self._hook_files()[usual], str):
            return {self.files.text(file)} - {""}
        return handlers.ours_in(self.files.read(file), wanted)

    def _is_edited(self, file: str, usual: str) -> bool:
        """Whether a file that `setup` writes whole differs in more than its command."""
        if not isinstance(wanted := self._hook_files()[usual], str):
            return False
        found = self.files.text(file)
        ours = (self._digest(wanted), *self.client.earlier_files)
        return bool(found) and self._digest(found) not in ours

    def _digest(self, text: str) -> str:
        lines = [line for line in text.splitlines() if f'"hook", "{self._name}"' not in line]
        return sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:16]

    def _remove_hooks(self, file: str, usual: str) -> None:
        if not isinstance(wanted := self._hook_files()[usual], str):
            with self.files.editing(file) as settings:
                had_ours = handlers.ours_in(settings, wanted)
                handlers.remove(settings, wanted)
            if had_ours and "hooks" in settings and self.client.after_removal:
                self.notes.append(self.client.after_removal)
        elif self._is_edited(file, usual):
            self.notes.append(f"{self.files.path(file)} was edited, so it stays.")
        else:
            self.files.replace(file, "")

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


def _has_paths(hooks: set[str]) -> bool:
    """Of a plugin's text only the command counts, since a regular expression looks like a path."""
    lines = (re.split(r"""[\s'"]+""", line) for text in hooks for line in text.splitlines())
    return any(entries.paths_among(words) for words in lines if {"hook", "--hook"} & set(words))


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


def _advice(word: str) -> str:
    """How to do without a word that git must not get."""
    return _SHARE_YOURSELF if word == entries.AUTO_SHARE else _OTHER_WAYS
