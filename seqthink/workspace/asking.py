"""Things that only git knows. Each takes a process, so a plain write asks none."""

import os

from seqthink.workspace.git import ask_git
from seqthink.workspace.project import Project


def branches_elsewhere(project: Project) -> set[str]:
    """The branches that the repository's other work trees have checked out."""
    # A prunable one's folder was removed.
    trees = (tree for tree in _work_trees(project) if "branch" in tree and "prunable" not in tree)
    return {tree["branch"].removeprefix("refs/heads/") for tree in trees} - {project.branch()}


def work_tree_roots(project: Project) -> list[str]:
    return [tree["worktree"] for tree in _work_trees(project) if "worktree" in tree]


def _work_trees(project: Project) -> list[dict[str, str]]:
    listed = ask_git(project.root, "worktree", "list", "--porcelain") or b""
    trees = listed.decode(errors="replace").split("\n\n")
    return [dict(line.partition(" ")[::2] for line in tree.split("\n")) for tree in trees]


def person_name(project: Project | None) -> str:
    """Empty if neither the environment nor git has one."""
    name = os.fsencode(os.environ.get("SEQTHINK_AUTHOR", "")).strip()
    name = name or ask_git(project.root if project else os.sep, "config", "user.name") or b""
    return name.decode(errors="replace").strip()[:100]
