"""Watching the files that notes cite. Only regular files inside the project are ever opened."""

import os
import re
import stat
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from seqthink.domain import limits
from seqthink.domain.errors import quoted
from seqthink.domain.steps import Fingerprint, Source, Step
from seqthink.views.resume import Drift, source_label
from seqthink.workspace.project import Project

_LINES = r"(?:lines? ?|L)?(\d{1,9})(?: ?[-\u2013] ?L?(\d{1,9})|:\d{1,9})?"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
# No spaces, and a slash or a suffix: "the user said so" is a source, but not a path.
_PATH_LIKE = r"[^\s:]*(?:/[^\s:]*|\.[A-Za-z]\w{0,7})"
_MOVE_CANDIDATES = 200


def parse_source(text: str) -> Source:
    """`src/a.py:10-20` and `src/a.py#L10-L20` name lines; anything else is kept whole."""
    text = text.strip()
    found = re.fullmatch(f"(.+?)[:#]({_LINES})", text, re.DOTALL)
    if found is None or (re.match(_SCHEME, text) and not text.startswith("file://")):
        return {"uri": text}
    return {"uri": found[1], "locator": found[2]}


class Citing(NamedTuple):
    """What one new step cites, and the watched steps that it confirms."""

    sources: Sequence[Source]
    confirmed: Sequence[Step]


def fingerprint(project: Project, steps: Sequence[Citing]) -> tuple[list[list[Source]], list[str]]:
    """Each step's sources with fingerprints, and a warning for each file that could not get one.

    A step that confirms another also cites that one's changed sources, as they are now.
    """
    cited: list[list[Source]] = [[] for _ in steps]
    warnings = []
    for step, sources in zip(steps, cited, strict=True):
        for source in (*step.sources, *_confirmed_changes(project, step)):
            found = _fingerprint(project, source)
            if isinstance(found, str) and source in step.sources:
                warnings.append(f"Source {quoted(source['uri'], 120)} {found}.")
            sources.append({**source, "fingerprint": found} if isinstance(found, dict) else source)
    return cited, warnings


def find_drift(project: Project, steps: Iterable[Step]) -> dict[str, list[Drift]]:
    """The sources that are no longer as they were cited, by step id."""
    files: dict[str, tuple[str, tuple[int, ...]] | None] = {}
    drift: dict[str, list[Drift]] = {}
    for step in steps:
        for source in step.sources:
            if (mark := source.get("fingerprint")) is None:
                continue
            if mark["path"] not in files:
                files[mark["path"]] = _locate(project, mark["path"])
            state, lines = "missing", ""
            if file := files[mark["path"]]:
                cited = tuple(mark.get("lines", ()))
                state, lines = _compare(
                    *file, mark["sha256"], cited, mark.get("anchor"), mark.get("copies", 1)
                )
            if state:
                drift.setdefault(step.id, []).append(Drift(source, state, lines))
    return drift


def _confirmed_changes(project: Project, step: Citing) -> list[Source]:
    cited = set(map(source_label, step.sources))
    changes: dict[str, Source] = {}
    for source, state, _ in chain.from_iterable(find_drift(project, step.confirmed).values()):
        if state != "moved" and source_label(source) not in cited:
            changes[source_label(source)] = bare = source.copy()
            del bare["fingerprint"]
    return list(changes.values())


def _fingerprint(project: Project, source: Source) -> Fingerprint | str | None:
    """A fingerprint, or why there is none, or None for what is not a file of the project."""
    cited = parse_source(source["uri"])
    uri, locator = cited["uri"], source.get("locator") or cited.get("locator", "")
    if uri.startswith("file://"):
        uri = unquote(uri.removeprefix("file://"))
    elif re.match(_SCHEME, uri):
        return None
    inside = [p for base in (project.folder, project.root) if (p := _inside(project, base, uri))]
    path = next(filter(os.path.exists, inside), None)
    if path is None:
        path_like = locator or re.fullmatch(_PATH_LIKE, uri)
        return "does not exist in the project" if inside and path_like else None
    if not os.path.isfile(path):
        return None
    lines = _read_lines(path)
    if lines is None:
        return f"is not watched: it is unreadable or over {limits.SOURCE_FILE_BYTES >> 20} MiB"

    relative = os.path.relpath(path, project.root).replace(os.sep, "/")
    mark: Fingerprint = {"path": relative, "sha256": ""}
    if span := re.fullmatch(_LINES, locator.strip(), re.IGNORECASE):
        first, last = sorted((max(1, int(span[1])), max(1, int(span[2] or span[1]))))
        if first > len(lines):
            return f"has only {len(lines)} lines"
        last = min(last, len(lines))
        mark["sha256"] = _digest(lines[first - 1 : last])
        mark["lines"], mark["anchor"] = [first, last], zlib.crc32(lines[first - 1])
        if (copies := len(_places(lines, mark["sha256"], first, last, mark["anchor"]))) > 1:
            mark["copies"] = copies
    else:
        mark["sha256"] = _digest(lines)
    if commit := project.commit():
        mark["commit"] = commit
        if project.remote:
            mark["remote"] = project.remote
    return mark


def _inside(project: Project, base: str, path: str) -> str | None:
    try:
        real = os.path.realpath(os.path.join(base, path))
    except (OSError, ValueError):
        return None
    return real if real.startswith(project.root + os.sep) else None


def _locate(project: Project, relative: str) -> tuple[str, tuple[int, ...]] | None:
    """The file's real path, and numbers that differ once its content does."""
    path = _inside(project, project.root, relative)
    try:
        found = os.stat(path or "")
    except OSError:
        return None
    if path is None or not stat.S_ISREG(found.st_mode):
        return None
    return path, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@lru_cache(maxsize=4096)
def _compare(
    path: str,
    _version: tuple[int, ...],
    digest: str,
    cited: tuple[int, ...],
    anchor: int | None,
    copies: int,
) -> tuple[str, str]:
    """The state of cited lines ("" if unchanged), and where they are if they moved."""
    lines = _read_lines(path)
    if lines is None:
        return "changed", ""
    first, last = (cited[0], cited[-1]) if cited else (1, len(lines))
    if _digest(lines[first - 1 : last]) == digest:
        return "", ""
    places = _places(lines, digest, first, last, anchor)
    if len(places) < max(copies, 1):  # what is left may be a twin, such as another `return False`
        return "changed", ""
    start, end = places[0], places[0] + last - first
    return "moved", str(start) if start == end else f"{start}-{end}"


def _places(
    lines: list[bytes], digest: str, first: int, last: int, anchor: int | None
) -> list[int]:
    """Each line at which the cited lines begin, the nearest to where they were first."""
    starts = [n for n, crc in enumerate(map(zlib.crc32, lines), 1) if crc == anchor]
    nearest = sorted(starts, key=lambda start: abs(start - first))[:_MOVE_CANDIDATES]
    return [n for n in nearest if _digest(lines[n - 1 : n + last - first]) == digest]


def _read_lines(path: str) -> list[bytes] | None:
    # The path may have become a link or a pipe since it was looked at.
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode) or found.st_size > limits.SOURCE_FILE_BYTES:
                return None
            data = file.read(limits.SOURCE_FILE_BYTES)
    except OSError:
        return None
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")


def _digest(lines: list[bytes]) -> str:
    return sha256(b"\n".join(lines)).hexdigest()
