"""What has become of the cited files that are no longer under their names.

Nearly every project has some, and placing one takes git and a comparison of files. A hook asks
whenever a file is read, so the answers are kept for later processes.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from seqthink.domain.steps import Fingerprint
from seqthink.repo.project import Project
from seqthink.repo.settling import UntilChanged
from seqthink.repo.sources.locator import Locator

_PLACED_AT_ONCE = 50
_WORTH_A_LISTING = 10  # cited files in one folder


def vanished_among(project: Project, paths: Iterable[str]) -> list[str]:
    folders = _folders(project.root, tuple(paths))
    unseen = (path for folder in folders for path in folder.unlisted())
    # A name that is not listed may still be there in another case, so each one is tried.
    return [p for p in unseen if "\0" not in p and not os.access(f"{project.root}/{p}", os.F_OK)]


class _Folder:
    """The cited names in one folder. It is listed again only when it has changed."""

    def __init__(self, root: str, prefix: str, names: set[str]) -> None:
        self._path, self._prefix, self._names = f"{root}/{prefix}", prefix, names
        self._unlisted = UntilChanged[list[str]]()

    def unlisted(self) -> list[str]:
        if len(self._names) >= _WORTH_A_LISTING:
            with suppress(OSError, ValueError):
                return self._unlisted.get(os.stat(self._path), self._list)
        return self._paths(self._names)

    def _list(self) -> list[str]:
        return self._paths(self._names.difference(os.listdir(self._path)))

    def _paths(self, names: set[str]) -> list[str]:
        return [self._prefix + name for name in sorted(names)]


@lru_cache(maxsize=1)  # the cited paths seldom change between a server's calls
def _folders(root: str, paths: tuple[str, ...]) -> list[_Folder]:
    names_in: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        folder, slash, name = path.rpartition("/")
        names_in[folder + slash].add(name)
    return [_Folder(root, prefix, names) for prefix, names in names_in.items()]


def successors(
    locator: Locator,
    gone: Sequence[str],
    mark_of: Callable[[str], Fingerprint | None],
    *,
    look_again: bool,
) -> dict[str, list[str]]:
    """Today's paths for each cited path that has vanished. `mark_of` gives a citation of it.

    A file that was found nowhere is looked for again only with `look_again`, after a commit.
    """
    project = locator.files.project

    def exists(path: str) -> bool:
        return os.access(f"{project.root}/{path}", os.F_OK)

    if not gone:
        return {}
    key, head = f"vanished from {project.root}", project.commit()
    kept: dict[str, list[str]] = {}
    kept_at = None
    with suppress(ValueError, TypeError, AttributeError):
        kept_at, stored = json.loads(project.cache.get(key) if project.cache else b"")
        kept = {old: list(map(str, today)) for old, today in stored.items()}
    head = head if look_again or not kept else kept_at
    placed = {
        old: today
        for old in gone
        if (today := kept.get(old)) is not None
        and (all(map(exists, today)) if today else head == kept_at)
    }
    for old in [old for old in gone if old not in placed][:_PLACED_AT_ONCE]:
        today = list(locator.renames.known.get(old, ()))
        if mark := mark_of(old):
            today.append(locator.locate(mark).path)
        placed[old] = list(filter(exists, dict.fromkeys(today)))
    if project.cache and (head, placed) != (kept_at, kept):
        project.cache.put(key, json.dumps([head, placed]).encode())
    return placed
