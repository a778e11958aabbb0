"""What identifies a repository. Git is asked once, and again only when the answer may differ."""

import json
import os
import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from seqthink.domain.projects import Remote, parse_remote
from seqthink.repo.checkout import Checkout, read
from seqthink.repo.git import ask_git, run_program

_REMOTE_SECTION = r'(?m)^\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*(.+)'

_REMEMBERED_COMMITS = 16  # enough for the work trees of one repository
# Reproducible images give all files one early time, which tells no clone from another.
_EARLIEST_CLONE_NS = 1_100_000_000 * 10**9


class Origin(NamedTuple):
    """The remote `origin`, or else the first remote."""

    url: str = ""  # without credentials
    folder: str = ""  # in place of the URL, for a remote on this machine


def settings_files(checkout: Checkout) -> list[str]:
    """The files that the answer may depend on, whether they exist or not."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [
        os.path.join(checkout.common_dir, "config"),
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
        os.path.join(xdg, "git", "config"),
        _ssh_settings(),
    ]


def ask_origin(checkout: Checkout) -> tuple[Origin, list[str]] | None:
    """The origin and the repository's settings files, or None if git gives no answer."""
    options = ("--local", "--includes", "--show-origin", "--list", "-z")
    listed = ask_git(checkout.root, "config", *options)
    if listed is None:
        return None
    parts = os.fsdecode(listed).split("\0")
    files = {os.path.join(checkout.root, part.removeprefix("file:")) for part in parts[:-1:2]}
    settings = (re.fullmatch(r"remote\.(.+)\.url\n(.+)", part) for part in parts[1::2])
    name, written = _choose([(found[1], found[2]) for found in settings if found])
    if not written:
        return Origin(), sorted(files)
    expanded = os.fsdecode(ask_git(checkout.root, "remote", "get-url", "--", name) or b"").strip()
    return _origin(checkout, expanded or written, written), sorted(files)


def read_origin(checkout: Checkout) -> Origin:
    """For where git is missing or distrusts the folder: the URL as plainly written."""
    _, written = _choose(re.findall(_REMOTE_SECTION, read(checkout.common_dir, "config", 1 << 22)))
    written = re.sub(r"\s+[#;].*", "", written).strip().strip('"').replace("\\\\", "\\")
    return _origin(checkout, written, written) if written else Origin()


def _choose(remotes: list[tuple[str, str]]) -> tuple[str, str]:
    first = remotes[0] if remotes else ("", "")
    return next((each for each in remotes if each[0] == "origin"), first)


def _origin(checkout: Checkout, expanded: str, written: str) -> Origin:
    remote = parse_remote(expanded)
    if remote:
        remote = _without_alias(remote, checkout.root)
    # `insteadOf` may spell out a short name, but may also divert a forge's URL to a mirror.
    if not (remote and remote.forge) and (plain := parse_remote(written)) and plain.forge:
        remote = plain
    if remote:
        return Origin(url=os.fsencode(remote.url).decode(errors="replace"))
    if expanded.startswith("file://"):
        from urllib.parse import unquote

        expanded = re.sub(r"^file://(localhost)?(/(?=\w:))?", "", unquote(expanded))
    elif "::" in expanded or "://" in expanded:
        return Origin()
    return Origin(
        folder=os.path.realpath(os.path.join(checkout.path, os.path.expanduser(expanded)))
    )


def _without_alias(remote: Remote, folder: str) -> Remote:
    if remote.scheme != "ssh" or remote.public_host or not os.path.isfile(_ssh_settings()):
        return remote
    if not re.fullmatch(r"\w[\w.-]*", remote.host):
        return remote
    # -G prints the settings for a host, and connects to nothing.
    options = ["-G", "-F", _ssh_settings(), "-o", "CanonicalizeHostname=no"]
    printed = run_program("ssh", [*options, remote.host], folder) or b""
    found = re.search(r"^hostname ([\w.-]+)\s*$", printed.decode(errors="replace"), re.MULTILINE)
    real = remote._replace(host=found[1]) if found else remote
    # A real name may be mapped to an address, which makes a worse link.
    return real if real.forge or "." not in remote.host else remote


def _ssh_settings() -> str:
    return os.path.join(os.path.expanduser("~"), ".ssh", "config")


class Cache(Protocol):
    """Keeps git's answers for later processes. It may forget them at any time."""

    def get(self, key: str) -> bytes: ...

    def put(self, key: str, value: bytes) -> bool:
        """Whether the value could be kept."""


class Facts(NamedTuple):
    origin: Origin
    first_commit: str
    created: str
    inode: str


class _Answers(NamedTuple):
    clone: list[str]  # the clone that they are about
    stamps: dict[str, str]  # of the settings files, as they were when git was asked
    origin: Origin
    first_commits: dict[str, str]  # by the commit that was checked out, the latest last


class Repository:
    def __init__(self, checkout: Checkout, cache: Cache | None) -> None:
        self.checkout = checkout
        self._cache = cache
        self._answers: _Answers | None = None
        self._saved: _Answers | None = None
        self._git_answers = True

    def facts(self) -> Facts:
        """As they are now. If nothing has changed, this only looks at a few files."""
        created, inode = clone = self._clone()
        answers = self._answers or self._load()
        if answers is None or answers.clone != clone:
            answers = self._with_origin(_Answers(clone, {}, Origin(), {}))
        elif answers.stamps != _stamps([*settings_files(self.checkout), *answers.stamps]):
            answers = self._with_origin(answers)
        first_commit = ""
        # The oldest commit of a shallow clone is only where it was cut.
        is_shallow = self.checkout.shallow_ends()
        if self._git_answers and not is_shallow and (commit := self.checkout.commit()):
            if commit not in answers.first_commits:
                answers = self._with_first_commit(answers, commit)
            first_commit = answers.first_commits[commit]
        self._answers = answers
        if self._git_answers and answers != self._saved:
            self._save(answers)
        return Facts(answers.origin, first_commit, created, inode)

    def _clone(self) -> list[str]:
        """Git writes `description` when it makes a repository, and never again."""
        try:
            found = os.stat(os.path.join(self.checkout.common_dir, "description"))
        except OSError:
            return ["", ""]
        if found.st_mtime_ns < _EARLIEST_CLONE_NS:
            return ["", ""]
        return [str(found.st_mtime_ns), str(found.st_ino)]

    def _with_origin(self, answers: _Answers) -> _Answers:
        # Stamped first, so that a change while git runs is noticed the next time.
        stamps = _stamps(settings_files(self.checkout))
        asked = ask_origin(self.checkout)
        self._git_answers = asked is not None
        origin, files = asked or (read_origin(self.checkout), [])
        return answers._replace(stamps=_stamps(files) | stamps, origin=origin)

    def _with_first_commit(self, answers: _Answers, commit: str) -> _Answers:
        earlier = list(answers.first_commits.items())[1 - _REMEMBERED_COMMITS :]
        found = self._first_commit(commit, *earlier[-1:])
        return answers._replace(first_commits=dict([*earlier, (commit, found)]))

    def _first_commit(self, commit: str, earlier: tuple[str, str] | None = None) -> str:
        """A long history takes seconds to walk, so only what is new since `earlier` is walked.

        Only first parents count: a library that was merged in brings a first commit of its own.
        """
        walk = (self.checkout.root, "rev-list", "--first-parent", "--max-parents=0", commit)
        if earlier and (found := ask_git(*walk, f"^{earlier[0]}", "--")) is not None:
            return found.decode().strip() or earlier[1]
        return (ask_git(*walk, "--") or b"").decode().strip()

    def _load(self) -> _Answers | None:
        if self._cache is None:
            return None
        try:
            clone, stamps, origin, commits = json.loads(self._cache.get(self.checkout.common_dir))
            first_commits = {commit: str(first) for commit, first in commits.items()}
            self._saved = _Answers(clone, {**stamps}, Origin(*map(str, origin)), first_commits)
        except (ValueError, TypeError, AttributeError):
            return None
        return self._saved

    def _save(self, answers: _Answers) -> None:
        # Unlike orjson, json can hold a path that is not UTF-8.
        if self._cache and self._cache.put(self.checkout.common_dir, json.dumps(answers).encode()):
            self._saved = answers


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    return {path: _stamp(path) for path in dict.fromkeys(map(os.path.normpath, paths))}


def _stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns} {found.st_size} {found.st_ino}"
