"""Whether git would commit a file, and keeping one out of git for this clone alone."""

import os
import re
from pathlib import Path

from seqthink.workspace.checkout import Checkout
from seqthink.workspace.git import ask_git

_MARK = b"# seqthink setup: this file names paths of this machine\n"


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
