"""Where cited lines are today."""

import posixpath
from collections.abc import Iterable

from seqthink.domain.card import Place
from seqthink.domain.steps import Fingerprint
from seqthink.repo.project import Project
from seqthink.repo.settling import is_settled
from seqthink.repo.sources.citations import Lines, within
from seqthink.repo.sources.files import File, Files, relative
from seqthink.repo.sources.following import Found, follow
from seqthink.repo.sources.renames import Renames, could_be_renamed
from seqthink.repo.sources.sketch import cited_lines, describe
from seqthink.repo.sources.text import Text

_LATER_COMMITS = 5  # searched for lines that were cited before they were committed
_DEEPEST_WORK_TREE = 4  # folders below the root
_REMEMBERED = 4096

# What earlier calls found, by the version of the file and the fingerprint.
_remembered: dict[tuple[File, int], Found | None] = {}


class Locator:
    """Answers for the work tree as it is during one call. Make a new one for each call."""

    def __init__(self, project: Project) -> None:
        self.files = Files(project)
        self.renames = Renames(self.files)
        self._commits: dict[str, str | None] = {}
        self._versions: dict[tuple[str, str], list[Text]] = {}

    def locate(self, mark: Fingerprint) -> Place:
        """Today's path and lines. Lines that are gone from a file that is there are `changed`."""
        return self._locate(mark)[0]

    def renewed(self, mark: Fingerprint) -> Fingerprint | None:
        """The fingerprint of the cited lines as they are now, or None if they are gone."""
        place, file = self._locate(mark)
        if file is None or (place.lines is None and "lines" in mark):
            return None
        return self.take(file, place.lines)

    def take(self, file: File, lines: Lines | None) -> Fingerprint | None:
        """The fingerprint of lines that exist, or None if the file cannot be read."""
        text = self.files.read(file)
        if text is None:
            return None
        project, tree = self.files.project, self.files.work_tree_of(file)
        mark = describe(relative(file.real_path, tree.root), text, lines)
        if tree is not project:
            mark["tree"] = relative(tree.root, project.root)
        if tree.root not in self._commits:
            self._commits[tree.root] = tree.commit()
        if commit := self._commits[tree.root]:
            mark["commit"] = commit
            if project.remote:
                mark["remote"] = project.remote
        return mark

    def former_paths(self, path: str, among: Iterable[str] | None = None) -> list[str]:
        """The path, then those under which that file, or the files in that folder, may be cited.

        Without `among`, these are the renames that git knows. Given all the cited paths, it also
        returns vanished ones that only their content can place, as after a squash, and it runs
        git only if one has vanished. Either way, `locate` says which citations really are here.
        """
        path = posixpath.normpath(path)
        cited = list(among or ())
        former = [old for old in cited if old.endswith(f"/{path}")]  # in a nested work tree
        gone = [old for old in cited if not self.files.find(old)]
        if among is not None and not gone:
            return [path, *former]
        known = self.renames.known
        former += [old for old, today in known.items() if any(within(new, path) for new in today)]
        is_file = self.files.find(path) is not None
        for old in gone:
            unplaced = not any(map(self.files.find, known.get(old, ())))
            if unplaced and (not is_file or could_be_renamed(old, path)):
                former.append(old)
        return list(dict.fromkeys([path, *former]))

    def sketched(self, mark: Fingerprint) -> Fingerprint:
        """An older fingerprint with line hashes added, if git has the file as it was cited."""
        if "sample" in mark:
            return mark
        for text in self._committed_versions(mark.get("commit", ""), mark["path"]):
            if (found := follow(mark, text)) and not found.edited:
                sketched = mark | describe(mark["path"], text, found.lines)
                return sketched | {"lines": mark["lines"]} if "lines" in mark else sketched
        return mark

    def _locate(self, mark: Fingerprint) -> tuple[Place, File | None]:
        if "sample" not in mark:
            mark = self._without_work_tree(mark)
        path = mark["path"]
        file = self._in_nested_tree(mark) or self.files.find(path)
        found = self._follow(mark, file) if file else None
        if found is None and (elsewhere := self._elsewhere(mark, vanished=file is None)):
            path, found = elsewhere
            file = self.files.find(path)
        if file is None:
            return Place(path, None, "missing"), None
        if found is None or found.edited:
            return Place(path, found.lines if found else None, "changed"), file
        stayed = (path, found.lines) == (mark["path"], cited_lines(mark))
        return Place(path, found.lines, "same" if stayed else "moved"), file

    def _without_work_tree(self, mark: Fingerprint) -> Fingerprint:
        """The path of an older fingerprint may begin with the folder of a nested work tree."""
        project, parts = self.files.project, mark["path"].split("/")
        if file := self.files.find(mark["path"]):
            tree = self.files.work_tree_of(file)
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
            if self.files.find(shorter["path"]):
                ever_committed = self._committed_versions(mark.get("commit", ""), mark["path"])
                if not ever_committed and "sample" in self.sketched(shorter):
                    return shorter
        return mark

    def _in_nested_tree(self, mark: Fingerprint) -> File | None:
        """While the work tree in which a file was cited is there, its copy is the one meant."""
        return self.files.find(f"{mark['tree']}/{mark['path']}") if "tree" in mark else None

    def _follow(self, mark: Fingerprint, file: File) -> Found | None:
        key = (file, hash(repr(mark)))
        try:
            return _remembered[key]
        except KeyError:
            pass
        text = self.files.read(file)
        if text is None:
            return None
        found = follow(mark, text)
        if "sample" not in mark and "lines" in mark and _is_uncertain(mark, text, found):
            found = follow(self.sketched(mark), text)
        if is_settled(file.modified_ns):
            if len(_remembered) >= _REMEMBERED:
                _remembered.clear()
            _remembered[key] = found
        return found

    def _elsewhere(self, mark: Fingerprint, *, vanished: bool) -> tuple[str, Found | None] | None:
        """Another file that holds the lines, or that the cited file became without them."""
        # A file that is still there may be a new one, under the name that the cited file gave up.
        renamed = self.renames.known.get(mark["path"], [])
        if not vanished and not renamed:
            return None
        mark = self.sketched(mark)
        existing = [(path, file) for path in renamed if (file := self.files.find(path))]
        for path, file in existing:
            if found := self._follow(mark, file):
                return path, found
        if not vanished:
            return None
        return (existing[0][0], None) if existing else self.renames.by_content(mark)

    def _committed_versions(self, commit: str, path: str) -> list[Text]:
        if (commit, path) not in self._versions:
            git = self.files.git
            commits = [commit, *git.commits_after(commit, path, _LATER_COMMITS)]
            if len(self._versions) > 8:
                self._versions.clear()
            self._versions[commit, path] = [*git.texts((c, path) for c in commits).values()]
        return self._versions[commit, path]


def _is_uncertain(mark: Fingerprint, text: Text, found: Found | None) -> bool:
    """Whether a digest alone may mislead, so that asking git for the old file is worth its cost."""
    if found is None or found.edited or found.lines is None or found.lines != cited_lines(mark):
        return True
    head, last = text.outline.head_in(*found.lines), found.lines[1]
    return head is not None and head < last < text.outline.end_of(head, last)  # it may have grown
