"""A repository with many sessions, which cite its files and link to each other."""

import random
import shutil
from pathlib import Path
from typing import NamedTuple

from seqthink import Journal
from seqthink.domain.references import Viewpoint
from tests.benchmarks.corpus import linked_step, write_session
from tests.repo.repositories import cite_all, commit, git, write

STEPS, FILES = 30, 300
WITHOUT_SHARED_FILES = "before-sharing"  # a git branch
_OPEN_SESSIONS, _PINNED_STEPS, _RECENT_SESSIONS = 10, 10, 20
# For some of a session's steps: a link, and the step of an earlier session that it leads to.
_LINKS_ACROSS = {
    2: ("based_on", "s24"),  # a hypothesis rests on a decision
    10: ("supersedes", "s17"),  # a decision replaces another
    15: ("refutes", "s30"),  # evidence rules out a hypothesis
    22: ("resolves", "s27"),  # evidence answers a question
}


class LargeProject(NamedTuple):
    root: Path
    store: Path


def large_project(bench, sessions=None):
    """It is built once in a scratch folder. Every third step cites ten lines of one file."""
    sessions = sessions or bench.sessions
    root, store = bench.folder(f"project-{sessions}"), bench.scratch / f"store-of-{sessions}"
    if not store.exists():
        unfinished = bench.folder()
        _write_sessions(unfinished, root, sessions, _write_files(root))
        unfinished.rename(store)
    with Journal(store, project=root) as journal:
        journal.list_sessions()  # this builds the catalog
    return LargeProject(root, store)


def shared_clone(bench, sessions=None):
    """A clone that has the large project's sessions as shared files, with an empty store."""
    root = bench.scratch / f"clone-{sessions or bench.sessions}"
    if not root.exists():
        project, unfinished, store = large_project(bench, sessions), bench.folder(), bench.folder()
        git(bench.scratch, "clone", "-q", project.root, unfinished)
        git(unfinished, "branch", WITHOUT_SHARED_FILES)
        shutil.copytree(project.store, store, dirs_exist_ok=True)  # sharing adds to the logs
        with Journal(store, project=unfinished, shared=False) as journal:
            for summary in journal.list_sessions():
                journal.share(summary.id)
        commit(unfinished)
        unfinished.rename(root)
    return LargeProject(root, bench.folder())


def _write_files(root):
    """Returns the sources that steps may cite, three for each file."""
    names = [f"src/file{number}.py" for number in range(FILES)]
    for name in [*names, "uncited.py"]:
        write(root, name, "".join(f"value_{line} = {name!r}\n" for line in range(300)))
    commit(root)
    places = [f"{name}:{line}-{line + 9}" for name in names for line in (1, 101, 201)]
    return [cite_all(root, [place])[0] for place in places]


def _write_sessions(store, root, sessions, sources):
    chance = random.Random(sessions)
    unlinked = {target: [] for _, target in _LINKS_ACROSS.values()}  # the oldest first
    for index in range(sessions):
        steps = {number: linked_step(number) for number in range(1, STEPS + 1)}
        for number in range(3, STEPS + 1, 3):
            steps[number] = steps[number]._replace(sources=chance.choice(sources))
        if index % (sessions // _PINNED_STEPS) == 0:
            steps[3] = steps[3]._replace(pinned=True)
        others = []
        for number, (link, target) in _LINKS_ACROSS.items():
            if len(waiting := unlinked[target]) > _RECENT_SESSIONS:
                others.append(waiting.pop(-chance.randint(1, _RECENT_SESSIONS)))
                steps[number] = _linked(steps[number], link, others[-1].id)
        finalized = index < sessions - _OPEN_SESSIONS
        session = write_session(
            store, f"session{index}", STEPS, root, steps.get, others=others, finalized=finalized
        )
        for target, waiting in unlinked.items():
            waiting.append(Viewpoint(session.id).qualified(session.history.by_id[target]))


def _linked(step, link, target):
    value = target if link == "supersedes" else [*getattr(step, link), target]
    return step._replace(**{link: value})
