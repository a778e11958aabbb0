"""What git says about commits and reflogs, in the forms that tracing needs."""

import codecs
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from seqthink.domain.tracing import Move, Patch, subject_hash
from seqthink.domain.work import Changes, hashed
from seqthink.repo.git import ask_git, is_commit_id
from seqthink.repo.shared_folder import FOLDER

_REFLOG_ENTRIES = 5000
_LINES_PER_FILE, _HUNKS_PER_FILE = 2000, 200
_TELLING_SUBJECT = 15  # characters; many commits are called "wip" or "fix tests"
_CODE = (".", f":(exclude){FOLDER}")
_AS_PATCH = ("-p", "-U0", "--no-renames", "--full-index", "--no-color", "--no-prefix")

# These are compiled at their first use, which a warm hook never comes to.
_LEAVES = r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to "
_ACTIONS = {
    r"branch": "create",
    r"commit \(amend\)": "amend",
    r"commit( \(initial\))?": "commit",
    r"(rebase|pull).* \((pick|reword|edit|squash|fixup|continue)\)": "rebase",
}
_REVERT = r"(?im)\A(\S+: |\[.*\] )?(revert|roll(ed)? ?back|back(ed)? ?out|undo)|^This reverts"
_HUNK = rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@"
_BLOBS = rb"(?m)^index (\w+)\.\.(\w+)"


def reflog(folder: str, ref: str, branch: str | None) -> list[Move]:
    """The oldest move first. `branch` is the one on which that ref is now."""
    options = ("-g", f"-n{_REFLOG_ENTRIES}", "--date=unix", "--format=%H %gd %gs")
    printed = ask_git(folder, "log", *options, "--end-of-options", ref, "--") or b""
    moves, text = [], printed.decode(errors="replace")
    for commit, time, message in re.findall(r"^(\w+) \S*@\{(\d+)\} ?(.*)", text, re.MULTILINE):
        verb, _, subject = message.partition(": ")
        action: Any = next(
            (name for form, name in _ACTIONS.items() if re.fullmatch(form, verb)), "other"
        )
        if left := re.match(_LEAVES, message):
            action = "switch" if verb == "checkout" else "rename"
        moves.append(Move(commit, int(time), action, branch, subject_hash(subject)))
        if left:
            branch = None if is_commit_id(left[1]) else left[1]
    return moves[::-1]


def patches(
    folder: str, commits: Collection[str], paths: Sequence[str] = ()
) -> dict[str, Patch] | None:
    """Those that git has, with their changes to `paths` or to all. None if it lacks a file."""
    which = [f":(literal){path}" for path in paths] or _CODE
    form = "--format=%x00%H %ct %P%n%B%x00"
    printed = _each_commit(folder, commits, "--always", form, *_AS_PATCH, "--", *which)
    if printed is None:
        return None
    found = {}
    # Git calls a file binary only by its start, so a patch may hold a zero byte too.
    _, *parts = re.split(rb"^\0(\w{40,64}) (\d+) (\w*).*\n([^\0]*)\0", printed, flags=re.MULTILINE)
    for commit, time, parent, body, diff in zip(*[iter(parts)] * 5, strict=True):
        message, files = body.decode(errors="replace"), dict(_files_in(diff))
        lines = message.splitlines() or [""]
        found[commit.decode()] = Patch(
            int(time),
            parent.decode(),
            subject_hash(lines[0]),
            [subject_hash(line) for line in lines[:200] if len(line) >= _TELLING_SUBJECT],
            bool(re.search(_REVERT, message)),
            _changes(files),
            {path: _hunks(text) for path, text in files.items()},
        )
    return found


def paths_changed(folder: str, commits: Collection[str]) -> dict[str, dict[str, str]] | None:
    """For each commit its paths, each with the path that it became if it was only renamed."""
    printed = _each_commit(folder, commits, "-r", "-z", "--name-status", "-M100%")
    if printed is None:
        return None
    found: dict[str, dict[str, str]] = {commit: {} for commit in commits}
    paths: dict[str, str] = {}
    words = iter(printed.decode(errors="replace").split("\0")[:-1])
    for word in words:
        if word in found:
            paths = found[word]
        else:
            old = next(words)
            paths[old] = new = next(words) if word.startswith("R") else old
            paths.setdefault(new, new)
    return found


def lines_at(folder: str, commit: str, path: str) -> list[bytes]:
    blob = ask_git(folder, "cat-file", "blob", f"{commit}:{path}") if is_commit_id(commit) else None
    return (blob or b"").split(b"\n")


def uncommitted(folder: str, commit: str, new_files: Collection[str]) -> Changes:
    """The changes to tracked files since that commit, and those of `new_files` that git lacks."""
    changes = dict(
        _changes(dict(_files_in(ask_git(folder, "diff", *_AS_PATCH, commit, "--", *_CODE) or b"")))
    )
    if unknown := [f":(literal){path}" for path in new_files if path not in changes]:
        listed = ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard", "--", *unknown)
        for path in (listed or b"").decode(errors="replace").split("\0")[:-1]:
            changes[path] = hashed(lines_of(folder, path), ())
    return changes


def lines_of(folder: str, path: str, limit: int = 4 << 20) -> list[bytes]:
    """Only of a regular file inside the folder, since the path may come from an import."""
    try:
        if os.path.isabs(path) or os.path.splitdrive(path)[0]:
            return []
        real = os.path.realpath(os.path.join(folder, path))
        if real.startswith(os.path.join(folder, "")) and os.path.isfile(real):
            with open(real, "rb") as file:
                return file.read(limit).split(b"\n")
    except (OSError, ValueError):
        pass
    return []


def history_difference(
    folder: str, old: str | None, new: str
) -> list[tuple[str, int, bool]] | None:
    """The commits that only one of the two has, parents first: id, time, and if `new` has it."""
    span = f"{old}...{new}" if old else new
    options = ("--left-right", "--timestamp", "--topo-order", "--reverse")
    printed = ask_git(folder, "rev-list", *options, span, "--")
    if printed is None:
        return None
    found = re.findall(r"(\d+) ([<>]?)(\w+)", printed.decode())
    return [(commit, int(time), side != "<") for time, side, commit in found]


def shared_names(folder: str, commit: str) -> list[str]:
    """The shared files that a commit has."""
    listed = ask_git(folder, "ls-tree", "-z", "--name-only", f"{commit}:{FOLDER}") or b""
    return listed.decode(errors="replace").split("\0")[:-1]


def _each_commit(folder: str, commits: Collection[str], *options: str) -> bytes | None:
    ids = "".join(f"{commit}\n" for commit in commits if is_commit_id(commit))
    return ask_git(folder, "diff-tree", "--stdin", *options, input=ids.encode()) if ids else b""


def _files_in(diff: bytes) -> Iterator[tuple[str, bytes]]:
    for part in (b"\n" + diff).split(b"\ndiff --git ")[1:]:
        names, _, text = part.partition(b"\n")
        name = names[: len(names) // 2]  # without renames, both names are the same
        if name.startswith(b'"'):
            name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1", "replace")
        yield name.decode(errors="replace"), text


def _changes(files: dict[str, bytes]) -> Changes:
    found = {}
    for path, text in files.items():
        head, _, body = text.partition(b"\n@@")
        added, removed = (re.findall(rb"\n" + sign + rb"(.*)", body) for sign in (rb"\+", b"-"))
        if not body and (blobs := re.search(_BLOBS, head)):  # a binary file is known by its hash
            removed, added = ([blob] if blob.strip(b"0") else [] for blob in blobs.groups())
        if lines := hashed(added, removed)[:_LINES_PER_FILE]:
            found[path] = lines
    return found


def _hunks(text: bytes) -> list[list[int]]:
    spans = ((int(first), int(count or 1)) for first, count in re.findall(_HUNK, text))
    return [[first, first + count - 1] for first, count in spans if count][:_HUNKS_PER_FILE]
