"""What following sources asks of git. Without git or a repository, every answer is empty."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.repo.git import ask_git, is_commit_id
from seqthink.repo.project import Project
from seqthink.repo.sources.text import Text

_COMMITS_SEARCHED_FOR_RENAMES = 1000


class Change(NamedTuple):
    before: str | None  # None if the file was added
    after: str | None  # None if it was deleted


class GitHistory:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._changes: dict[str, list[Change] | None] = {}

    @cached_property
    def head(self) -> str | None:
        return self._project.commit()

    def listed_files(self) -> list[str] | None:
        """The files that are tracked, or untracked and not ignored."""
        listed = self._ask("ls-files", "-z", "--cached")
        return None if listed is None else list(dict.fromkeys([*_names(listed), *self.untracked]))

    @cached_property
    def untracked(self) -> list[str]:
        return _names(self._ask("ls-files", "-z", "--others", "--exclude-standard") or b"")

    def changes_since(self, commit: str) -> list[Change] | None:
        """How the work tree may differ from a commit, or None if git does not know the commit."""
        if commit not in self._changes and is_commit_id(commit):
            listed = self._ask("diff-index", "-z", "--name-status", "-M", commit, "--")
            self._changes[commit] = (
                None
                if listed is None
                else [*_changes(listed), *(Change(None, path) for path in self.untracked)]
            )
        return self._changes.get(commit)

    def committed_renames(self) -> tuple[Change, ...]:
        """The renames in recent history, the oldest first."""
        if self.head is None:
            return ()
        root, cache = self._project.root, self._project.cache
        with suppress(ValueError, TypeError):
            head, renames = json.loads(cache.get(f"renames in {root}") if cache else b"")
            if head == self.head:
                return tuple(Change(str(before), str(after)) for before, after in renames)
        found = _committed_renames(root, self.head)
        if cache and found is not None:
            cache.put(f"renames in {root}", json.dumps([self.head, found]).encode())
        return found or ()

    def commits_after(self, commit: str, path: str, limit: int) -> list[str]:
        """The first commits that changed a file after a given one, or else the last that did."""
        literal = ("--", f":(literal){path}")
        later = None
        if is_commit_id(commit):
            later = self._ask("rev-list", "--reverse", "HEAD", f"^{commit}", *literal)
        if later is None:
            later = self._ask("rev-list", f"--max-count={limit}", "HEAD", *literal)
        return (later or b"").decode().split()[:limit]

    def commit_named(self, name: str) -> str | None:
        if name.startswith("-"):
            return None
        found = self._ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        commit = (found or b"").decode().strip()
        return commit if is_commit_id(commit) else None

    def merge_base(self, commit: str) -> str | None:
        return (self._ask("merge-base", commit, "HEAD") or b"").decode().strip() or None

    def texts(self, wanted: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Text]:
        """Committed files by (commit, path), without those that are unknown or too large."""
        asked = [(c, path) for c, path in wanted if is_commit_id(c) and _is_plain_path(path)]
        names = b"".join(os.fsencode(f"{commit}:{path}\n") for commit, path in asked)
        answers = self._ask("cat-file", "--batch-check", input=names) if asked else None
        blobs = {}
        for key, answer in zip(asked, (answers or b"").split(b"\n"), strict=False):
            found = re.fullmatch(rb"([0-9a-f]+) blob (\d+)", answer)
            if found and int(found[2]) <= limits.SOURCE_FILE_BYTES:
                blobs[key] = (found[1], int(found[2]))
        ids = b"".join(blob + b"\n" for blob, _ in blobs.values())
        contents = self._ask("cat-file", "--batch", input=ids) if blobs else None
        if contents is None:
            return {}
        texts, offset = {}, 0
        for key, (_, size) in blobs.items():
            start = contents.index(b"\n", offset) + 1  # after the line that names the blob
            texts[key], offset = Text(contents[start : start + size]), start + size + 1
        return texts

    def _ask(self, *arguments: str, input: bytes | None = None) -> bytes | None:
        if not os.path.exists(os.path.join(self._project.root, ".git")):
            return None  # git would answer for a repository further up
        return ask_git(self._project.root, *arguments, input=input)


@lru_cache(maxsize=8)
def _committed_renames(root: str, head: str) -> tuple[Change, ...] | None:
    recent = ("--topo-order", "--reverse", f"--max-count={_COMMITS_SEARCHED_FOR_RENAMES}")
    commits = ask_git(root, "rev-list", *recent, head, "--")
    options = ("--stdin", "-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id")
    listed = ask_git(root, "diff-tree", *options, input=commits) if commits else None
    return None if listed is None else tuple(_changes(listed))


def _is_plain_path(path: str) -> bool:
    return path.isprintable() and not {"", ".", ".."} & set(path.split("/"))


def _names(listed: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listed.split(b"\0") if name]


def _changes(listed: bytes) -> Iterator[Change]:
    fields = iter(_names(listed))
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            yield Change(path, next(fields))
        else:
            yield Change(None if status == "A" else path, None if status == "D" else path)
