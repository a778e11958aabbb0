"""Deciding which file or folder of the project a citation or a question names, and which lines."""

import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from seqthink.domain.card import Place
from seqthink.domain.steps import Source
from seqthink.repo.sources.citations import (
    Lines,
    Mention,
    is_surely_a_path,
    lines_after,
    lines_before,
    lines_in_locator,
    mentions,
    parse_source,
    plain_text,
    within,
)
from seqthink.repo.sources.files import File, Files, relative

_FILE_URL = r"(?i)file:(?://(?:localhost)?)?(?=/|[a-z]:)|\w+://file(?=/)"  # also `vscode://file/`
_FILE_NAME = r"[\w./-]+\.[A-Za-z]\w{0,9}"
_LINES_AFTER = r"[:#]L?\d+(?:-L?\d+)?|`?,? \(?lines? \d+(?:(?:-| to )\d+)?"
_DRIVE = r"(?i)/(?:mnt/|cygdrive/)?([a-z]):?/"  # `/C:/` of a URL, `/c/` of Git Bash, `/mnt/c/`


class Cited(NamedTuple):
    file: File
    lines: Lines | None
    names_more: bool = False  # the citation also names other files


class Spot(NamedTuple):
    path: str  # relative to the work tree. It need not exist.
    lines: Lines | None = None

    def overlaps(self, lines: Lines | None) -> bool:
        return bool(
            self.lines and lines and lines[0] <= self.lines[1] and self.lines[0] <= lines[1]
        )

    def holds(self, place: Place) -> bool:
        """For a place with no lines, the file is enough. A folder reaches all that is in it."""
        on_its_lines = not (self.lines and place.lines) or self.overlaps(place.lines)
        is_above = place.path.endswith("/") and f"{self.path}/".startswith(place.path)
        return is_above or (within(place.path, self.path) and on_its_lines)


def spot_named(files: Files | None, typed: str) -> Spot | None:
    """It may be written in any way that a source may. None if it is outside the project."""
    source = parse_source(typed)
    name, lines = spellings(source["uri"])[0], lines_in_locator(source.get("locator", ""))
    if files is None:
        return Spot(posixpath.normpath(name.replace("\\", "/")), lines)
    project = files.project
    paths = [os.path.normpath(os.path.join(base, name)) for base in (project.folder, project.root)]
    if not any(map(files.has_folder, paths)) and isinstance(cited := resolve(files, source), Cited):
        real_path = cited.file.real_path
        return Spot(relative(real_path, files.work_tree_of(real_path).root), cited.lines)
    if paths[0] == project.root:
        return Spot(".")
    inside = list(filter(None, map(files.real_path, paths)))
    found = next(filter(os.path.isdir, inside), None) or next(reversed(inside), None)
    return Spot(relative(found, project.root), lines) if found else None


def folder_named(files: Files, source: Source) -> str | None:
    """The folder below the root that a source begins with, as in `pkg/` or `pkg/** (all of it)`."""
    uri = source["uri"].strip()
    first = plain_text(uri).partition(" ")[0].strip("`'\",:;")
    for name in (uri, first) if "/" in first else (uri,):
        paths = _readings(files, re.sub(r"(?:/\*{1,2})+$", "/", name))
        if folder := next(filter(files.has_folder, paths), None):
            return files.real_path(folder)
    return None


def resolve(files: Files, source: Source) -> Cited | str | None:
    """The first file that a source names, or why there is none, or None if it names no file."""
    uri, locator = source["uri"].strip(), source.get("locator", "")
    if file := _existing(files, uri):
        return Cited(file, lines_in_locator(locator))
    text = plain_text(uri)
    named: list[tuple[Mention, File]] = []
    problem, taken = None, 0
    for mention in mentions(text):
        if mention.start < taken:
            continue
        file = _existing(files, mention.name)
        if file is None and is_surely_a_path(text, mention, locator):
            found = _by_ending(files, mention.name)
            if isinstance(found, File):
                file = found
            else:
                problem = problem or found
            taken = mention.end
        if file:
            named.append((mention, file))
            taken = mention.end
    if not named:
        return problem

    file = named[0][1]
    spans = (_lines_of(text, mention, locator) for mention, other in named if other == file)
    names_more = any(other != file for _, other in named)
    return Cited(file, next(filter(None, spans), None), names_more)


def files_named(files: Files, note: str) -> list[Cited]:
    """The project's files that a note's text names, each with the lines that it gives."""
    text, found, taken = plain_text(note), [], 0
    for mention in mentions(text):
        if mention.start < taken:
            continue
        file: File | str | None = _existing(files, mention.name)
        if not file and re.fullmatch(_FILE_NAME, mention.name):
            file = _by_ending(files, mention.name)
        if isinstance(file, File):
            # A number further on in a sentence may count anything.
            after = re.match(_LINES_AFTER, text[mention.end :])
            lines = lines_before(text[: mention.start]) or lines_after(after[0] if after else "")
            found.append(Cited(file, lines))
            taken = mention.end
    return list(dict.fromkeys(found))


def spellings(name: str, *, windows: bool = os.name == "nt") -> list[str]:
    """The paths that a name may stand for, the most literal first."""
    if url := re.match(_FILE_URL, name):
        name = _unquoted(name[url.end() :])
    if windows and (drive := re.match(_DRIVE, name)):
        return [f"{drive[1].upper()}:/{name[drive.end() :]}", name]
    home = os.path.expanduser(name) if name.startswith(("~/", "~\\")) else name
    return list(dict.fromkeys([name, home, _unquoted(name), name.replace("\\", "/")]))


def _unquoted(name: str) -> str:
    if "%" not in name:
        return name
    from urllib.parse import unquote  # slow to import, for a hook

    return unquote(name)


def _lines_of(text: str, mention: Mention, locator: str) -> Lines | None:
    before, after = text[: mention.start], text[mention.end :]
    # What follows the next path is about that file.
    about_it = re.split(r"(?<![\w./-])[\w./-]+\.[A-Za-z]\w*(?=[:#]L?\d|`?,? \(?lines? )", after)[0]
    own = lines_before(before) or lines_after(about_it)
    if about_it != after or re.search(r"\.[A-Za-z]\w*$", after):
        return own
    if re.search(r"\d$", after) and not re.fullmatch(r"[:#]L?[\d-]+", after):
        # `parse_source` takes the end of "a.py#lines-3:9" or "a.py failed at 12:30" for a locator.
        if locator.isdigit():
            return lines_before(before) or lines_after(f"{after}:{locator}")
        return own or lines_in_locator(locator)
    return lines_in_locator(locator) or own


def _existing(files: Files, name: str) -> File | None:
    return next(filter(None, map(files.find, _readings(files, name))), None)


def _readings(files: Files, name: str) -> Iterator[str]:
    root = files.project.root
    for path in spellings(name):
        yield from (
            os.path.join(base, path) for base in dict.fromkeys([files.project.folder, root])
        )
        # A Markdown link may start with `/`, a diff with `a/`, and a person with the project.
        start, _, rest = path.partition("/")
        if start in ("", "a", "b", os.path.basename(root)) and rest[:1] not in ("", "/"):
            if start and files.has_folder(start):
                continue
            yield rest


def _by_ending(files: Files, name: str) -> File | str | None:
    """The one file whose path ends so, as for `Parser.java:12`, or else why there is none."""
    path = spellings(name)[0]
    bases = (files.project.folder, files.project.root)
    inside = [real for base in bases if (real := files.real_path(os.path.join(base, path)))]
    if not inside or any(map(os.path.lexists, inside)):  # elsewhere, or a folder or a pipe
        return None
    ending = "/" + path.replace("\\", "/").removeprefix(".../")
    found = [
        file for known in files.paths if known.endswith(ending) and (file := files.find(known))
    ]
    if len(found) > 1:
        return f"is not watched: {len(found)} files have that name. Give more of its path"
    return found[0] if found else "does not exist in the project"
