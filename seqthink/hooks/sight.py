"""Which lines of which files an agent saw or changed, in whichever repository they are.

No command is parsed. Its words only suggest files, and its output or their times then decide.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from itertools import groupby, islice
from typing import NamedTuple

from seqthink.hooks.output import Output
from seqthink.hooks.touching import Edit, Touch
from seqthink.read.recall import Look, nested_folder
from seqthink.read.view import View
from seqthink.repo.git import ask_git
from seqthink.repo.network_paths import is_on_another_host
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.files import Files, relative
from seqthink.repo.sources.text import TELLING_CHARS, Text

_FILES_AT_ONCE = 30  # from each of the request, the output and the index
_WORDS_TRIED, _FOLDERS_TRIED, _PATTERNS_TRIED = 400, 4, 4
_REQUEST_CHARS = 20_000
_SHORT_OUTPUT = 5  # lines, so that one of them may be all that a client has wrapped
_COMMAND_SECONDS = 60  # how far back a change counts, if no earlier hook has left its time

_WORD = r"""(?:\b[A-Za-z]:(?=[\\/]))?(?:\\ |[^\s'"`;&|<>(),=:#]){1,300}"""
_QUOTED = r"""(?<!\w)(['"`])([^\n'"`]{1,300})\1"""
_LABELLED_PATH = r"(?m)^([^\s:][^\n:]{0,300}):"  # in a search's result, it may have spaces
_PATTERN = r"\*.*[./]|[./].*\*"
_PATH_LIKE = r"[/\\]|\.[^\W\d]|^@|^[A-Z]\w*file$"


class _File(NamedTuple):
    view: View  # of the repository that holds it
    files: Files
    path: str  # in that repository

    @property
    def real_path(self) -> str:
        return os.path.join(self.files.project.root, self.path)

    def text(self) -> Text | None:
        return self.files.text(self.path)


class Sight:
    """All that one use of a tool, or one prompt, put before the model."""

    def __init__(self, view: View, touch: Touch, since_ns: int | None) -> None:
        """A file that was modified after `since_ns` may have been changed by a command."""
        self.looks: dict[View, list[Look]] = {}
        self.edits = 0  # how many files the agent has changed
        self.has_newer_files = False
        self._view, self._touch = view, touch
        self._views = {view.reader: view}
        self._holders: dict[str, View] = {}  # by folder
        for read in touch.reads:
            if file := self._file(read.path):
                self._add(file, read.lines and [read.lines])
        for edit in touch.edits[:_FILES_AT_ONCE]:
            self._add_edit(edit)
        if touch.prompt:
            self._add_mentioned(touch.prompt)
        if touch.request:
            self._add_changed(since_ns)
        if touch.output.strip():
            self._add_shown(Output(touch.output))

    def _add(
        self,
        file: _File,
        lines: Sequence[Lines] | None = None,
        before: Callable[[], Text | None] | None = None,
    ) -> None:
        """`lines` and `before` are as in a `Look`."""
        if lines and (text := file.text()) and _covers(lines, text):
            lines = None
        look = Look(file.path, lines, before and cache(before))
        self.looks.setdefault(file.view, []).append(look)
        # This project's own steps may cite a file of a repository inside it.
        if folder := nested_folder(file.view, self._view):
            self.looks.setdefault(self._view, []).append(look._replace(path=folder + file.path))

    def _add_edit(self, edit: Edit) -> None:
        """The text before it comes from undoing its replacements, or else from the last commit."""
        if not (file := self._file(edit.path)):
            return
        self.edits += 1
        text = file.text()
        data, unchanged = text.data + b"\n" if text else b"", []
        is_undone = bool(edit.replaced)
        for texts in reversed(edit.replaced):
            old, new = (each.replace("\r\n", "\n").encode(errors="replace") for each in texts)
            if new and data.count(new) == 1:
                data = data.replace(new, old)
            elif old and new not in data and data.count(old) == 1:  # the file is not saved yet
                first = data.count(b"\n", 0, data.index(old)) + 1
                unchanged.append((first, first + old.rstrip().count(b"\n")))
            else:
                is_undone = False
        before = partial(Text, data, file.path) if is_undone else partial(_committed, file)
        self._add(file, unchanged, before)

    def _add_mentioned(self, prompt: str) -> None:
        words = (word.rstrip(".?!") for word in _words(prompt[:_REQUEST_CHARS]))
        for word in [word for word in words if re.search(_PATH_LIKE, word)][:_WORDS_TRIED]:
            names = dict.fromkeys([word, word.removeprefix("@")])
            found = self._existing(names) or self._cited_like(names)
            if len(found) == 1:
                self._add(found[0])

    def _add_changed(self, since_ns: int | None) -> None:
        """A script may change any file. Only those that the command names count as its edits."""
        # Without a time to go by, one that printed something may just have read a recent file.
        is_its_doing = since_ns is not None or not self._touch.output.strip()
        since_ns = since_ns or time.time_ns() - _COMMAND_SECONDS * 10**9
        named = [
            file
            for file in self._named
            if _modified(file.real_path) > max(since_ns, _head_moved(file.view))
        ]
        since_ns = max(since_ns, _head_moved(self._view))
        cited = self._in_project(self._cited)
        newer = [*named, *self._files(path for path in cited if _modified(path) > since_ns)]
        for files, group in groupby(dict.fromkeys(newer), lambda file: file.files):
            self.has_newer_files, together = True, list(group)
            committed = files.git.texts(files.git.head, [file.path for file in together])
            for file in together:
                before, now = committed.get(file.path), file.text()
                if now is None or (before.data == now.data if before else _is_ignored(file)):
                    continue
                self.edits += is_its_doing and file in named
                self._add(file, [], partial(_committed, file))

    def _add_shown(self, output: Output) -> None:
        """Two files may have the same line. It goes to the one that explains more of the output."""
        labels = dict.fromkeys(re.findall(_LABELLED_PATH, output.text))
        words = dict.fromkeys([*labels, *re.findall(_WORD, output.text)])
        paths = [word for word in words if "." in word or "/" in word or word in labels]
        paths += [path[2:] for path in paths if path[:2] in ("a/", "b/")]  # in a diff
        mentioned = [*self._named, *self._existing(paths)]
        mentioned += self._cited_like(paths, whole=True)  # a search may have hit very many files
        guessed = self._cited_like([*self._request_words, *paths])
        if self._cited:
            guessed += self._files(
                self._in_project(self._view.candidates.paths_with(output.keys()))
            )
        texts = {f: text for f in dict.fromkeys([*mentioned, *guessed]) if (text := f.text())}
        shown = {f: output.shows(text, is_named=f in self._named) for f, text in texts.items()}
        taken: set[int] = set()
        for file in sorted(filter(shown.get, shown), key=lambda file: -len(shown[file])):
            text, lines = texts[file], shown[file]
            if not taken.isdisjoint(lines.values()):
                lines = output.shows(text, taken, is_named=file in self._named)
            size = sum(len(text.lines[number - 1].strip()) for number in lines)
            is_plain = size >= TELLING_CHARS and (len(lines) > 1 or len(output) <= _SHORT_OUTPUT)
            if lines and (file in mentioned or is_plain):
                taken.update(lines.values())
                self._add(file, _ranges(lines, text))

    @cached_property
    def _cited(self) -> list[str]:
        return self._view.candidates.watched_paths() if self._view.project else []

    @cached_property
    def _request_words(self) -> list[str]:
        return _words(self._touch.request[:_REQUEST_CHARS])[:_WORDS_TRIED]

    @cached_property
    def _named(self) -> list[_File]:
        """The files that the request names, also by a pattern."""
        patterns = [word for word in self._request_words if re.search(_PATTERN, word)]
        matched = self._in_project(
            path
            for each in patterns[:_PATTERNS_TRIED]
            for path in self._cited
            if fnmatchcase(f"/{path}", f"*/{each.removeprefix('./')}")
        )
        return [*dict.fromkeys([*self._existing(self._request_words), *self._files(matched)])]

    @cached_property
    def _folders(self) -> list[str]:
        """Where a relative path may start: a command can go to any folder that it names."""
        project = self._view.project
        own = [self._touch.folder or (project.folder if project else os.getcwd())]
        named = (path for path in self._joined(own, self._request_words) if os.path.isdir(path))
        return [*dict.fromkeys([*own, *islice(named, _FOLDERS_TRIED)])]

    def _joined(self, folders: Iterable[str], words: Iterable[str]) -> Iterator[str]:
        names = [os.path.expanduser(word) for word in words if "\0" not in word]
        paths = (os.path.normpath(os.path.join(at, name)) for at in folders for name in names)
        return (path for path in paths if not is_on_another_host(path, self._touch.folder))

    def _existing(self, words: Iterable[str]) -> list[_File]:
        paths = self._joined(self._folders, islice(words, _WORDS_TRIED))
        return self._files(filter(os.path.isfile, paths))

    def _cited_like(self, words: Iterable[str], *, whole: bool = False) -> list[_File]:
        """The cited files whose paths end in one of the words, or with `whole` are one."""
        names = {word.replace("\\", "/").removeprefix("./") for word in words}
        found = (p for p in self._cited if not names.isdisjoint([p] if whole else _endings(p)))
        return self._files(self._in_project(found))

    def _in_project(self, paths: Iterable[str]) -> Iterator[str]:
        root = self._view.project.root if self._view.project else ""
        return (f"{root}/{path}" for path in paths)

    def _files(self, paths: Iterable[str]) -> list[_File]:
        return [*islice(filter(None, map(self._file, dict.fromkeys(paths))), _FILES_AT_ONCE)]

    def _file(self, path: str) -> _File | None:
        """None unless it is in this project or in some repository."""
        own = self._view.project
        if "\0" in path or is_on_another_host(path, own.root if own else ""):
            return None
        real = os.path.realpath(path)
        if (folder := os.path.dirname(real)) not in self._holders:
            reader = self._view.reader.at(folder)
            self._holders[folder] = self._views.setdefault(reader, reader.view(unasked=True))
        view = self._holders[folder]
        if view.locator and view.locator.files.real_path(real) and not os.path.isdir(real):
            files = view.locator.files
            return _File(view, files, relative(real, files.project.root))
        return None


def _words(text: str) -> list[str]:
    plain = (word.replace("\\ ", " ") for word in re.findall(_WORD, text))
    return [*dict.fromkeys([*plain, *(inside for _, inside in re.findall(_QUOTED, text))])]


def _endings(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def _ranges(numbers: Iterable[int], text: Text) -> list[Lines]:
    """Blank lines do not break a range."""
    shown = set(numbers)
    runs = (list(run) for is_shown, run in groupby(text.filled, shown.__contains__) if is_shown)
    return [(run[0], run[-1]) for run in runs]


def _covers(ranges: Iterable[Lines], text: Text) -> bool:
    filled = text.filled
    return any(first <= filled[0] and filled[-1] <= last for first, last in ranges if filled)


def _committed(file: _File) -> Text | None:
    git = file.files.git
    return git.texts(git.head, [file.path]).get(file.path)


def _is_ignored(file: _File) -> bool:
    project = file.files.project
    answer = project.checkout and ask_git(project.root, "check-ignore", "--", file.path)
    return bool(answer) or file.path.startswith(".git/")


def _head_moved(view: View) -> int:
    """What was modified before that has been committed, or was written by git itself."""
    checkout = view.project and view.project.checkout
    return _modified(os.path.join(checkout.git_dir, "logs", "HEAD")) if checkout else 0


def _modified(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_mtime_ns
    return 0
