"""A file, a folder or some lines that someone asks about."""

import os
import posixpath
from typing import NamedTuple

from seqthink.domain.card import Place
from seqthink.repo.sources.citations import Lines, lines_in_locator, parse_source, within
from seqthink.repo.sources.files import Files, relative
from seqthink.repo.sources.resolving import Cited, resolve, spellings


class Spot(NamedTuple):
    path: str  # relative to the work tree. It need not exist.
    lines: Lines | None = None

    def overlaps(self, lines: Lines | None) -> bool:
        return bool(
            self.lines and lines and lines[0] <= self.lines[1] and self.lines[0] <= lines[1]
        )

    def holds(self, place: Place) -> bool:
        """For a place with no lines, the file is enough."""
        on_its_lines = not (self.lines and place.lines) or self.overlaps(place.lines)
        return within(place.path, self.path) and on_its_lines


def spot_named(files: Files | None, typed: str) -> Spot | None:
    """It may be written in any way that a source may. None if it is outside the project."""
    source = parse_source(typed)
    name, lines = spellings(source["uri"])[0], lines_in_locator(source.get("locator", ""))
    if files is None:
        return Spot(posixpath.normpath(name.replace("\\", "/")), lines)
    project = files.project
    paths = [os.path.normpath(os.path.join(base, name)) for base in (project.folder, project.root)]
    if not any(map(files.has_folder, paths)) and isinstance(cited := resolve(files, source), Cited):
        return Spot(
            relative(cited.file.real_path, files.work_tree_of(cited.file).root), cited.lines
        )
    if paths[0] == project.root:
        return Spot(".")
    inside = list(filter(None, map(files.real_path, paths)))
    found = next(filter(os.path.isdir, inside), None) or next(reversed(inside), None)
    return Spot(relative(found, project.root), lines) if found else None
