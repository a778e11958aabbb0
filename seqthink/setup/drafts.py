"""The files that one run of `setup` looks at: its changes so far, and what git would commit."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqthink.hooks.events import Json
from seqthink.repo.checkout import Checkout
from seqthink.repo.git import ask_git
from seqthink.setup.client import Settings, UnmergeableError
from seqthink.setup.files import SettingsFile, content_of

_MARK = b"# seqthink setup: this file is for this machine alone\n"


class GitFile:
    """A file that need not exist yet, in any work tree or in none. Links are followed."""

    def __init__(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        self._checkout = next(filter(None, (Checkout.at(str(top)) for top in real.parents)), None)
        self._name = real.relative_to(self._checkout.root).as_posix() if self._checkout else ""
        pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", self._name)
        self._exclusion = _MARK + os.fsencode(f"/{pattern}\n")

    def is_committable(self) -> bool:
        """Git tracks it or would add it. That is also assumed where git gives no answer."""
        return self._checkout is not None and not self._ask("check-ignore", "--", self._name)

    def staged(self) -> bytes | None:
        """The content that git has, if it tracks the file."""
        return self._ask("cat-file", "blob", f":0:{self._name}")

    def can_be_excluded(self) -> bool:
        is_untracked = self._ask("ls-files", "--", f":(literal){self._name}") == b""
        # A `!` rule in a .gitignore would overrule the exclusion.
        return is_untracked and not self._ask("check-ignore", "--verbose", "--", self._name)

    def exclude_file(self) -> Path | None:
        return Path(self._checkout.common_dir, "info", "exclude") if self._checkout else None

    def excluded_in(self, rules: bytes) -> bytes:
        ending = b"\n" if rules and not rules.endswith(b"\n") else b""
        return rules + ending + self._exclusion

    def no_longer_excluded_in(self, rules: bytes) -> bytes:
        """All work trees share the rules, so one stays while another tree has that file."""
        listed = os.fsdecode(self._ask("worktree", "list", "--porcelain") or b"")
        trees = re.findall(r"^worktree (.+)", listed, re.MULTILINE)
        has_twin = sum(Path(tree, self._name).exists() for tree in trees) > 1
        return rules if has_twin else rules.replace(self._exclusion, b"")

    def _ask(self, *arguments: str) -> bytes | None:
        return ask_git(self._checkout.root, *arguments) if self._checkout else None


class Drafts:
    """A file is named as a client names it. With `blank`, each starts empty."""

    def __init__(self, root: str, *, blank: bool = False) -> None:
        self.is_blank = blank
        self._root = root
        self._merged: dict[Path, SettingsFile] = {}
        self._whole: dict[Path, bytes] = {}
        self._excluded: list[Path] = []

    def path(self, file: str) -> Path:
        return Path(self._root, os.path.expanduser(file))

    def check(self, file: str) -> None:
        """Raises if the file cannot be read as settings."""
        if (path := self.path(file)) not in self._merged:
            self._merged[path] = SettingsFile(path, self._content(path))

    @contextmanager
    def editing(self, file: str) -> Iterator[Settings]:
        self.check(file)
        path = self.path(file)
        try:
            yield self._merged[path].settings
        except UnmergeableError as reason:
            raise UnmergeableError(f"in {path}, {reason}") from None

    def read(self, file: str) -> Json:
        """A file that is only looked at counts as empty if it cannot be read."""
        try:
            with self.editing(file) as settings:
                return settings
        except (UnmergeableError, OSError):
            return {}

    def text(self, file: str) -> str:
        content = self._whole.get(self.path(file), self._content(self.path(file)))
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def replace(self, file: str, text: str) -> None:
        if text != self.text(file):
            self._whole[self.path(file)] = text.encode()

    def is_committable(self, file: str) -> bool:
        return self.path(file) not in self._excluded and GitFile(self.path(file)).is_committable()

    def has_committed(self, file: str, text: str) -> bool:
        return text.encode() in (GitFile(self.path(file)).staged() or b"")

    def exclude(self, file: str) -> bool:
        """Have git ignore a file in this clone. False if that cannot be done."""
        if can := GitFile(self.path(file)).can_be_excluded():
            self._excluded.append(self.path(file))
        return can

    def contents(self) -> dict[Path, bytes]:
        """Of the settings files that would change. An empty one is to be removed."""
        contents = {path: file.content() for path, file in self._merged.items()} | self._whole
        return {path: new for path, new in contents.items() if new != self._content(path)}

    def exclusions(self) -> dict[Path, bytes]:
        """The new content of git's exclude files. A file that is removed needs no rule."""
        changes = [(path, GitFile.excluded_in) for path in self._excluded]
        removed = (path for path, new in self.contents().items() if not new)
        changes += [(path, GitFile.no_longer_excluded_in) for path in removed]
        rules: dict[Path, bytes] = {}
        for path, change in changes:
            file = GitFile(path)
            if place := file.exclude_file():
                rules[place] = change(file, rules.get(place, content_of(place)))
        return {place: new for place, new in rules.items() if new != content_of(place)}

    def _content(self, path: Path) -> bytes:
        return b"" if self.is_blank else content_of(path)
