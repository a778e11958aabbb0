"""What following sources asks of git. Without git or a repository, every answer is empty."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from seqthink.domain import limits
from seqthink.domain.card import Commit
from seqthink.repo.git import ask_git, is_commit_id
from seqthink.repo.project import Project
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.text import Text

_COMMITS_AT_ONCE = 250
_SHORT_ID = 12
_LOG_FORMAT = "--format=%x00%H%x00%as%x00%an%x00%s%x00%b%x00"
# A project may have a feature called rollback, so those words must open the subject.
_REVERT = r"(?i)\brevert(?:s|ed|ing)?\b|^(?:\S+: )?(?:roll(?:s|ed)? back|back(?:s|ed)? ?out)\b"
_REVERTS_A_COMMIT = r"(?im)^(?:this (?:\w+ )?)?reverts (?:commits? |\S*#)[0-9a-f]+\b\S*"
_TRAILER = r"(?im)^(?:[\w-]+-by|change-id|git-svn-id|pr-url): .*"


class Change(NamedTuple):
    before: str | None  # None if the file was added
    after: str | None  # None if it was deleted


class OutOfTime(Exception):
    """The search goes on at the next call."""


class GitHistory:
    def __init__(self, project: Project, seconds: float | None = None) -> None:
        """With `seconds`, no search begins once that time has passed."""
        self._project = project
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._extra_seconds = seconds or 0
        self._answers: dict[tuple[str, ...], bytes | None] = {}
        self._renames: dict[str, list[Change]] = {}
        self._remembered: dict[str, dict[str, Any]] = {}
        self._texts: dict[tuple[str, str], Text | None] = {}

    @cached_property
    def head(self) -> str:
        return self._project.commit() or ""

    def check_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTime

    def extend_time(self) -> None:
        """The first search may use up the time to read what makes the next ones quick."""
        if self._deadline is not None and self._extra_seconds:
            self._deadline = max(self._deadline, time.monotonic() + self._extra_seconds)
            self._extra_seconds = 0

    def remembered(self, topic: str) -> dict[str, Any]:
        """What earlier calls found out about this work tree. Change it, and then call `keep`."""
        if topic not in self._remembered:
            self._remembered[topic] = {}
            with suppress(ValueError, TypeError):
                cache, key = self._project.cache, f"{topic} in {self._project.root}"
                self._remembered[topic].update(json.loads(cache.get(key)) if cache else {})
        return self._remembered[topic]

    def keep(self, topic: str) -> None:
        if cache := self._project.cache:
            value = json.dumps(self._remembered[topic]).encode()
            cache.put(f"{topic} in {self._project.root}", value)

    def listed_files(self) -> list[str] | None:
        """The files that are tracked, or untracked and not ignored."""
        listed = self._ask("ls-files", "-z", "--cached", "--recurse-submodules")
        return None if listed is None else list(dict.fromkeys([*_names(listed), *self.untracked]))

    @cached_property
    def untracked(self) -> list[str]:
        return _names(self._ask("ls-files", "-z", "--others", "--exclude-standard"))

    @cached_property
    def left_out(self) -> set[str]:
        """The tracked files that a sparse checkout does not put on the disk."""
        if self._ask("config", "--bool", "core.sparseCheckout") != b"true\n":
            return set()
        return {name[2:] for name in _names(self._ask("ls-files", "-z", "-t")) if name[0] == "S"}

    @cached_property
    def uncommitted(self) -> list[Change]:
        return self.changes_since(self.head) or []

    def changes_since(self, commit: str) -> list[Change] | None:
        """How the work tree may differ from a commit, or None if git does not know the commit."""
        command = ("diff-index", "-z", "--name-status")
        listed = self._about(commit, *command, "-M", commit, "--")
        if listed is None:  # a partial clone lacks the files, but knows which are equal
            listed = self._about(commit, *command, "-M100%", commit, "--")
        if listed is None:
            return None
        return [*_changes(_names(listed)), *(Change(None, path) for path in self.untracked)]

    def written_since(self, commit: str) -> list[str] | None:
        """The files that were added or edited, or None if git does not know the commit."""
        options = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=AM")
        listed = self._about(commit, "diff-tree", *options, commit, "HEAD", "--")
        if listed is None:
            return None
        return list(
            dict.fromkeys([*_names(listed), *(c.after for c in self.uncommitted if c.after)])
        )

    def later_names(self, names: Iterable[str], since: str) -> list[str]:
        """These paths, and all that renames made of them after a commit, or else at any time."""
        found = dict.fromkeys(names)
        has_folder = any(name.endswith("/") for name in found)
        for before, after in self._renames_since(since):
            if after and before in found:
                found[after] = None
            elif has_folder and before and after:
                found |= dict.fromkeys(_renamed_folders(found, before, after))
        return list(found)

    def _renames_since(self, since: str) -> list[Change]:
        """The oldest first. Each commit is looked at once, so a long history is read only once."""
        if since in self._renames:
            return self._renames[since]
        self.check_time()
        walk = ("rev-list", "--topo-order", "--reverse", "--no-merges", "HEAD")
        listed = self._about(since, *walk, f"^{since}", "--")
        commits = ((self._ask(*walk, "--") if listed is None else listed) or b"").decode().split()
        known = self.remembered("renames")
        unread = [commit for commit in commits if commit[:_SHORT_ID] not in known]
        try:
            for start in range(0, len(unread), _COMMITS_AT_ONCE):
                if start:
                    self.check_time()
                known |= self._renames_in(unread[start : start + _COMMITS_AT_ONCE])
        finally:
            if unread:
                self.keep("renames")
        found = [Change(*pair) for commit in commits for pair in known[commit[:_SHORT_ID]]]
        self._renames[since] = found + [c for c in self.uncommitted if all(c) and c[0] != c[1]]
        return self._renames[since]

    def _renames_in(self, commits: list[str]) -> dict[str, list[Change]]:
        command = ("diff-tree", "--stdin", "-r", "-z", "--diff-filter=R", "--name-status")
        given = "".join(f"{commit}\n" for commit in commits).encode()
        listed = self._ask(*command, "-M", input=given)
        if listed is None:  # a partial clone lacks the files, but knows which are equal
            listed = self._ask(*command, "-M100%", input=given)
        found: dict[str, list[Change]] = {commit[:_SHORT_ID]: [] for commit in commits}
        fields, commit = iter(_names(listed)), ""
        for field in fields:
            if field.startswith("R"):
                found[commit].append(Change(next(fields), next(fields)))
            else:
                commit = field[:_SHORT_ID]
        return found

    def commits_on(self, paths: Iterable[str], since: str, tip: str = "HEAD") -> list[list[str]]:
        """Those of a line of first parents that changed some files, the oldest first.

        Each comes with its parents. If git does not know `since`, they are those of all time.
        """
        walk = ("rev-list", "--first-parent", "--reverse", "--format=%H %P", tip)
        literal = ("--", *(f":(literal){path}" for path in paths if _is_plain_path(path)))
        listed = self._about(since, *walk, f"^{since}", *literal)
        listed = self._ask(*walk, *literal) if listed is None else listed
        return [line.split() for line in (listed or b"").decode().splitlines()[1::2]]

    def commit(self, commit: str) -> Commit | None:
        return next(_commits(self._about(commit, "log", "-1", _LOG_FORMAT, commit, "--")), None)

    def log(self, path: str, lines: Lines | None, *, is_folder: bool) -> list[Commit]:
        """The commits on a path, or on some of its lines as they are at HEAD, the newest first."""
        whole = ("--raw", "--no-abbrev", *([] if is_folder else ["--follow"]))
        listed = self._ask("log", _LOG_FORMAT, *whole, "HEAD", "--", f":(literal){path}")
        commits = list(_commits(listed))
        if lines is None:
            return commits
        listed = self._ask("log", _LOG_FORMAT, "-s", f"-L{lines[0]},{lines[1]}:{path}", "HEAD")
        by_id = {commit.id: commit for commit in commits}
        return [by_id.get(commit.id, commit) for commit in _commits(listed)]

    def commit_named(self, name: str) -> str | None:
        if name.startswith("-"):
            return None
        found = self._ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        commit = (found or b"").decode().strip()
        return commit if is_commit_id(commit) else None

    def merge_base(self, commit: str) -> str | None:
        return (self._ask("merge-base", commit, "HEAD") or b"").decode().strip() or None

    def texts(self, commit: str, paths: Iterable[str]) -> dict[str, Text]:
        """Committed files by path, without those that are unknown or too large."""
        if len(self._texts) > 200:
            self._texts.clear()
        paths = [path for path in paths if is_commit_id(commit) and _is_plain_path(path)]
        asked = [path for path in paths if (commit, path) not in self._texts]
        self._texts |= dict.fromkeys((commit, path) for path in asked)
        names = b"".join(os.fsencode(f"{commit}:{path}\n") for path in asked)
        answers = self._ask("cat-file", "--batch-check", input=names) if asked else None
        blobs = {}
        for path, answer in zip(asked, (answers or b"").split(b"\n"), strict=False):
            found = re.fullmatch(rb"([0-9a-f]+) blob (\d+)", answer)
            if found and int(found[2]) <= limits.SOURCE_FILE_BYTES:
                blobs[path] = (found[1], int(found[2]))
        ids = b"".join(blob + b"\n" for blob, _ in blobs.values())
        if blobs and (contents := self._ask("cat-file", "--batch", input=ids)):
            offset = 0
            for path, (_, size) in blobs.items():
                start = contents.index(b"\n", offset) + 1  # after the line that names the blob
                self._texts[commit, path] = Text(contents[start : start + size], path)
                offset = start + size + 1
        return {path: text for path in paths if (text := self._texts[commit, path])}

    def _about(self, commit: str, *arguments: str) -> bytes | None:
        return self._ask(*arguments) if is_commit_id(commit) else None

    def _ask(self, *arguments: str, input: bytes | None = None) -> bytes | None:
        if not os.path.exists(os.path.join(self._project.root, ".git")):
            return None  # git would answer for a repository further up
        if input or arguments not in self._answers:
            self._answers[arguments] = ask_git(self._project.root, *arguments, input=input)
        return self._answers[arguments]


def _commits(listed: bytes | None) -> Iterator[Commit]:
    """A revert says that it is one, or exactly undoes the commit before it on these files."""
    fields = (listed or b"").decode(errors="replace").split("\0")[1:]
    entries = [fields[start : start + 6] for start in range(0, len(fields) - 5, 6)]
    blobs = [re.findall(r"(?m)^:\d+ \d+ (\w+) (\w+) M\t", entry[5]) for entry in entries]
    for entry, own, earlier in zip(entries, blobs, [*blobs[1:], []], strict=False):
        commit, date, author, subject, body, _ = entry
        is_said = re.search(_REVERT, subject) or re.search(_REVERTS_A_COMMIT, body)
        is_revert = bool(is_said or (own and own == [(new, old) for old, new in earlier]))
        body = re.sub(f"{_REVERTS_A_COMMIT}$", "", re.sub(_TRAILER, "", body))
        yield Commit(commit, date, author, subject, " ".join(body.split()), is_revert)


def _renamed_folders(names: Iterable[str], before: str, after: str) -> list[str]:
    """What the folders among the names became, if a file kept its path within them."""
    inside = (
        before[len(name) - 1 :] for name in names if name[-1] == "/" and before.startswith(name)
    )
    return [after.removesuffix(rest) + "/" for rest in inside if after.endswith(rest)]


def _is_plain_path(path: str) -> bool:
    return path.isprintable() and not {"", ".", ".."} & set(path.split("/"))


def _names(listed: bytes | None) -> list[str]:
    return [os.fsdecode(name) for name in (listed or b"").split(b"\0") if name]


def _changes(names: list[str]) -> Iterator[Change]:
    fields = iter(names)
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            yield Change(path, next(fields))
        else:
            yield Change(None if status == "A" else path, None if status == "D" else path)
