"""Two things that only git knows. Each takes a process, so neither is asked during a write."""

import os

from seqthink.workspace.git import ask_git
from seqthink.workspace.project import Project


def branches_elsewhere(project: Project) -> set[str]:
    """The branches that the repository's other work trees have checked out."""
    listed = (ask_git(project.root, "worktree", "list", "--porcelain") or b"").decode(
        errors="replace"
    )
    branches = set()
    for tree in listed.split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in tree.split("\n"))
        if "branch" in facts and "prunable" not in facts:  # else its folder was removed
            branches.add(facts["branch"].removeprefix("refs/heads/"))
    return branches - {project.branch()}


def person_name(project: Project | None) -> str:
    """Empty if neither the environment nor git has one."""
    name = os.fsencode(os.environ.get("SEQTHINK_AUTHOR", "")).strip()
    name = name or ask_git(project.root if project else os.sep, "config", "user.name") or b""
    return name.decode(errors="replace").strip()[:100]
