"""Where cited lines are today, and which citations may have come to a file.

Lines that are still in their file are found without git. For the rest, git names the files that
the cited one was renamed to and those that were written since, and these are compared by hashes.
What a search finds is remembered, and the next one looks only at what has changed after it.
"""

import os
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from seqthink.domain.card import Place
from seqthink.domain.steps import Fingerprint
from seqthink.repo.project import Project
from seqthink.repo.settling import is_settled
from seqthink.repo.sources.citations import Lines, within
from seqthink.repo.sources.files import File, Files, relative
from seqthink.repo.sources.following import MARGIN, Found, follow
from seqthink.repo.sources.git_history import OutOfTime
from seqthink.repo.sources.sketch import cited_lines, describe, lookup_keys, sample_of
from seqthink.repo.sources.text import Text, nearest

_UNASKED_SECONDS = 0.5  # after which a call that nobody asked for begins no further search
_LATER_COMMITS = 5  # searched for lines that were cited before they were committed
_DEEPEST_WORK_TREE = 4  # folders below the root
_COMPARED_FILES = 500
_NAMESAKES = 20  # files with the same name before the suffix, wherever they are
_COMPARED_BYTES = 6 * 1024 * 1024
_SIMILAR = 0.5  # the share of its lines that a renamed file keeps, as in git
_CACHE_FILES = 16  # over which the searches are spread, so that a hook reads few of them
_REMEMBERED = 4096

# What earlier calls found, by the version of the file and the fingerprint.
_remembered: dict[tuple[File, str, bool], Found | None] = {}


class _Search(NamedTuple):
    """What is remembered about a citation that was not found in its file."""

    head: str | None = None  # the commit at which it was last looked for
    names: Collection[str] = ()  # that git knows its file under
    holders: Collection[str] = ()  # other files that have the lines
    twins: Collection[str] = ()  # files that had such lines all along
    edited: Collection[str] = ()  # compared files that differed from the commit
    sparse: Any = None  # its lines and whether they are edited, if its file is left off the disk


class Locator:
    """Answers for the work tree as it is during one call. Make a new one for each call.

    With `unasked`, as for a hook, it searches once for a commit, and only for a moment. Otherwise
    it also looks again at what is not committed.
    """

    def __init__(self, project: Project, *, unasked: bool = False) -> None:
        self.files = Files(project, _UNASKED_SECONDS if unasked else None)
        self.git = self.files.git
        self.is_unasked = unasked
        self._commits: dict[str, str | None] = {}
        self._keys: dict[str, set[str]] = {}
        self._in_question: list[str] = []
        self._written: dict[str, dict[str, list[str]]] = {}  # by commit, then by stem or suffix

    def locate(self, mark: Fingerprint) -> Place:
        """Today's path and lines. Lines that are gone from a file that is there are `changed`."""
        return self._locate(mark)[0]

    def renewed(self, mark: Fingerprint) -> Fingerprint | None:
        """The fingerprint of the cited lines as they are now, or None if they are gone."""
        place, real_path = self._locate(mark)
        if real_path is None or (place.lines is None and "lines" in mark):
            return None
        return self.take(real_path, place.lines)

    def take(self, real_path: str, lines: Lines | None) -> Fingerprint | None:
        """The fingerprint of a folder, a file or lines that exist. None if they cannot be read."""
        project, tree = self.files.project, self.files.work_tree_of(real_path)
        path = relative(real_path, tree.root)
        if text := self.files.text(real_path):
            mark = describe(path, text, lines)
        elif self.files.has_folder(real_path):
            mark = {"path": f"{path}/", "sha256": ""}
        else:
            return None
        if tree is not project:
            mark["tree"] = relative(tree.root, project.root)
        if tree.root not in self._commits:
            self._commits[tree.root] = tree.commit()
        if commit := self._commits[tree.root]:
            mark["commit"] = commit
            if project.remote:
                mark["remote"] = project.remote
        return mark

    def keys_in(self, paths: Collection[str]) -> set[str]:
        """The `lookup_keys` of the citations that may have moved into these files or folders.

        `locate` says which really have. From now on it compares these files too, so that it finds
        lines that moved after its last search.
        """
        files = [*filter(self.files.find, paths)]
        for folder in () if self.is_unasked else filter(self.files.has_folder, paths):
            files += islice((p for p in self.files.paths if within(p, folder)), _COMPARED_FILES)
        self._in_question += files
        return set().union(*map(self._keys_of, files))

    def former_paths(
        self,
        paths: Collection[str],
        cited: Collection[str],
        commits_of: Callable[[list[str]], Mapping[str, str]],
    ) -> list[str]:
        """These paths, the folders above them, and the cited paths that were renamed to them.

        `commits_of` tells at which commit paths were first cited. Git runs only if a cited path
        has vanished, and then once for a commit.
        """
        root, git = self.files.project.root, self.git
        gone = [old for old in cited if "\0" not in old and not os.access(f"{root}/{old}", os.F_OK)]
        known = git.remembered("vanished") if gone else {}
        stale = [old for old in gone if old not in known or known[old][0] != git.head]
        if not self.is_unasked:  # it also looks at renames that are not committed
            stale = gone
        if stale:
            commits, before = commits_of([old for old in stale if old not in known]), known.copy()
            with suppress(OutOfTime):
                for old in stale:
                    since, names = known.get(old) or (commits.get(old, ""), [old])
                    known[old] = [git.head, git.later_names(names, since)]
            if known != before:
                git.keep("vanished")

        def leads_here(name: str) -> bool:
            return any(within(name, path) or f"{path}/".startswith(name) for path in paths)

        renamed = (old for old in gone if any(map(leads_here, known.get(old, ("", ()))[1])))
        above = (path[: at + 1] for path in paths for at, sign in enumerate(path) if sign == "/")
        endings = tuple(f"/{path}" for path in paths)
        nested = (old for old in cited if old.endswith(endings))  # in a work tree, as 1.0 wrote it
        return list(dict.fromkeys([*paths, *above, *nested, *renamed]))

    def paths_of(self, mark: Fingerprint) -> list[str]:
        """The cited path, and those that the last search found the file or the lines under."""
        search = self._last_search(mark)
        return list(dict.fromkeys([mark["path"], *search.names, *search.holders]))

    def as_cited(self, mark: Fingerprint) -> tuple[str, Text, Found] | None:
        """The commit and the text that have the lines as they were cited, if git has them."""
        path, commit = mark["path"], mark.get("commit", "")

        def commits() -> Iterable[str]:
            yield commit
            later = [each[0] for each in self.git.commits_on([path], commit)]
            yield from dict.fromkeys([*later[:_LATER_COMMITS], *later[-_LATER_COMMITS:]])

        for each in commits():
            text = self.git.texts(each, [path]).get(path)
            if text and (found := follow(mark, text)) and not found.edited:
                return each, text, found
        return None

    def completed(self, mark: Fingerprint) -> Fingerprint:
        """An earlier release's fingerprint with today's fields, if git has the lines as cited."""
        if "syntax" in mark or mark["path"].endswith("/"):
            return mark
        topic, key = _cache_key("completed", mark)
        known = self.git.remembered(topic)
        if not isinstance(known.get(key), dict) and known.get(key) != self.git.head:
            with suppress(OutOfTime):
                self.git.check_time()
                cited = self.as_cited(mark)
                known[key] = describe("", cited[1], cited[2].lines) if cited else self.git.head
                self.git.keep(topic)
        if not isinstance(known.get(key), dict):
            return mark
        added: Fingerprint = known[key] | {"path": mark["path"]}
        added.pop("lines", None)
        return mark | added

    def _locate(self, mark: Fingerprint) -> tuple[Place, str | None]:
        """The place, and the real path of its file or folder."""
        if mark["path"].endswith("/"):
            return self._locate_folder(mark)
        if "sample" not in mark:
            mark = self._without_work_tree(mark)
        path = mark["path"]
        # While the work tree in which a file was cited is there, its copy is the one meant.
        file = self.files.find(f"{mark['tree']}/{path}") if "tree" in mark else None
        file = file or self.files.find(path)
        found = self._follow(mark, file)
        if file and "syntax" not in mark and self._needs_completing(mark, file, found):
            found = self._follow(self.completed(mark), file)
        if not (found and found.is_certain):
            search = self._search(mark)
            if search.sparse and not file:
                lines, edited = search.sparse
                return _place(mark, path, Found(lines and (lines[0], lines[1]), edited)), None
            if elsewhere := self._best_place(self.completed(mark), search, found, bool(file)):
                path, found = elsewhere
                file = self.files.find(path)
        if file is None:
            return Place(path, None, "missing"), None
        return _place(mark, path, found), file.real_path

    def _locate_folder(self, mark: Fingerprint) -> tuple[Place, str | None]:
        path = mark["path"]
        if not self.files.has_folder(f"{mark.get('tree', '.')}/{path}"):
            search = _Search() if self.files.has_folder(path) else self._search(mark)
            today = [name for name in search.names if self.files.has_folder(name)]
            if len(today) == 1:  # else its files went several ways
                return Place(today[0], None, "moved"), self.files.real_path(today[0])
            if search.names and not search.sparse:
                return Place(path, None, "missing"), None
        return Place(path, None, "same"), None

    def _needs_completing(self, mark: Fingerprint, file: File, found: Found | None) -> bool:
        """Whether an earlier release's fields may mislead, so that asking git is worth its cost."""
        if found is None or found.edited:
            return True
        if "sample" in mark or not found.lines or not (text := self.files.read(file)):
            return False
        head, last = text.outline.head_in(*found.lines), found.lines[1]
        may_have_grown = head is not None and head < last < text.outline.end_of(head, last)
        return may_have_grown or found.lines != cited_lines(mark)

    def _without_work_tree(self, mark: Fingerprint) -> Fingerprint:
        """The path of a fingerprint from 1.0 may begin with the folder of a nested work tree."""
        project, parts = self.files.project, mark["path"].split("/")
        if file := self.files.find(mark["path"]):
            tree = self.files.work_tree_of(file.real_path)
            if tree is project:
                return mark
            path = relative(file.real_path, tree.root)
            return mark | {"path": path, "tree": relative(tree.root, project.root)}
        for depth in range(1, min(len(parts), _DEEPEST_WORK_TREE + 1)):
            shorter = mark | {"path": "/".join(parts[depth:])}
            if self.files.has_folder("/".join(parts[:depth])):
                continue
            if depth > 1 and "worktree" in parts[depth - 2]:  # as in `.claude/worktrees/NAME`
                return shorter
            if self.files.find(shorter["path"]) and "sample" not in self.completed(mark):
                return shorter if "sample" in self.completed(shorter) else mark
        return mark

    def _follow(self, mark: Fingerprint, file: File | None, its_file: bool = True) -> Found | None:
        if file is None:
            return None
        key = (file, repr(mark), its_file)
        with suppress(KeyError):
            return _remembered[key]
        text = self.files.read(file)
        found = follow(mark, text, is_its_file=its_file) if text else None
        if text and is_settled(file.modified_ns):
            if len(_remembered) >= _REMEMBERED:
                _remembered.clear()
            _remembered[key] = found
        return found

    def _best_place(
        self, mark: Fingerprint, search: _Search, at_home: Found | None, has_home: bool
    ) -> tuple[str, Found | None] | None:
        """Another file that has the lines, or that the cited file became without them."""
        # A file under the cited path may be a new one, which took the name that the old gave up.
        renamed = [name for name in search.names if name != mark["path"] and self.files.find(name)]
        places = [(name, self._follow(mark, self.files.find(name))) for name in renamed]
        for path in (path for path in search.holders if path not in renamed):
            places.append((path, self._moved_to(mark, path)))
            if not has_home and self._is_its_file(mark, path):
                renamed.append(path)
        scored = [
            (found.score + (path in search.names), path, found) for path, found in places if found
        ]
        if at_home:
            scored.append((at_home.score + 1, mark["path"], at_home))
        scored.sort(key=lambda each: -each[0])
        if scored and (len(scored) == 1 or scored[0][0] - scored[1][0] >= MARGIN):
            return scored[0][1:]
        return (renamed[0], None) if renamed and not has_home else None

    def _is_its_file(self, mark: Fingerprint, path: str) -> bool:
        """Whether a file is the cited one under another name, though git knows of no rename."""
        text = None if self.files.find(mark["path"]) else self.files.text(path)
        return text is not None and text.share_of(sample_of(mark)) >= _SIMILAR

    def _moved_to(self, mark: Fingerprint, path: str) -> Found | None:
        return self._follow(mark, self.files.find(path), self._is_its_file(mark, path))

    def _last_search(self, mark: Fingerprint) -> _Search:
        topic, key = _cache_key("searches", mark)
        with suppress(TypeError):
            return _Search(*self.git.remembered(topic).get(key, ()))
        return _Search()

    def _search(self, mark: Fingerprint) -> _Search:
        """The last search if nothing speaks against it, or if there is no time for another."""
        last, whole = self._last_search(mark), self.completed(mark)
        keys = lookup_keys(whole)
        if not self.files.find(mark["path"]):  # the file may have been renamed as a whole
            keys |= {f"s{found}" for found in sample_of(whole)}

        def holds(path: str) -> bool:
            if path == mark["path"] or keys.isdisjoint(self._keys_of(path)):
                return False
            return self._is_its_file(whole, path) or self._moved_to(whole, path) is not None

        seen = {*last.names, *last.holders, *last.twins}
        arrived = [path for path in self._in_question if path not in seen and holds(path)]
        is_current = last.head == self.git.head and all(map(self.files.find, last.holders))
        if self.is_unasked and is_current and not arrived:
            return last
        try:
            self.git.check_time()
            since = mark.get("commit", "") if last.head is None else last.head
            names = self.git.later_names(last.names or [mark["path"]], since)
        except OutOfTime:
            return last._replace(holders=[*last.holders, *arrived])
        compared = [] if mark["path"].endswith("/") else self._near(mark["path"], since)
        compared = list(dict.fromkeys([*last.holders, *arrived, *last.edited, *compared]))
        holders = [path for path in compared if path not in names and holds(path)]
        earlier = self.git.texts(mark.get("commit", ""), holders)
        twins = [
            path
            for path, text in earlier.items()
            if follow(whole, text, is_its_file=False) or text.share_of(sample_of(whole)) >= _SIMILAR
        ]
        edited = {change.before for change in self.git.uncommitted}
        search = _Search(
            self.git.head,
            names,
            [path for path in holders if path not in twins],
            sorted({*last.twins, *twins}),
            [path for path in compared if path in edited],
            self._left_out(whole),
        )
        self.git.extend_time()
        if search != last:
            topic, key = _cache_key("searches", mark)
            self.git.remembered(topic)[key] = search
            self.git.keep(topic)
        return search

    def _left_out(self, mark: Fingerprint) -> list[Any] | None:
        """The lines in the committed file, if a sparse checkout leaves that out."""
        path, left_out = mark["path"], self.git.left_out
        if path.endswith("/"):
            return [None, False] if any(name.startswith(path) for name in left_out) else None
        if path not in left_out:
            return None
        # A partial clone does not have the file at all, and so knows of no change.
        text = self.git.texts(self.git.head, [path]).get(path)
        found = follow(mark, text) if text else Found(cited_lines(mark), edited=False)
        return [found.lines and list(found.lines), found.edited] if found else [None, True]

    def _near(self, path: str, since: str) -> list[str]:
        """As many of the files written since a commit as can be afforded, the nearest first."""
        if since not in self._written:
            written, self._written[since] = self.git.written_since(since), defaultdict(list)
            for other in sorted(self.files.paths if written is None else written):
                for part in _stem_and_suffix(other):
                    self._written[since][part].append(other)
        namesakes, kin = (self._written[since][part] for part in _stem_and_suffix(path))
        # In sorted paths, those of the same and of nearby folders stand around its own place.
        indexes = nearest(range(len(kin)), bisect_left(kin, path), _COMPARED_FILES)
        budget, affordable = _COMPARED_BYTES, []
        for other in (*namesakes[:_NAMESAKES], *(kin[index] for index in indexes)):
            if (file := self.files.find(other)) and file.size <= budget:
                budget -= file.size
                affordable.append(other)
        return affordable

    def _keys_of(self, path: str) -> set[str]:
        if path not in self._keys:
            text = self.files.text(path)
            self._keys[path] = text.keys if text else set()
        return self._keys[path]


def _place(mark: Fingerprint, path: str, found: Found | None) -> Place:
    if found is None or found.edited:
        return Place(path, found.lines if found else None, "changed")
    stayed = (path, found.lines) == (mark["path"], cited_lines(mark))
    return Place(path, found.lines, "same" if stayed else "moved")


def _cache_key(topic: str, mark: Fingerprint) -> tuple[str, str]:
    """The topic under which something about a citation is remembered, and its key there."""
    path = mark["path"].encode(errors="replace")
    cited = repr([mark.get(key) for key in ("path", "lines", "commit")]).encode()
    return (
        f"{topic} {zlib.crc32(path) % _CACHE_FILES}",
        f"{zlib.crc32(cited):x} {mark['sha256'][:12]}",
    )


def _stem_and_suffix(path: str) -> tuple[str, str]:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return (stem, f".{suffix}") if stem else (suffix, ".")
