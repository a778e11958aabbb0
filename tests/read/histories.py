"""A team's random git history, with notes whose truth is known.

Each task rewrites one function and puts its own name into the new lines. So the files of a checkout
tell whose work is there, and seqthink has no part in the truth.
"""

import random
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from seqthink import Journal
from seqthink.domain.card import card_of
from seqthink.hooks.conversation import Conversation
from tests.repo.repositories import git, write

FILES, FUNCTIONS = ("net.py", "store/cache.py", "store/disk.py"), 12
STUDIED = (FILES[0], 0)  # no task changes it, or a note on it would be about that task's commit
MERGES = ("merge commit", "fast-forward", "rebase", "squash")
USUAL_LINES = ("    log.debug('entering')", "    result = None", "    check_arguments(request)")


@dataclass
class Task:
    name: str
    path: str
    function: int
    tree: Path
    branch: str
    lines: list = field(default_factory=list)
    state: str = "open"  # then merged, reverted or dropped
    landed: list = field(default_factory=list)  # the arguments with which git reverts it
    reverts: list = field(default_factory=list)


@dataclass
class Note:
    reference: str
    task: Task | None  # None if it changed no code
    commit: str
    moment: str


def _body(number):
    return [f"    value = lookup(request, {number}, 'plain')", f"    retry(value, times={number})"]


def _file(bodies):
    return "".join(
        "\n".join(
            [f"def handler_{number}(request):", *body, "    return value", *[""] * 4, "# end\n"]
        )
        for number, body in enumerate(bodies)
    )


class Clock:
    """The time for git and for seqthink. In real time, several tasks would fall within a second."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self._seconds = monkeypatch, int(time.time()) - 6 * 3600
        clock = self

        class Simulated(datetime):
            @classmethod
            def now(cls, zone=None):
                return datetime.fromtimestamp(clock._seconds, zone)

        monkeypatch.setattr("seqthink.clock.datetime", Simulated)
        self.advance(0)

    def advance(self, seconds):
        self._seconds += seconds
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            self._monkeypatch.setenv(name, f"{self._seconds} +0000")


class Team:
    """One person's clone and store, and a forge at which others merge, change and revert."""

    def __init__(self, folder, seed, clock):
        self.clock = clock
        self.folder, self.random, self.store = folder, random.Random(seed), folder / "store"
        self.forge, self.main = folder / "forge", folder / "main"
        self.tasks, self.notes, self.releases, self.story = [], [], [], []
        self.counts, self.wrong = Counter(), []
        self.forge.mkdir()
        git(self.forge, "init", "-qb", "main")
        for path in FILES:
            write(self.forge, path, _file(map(_body, range(FUNCTIONS))))
        self._commit(self.forge, "Begin")
        git(folder, "clone", "-q", self.forge, self.main)

    def live(self, turns):
        actions = {
            self.do_task: 8,
            self.merge: 7,
            self.review: 2,
            self.drop: 2,
            self.revert: 2,
            self.restore: 1,
            self.study: 2,
            self.branch_release: 1,
            self.prune: 1,
            self.ask: 3,
        }
        for action in self.random.choices([*actions], [*actions.values()], k=turns):
            self.story.append(action.__name__)
            self.clock.advance(self.random.choice([1, 20, 300]))
            action()
        self.ask(everywhere=True)

    def do_task(self):
        taken = {(t.path, t.function) for t in self.tasks if t.state != "dropped"} | {STUDIED}
        free = [(p, n) for p in FILES for n in range(FUNCTIONS) if (p, n) not in taken]
        if not free:
            return
        # A dropped spike's function is often rewritten again, and the two must not be confused.
        again = [(t.path, t.function) for t in self.tasks if (t.path, t.function) in free]
        name = f"task{len(self.tasks)}x"
        place = self.random.choice(["branch", "branch", "tree", "detached", "main", "late branch"])
        task = Task(name, *self.random.choice(again or free), self.main, name)
        self.tasks.append(task)
        if place in ("tree", "detached"):
            task.tree = self.folder / name
            how = ["-b", name] if place == "tree" else ["--detach"]
            git(self.main, "worktree", "add", "-q", *how, task.tree)
        elif place == "branch":
            git(self.main, "checkout", "-qb", name)
        moments = [m for m in ("before", "during", "after") if self.random.random() < 0.45] or [
            "during"
        ]
        if place == "late branch":  # a note before the first edit would belong to main
            moments = [m for m in moments if m != "before"] or ["during"]
        # On main, only a session that goes on shows that the next commit is a note's work.
        finalizes = self.random.random() < 0.5 or (place == "main" and moments == ["before"])
        self.story.append(f"{name}: {place}, notes {moments}, finalized {finalizes}")
        with Journal(self.store, project=task.tree) as journal:
            session = journal.create_session(name)

            def note(moment):
                if moment in moments:
                    self._note(journal, session, task, moment)
                self.clock.advance(self.random.choice([0, 0, 1, 60]))

            note("before")
            self._edit(task.tree, task, self._new_lines(task, self.random.randint(1, 5)))
            note("during")
            if self.random.random() < 0.3:
                self._edit(task.tree, task, self._reworded(task, 0.4))
            if place in ("late branch", "detached"):
                git(task.tree, "checkout", "-qb", name)
            self._commit(task.tree, f"Rewrite a handler for {name}")
            note("after")
            if finalizes:
                journal.finalize_session(session, {"outcome": "Done."})
        if place == "main":
            task.state, task.landed, task.branch = "merged", [self._head(self.main)], ""
            git(self.forge, "pull", "-q", "--ff-only", self.main, "main")
        elif task.tree == self.main:
            git(self.main, "checkout", "-q", "main")

    def review(self):
        """Its author rewrites the work, in a new commit or the old one, and may rebase it."""
        if task := self._pick("open"):
            git(task.tree, "checkout", "-q", task.branch)
            before = set(task.lines)
            self._edit(task.tree, task, self._reworded(task, self.random.choice([0.3, 1])))
            amends = self.random.random() < 0.5
            subject = f"{'Rewrite a handler for' if amends else 'Answer the review of'} {task.name}"
            self._commit(task.tree, subject, *["--amend"] * amends)
            # Unless a hook sees it, work without one of its old lines is lost with its branch.
            if not any(task.name in line for line in before.intersection(task.lines)):
                self._start_a_conversation(task.tree)
            if self.random.random() < 0.5:
                git(task.tree, "rebase", "-q", "main")
            git(self.main, "checkout", "-q", "main")

    def merge(self):
        if not (task := self._pick("open")):
            return
        how, start = self.random.choice(MERGES), self._head(self.forge)
        if how == "fast-forward":
            git(task.tree, "checkout", "-q", task.branch)
            git(task.tree, "rebase", "-q", "main")
            git(self.main, "checkout", "-q", "main")
        git(self.forge, "fetch", "-q", self.main, f"+{task.branch}:pull")
        git(self.forge, "checkout", "-q", "pull")
        if is_changed := len(task.lines) > 2 and self.random.random() < 0.3:
            self._edit(self.forge, task, self._reworded(task, 0.3))
            self._commit(self.forge, "Apply suggestions")
        if how == "rebase":
            git(self.forge, "rebase", "-q", "--force-rebase", "--ignore-date", "main")
        git(self.forge, "checkout", "-q", "main")
        option = {"merge commit": "--no-ff", "squash": "--squash"}.get(how, "--ff-only")
        git(self.forge, "merge", "-q", "--no-edit", option, "pull")
        if how == "squash":
            self._commit(self.forge, f"Pull request {len(self.story)}")
        task.state, head = "merged", self._head(self.forge)
        task.landed = ["-m1", head] if how == "merge commit" else [f"{start}..{head}"]
        self.story.append(f"{task.name}: {how}, changed {is_changed}")
        self._pull()
        if self.random.random() < 0.8:
            self._delete(task)

    def drop(self):
        if task := self._pick("open"):
            task.state = "dropped"
            self._delete(task)

    def revert(self):
        if task := self._pick("merged"):
            task.state = "reverted"
            self._undo(task)
            task.reverts.append(self._head(self.forge))

    def restore(self):
        if task := self._pick("reverted"):
            task.state = "merged"
            self._undo(task)

    def study(self):
        """A session that changes no code."""
        with Journal(self.store, project=self.main) as journal:
            session = journal.create_session("Study")
            self._note(journal, session, None, "study")
            if self.random.random() < 0.5:
                journal.finalize_session(session, {"outcome": "Understood."})

    def branch_release(self):
        self.releases.append(f"release-{len(self.story)}")
        git(self.main, "branch", self.releases[-1])

    def prune(self):
        """Git keeps a reflog for a month, and some conversation starts within that time."""
        self._start_a_conversation(self.main)
        git(self.main, "reflog", "expire", "--expire=now", "--all")
        git(self.main, "gc", "-q", "--prune=now")

    def ask(self, everywhere=False):
        branches = [(self.main, name) for name in self.releases]
        branches += [(task.tree, task.branch) for task in self.tasks if task.branch]
        chosen = self.random.sample(branches, min(len(branches), 4 if everywhere else 1))
        for tree, branch in [*chosen, (self.main, "main")]:
            git(tree, "checkout", "-q", branch)
            answers = self.answers(tree)
            for note in self.notes:
                told, truth = answers[note.reference], self._truth(note, tree)
                self.counts[told] += 1
                if told not in (truth, "unknown"):
                    name = note.task and note.task.name
                    self.wrong.append(f"{name} ({note.moment}) on {branch}: {told}, but {truth}")
        if everywhere or self.random.random() < 0.3:
            shutil.rmtree(self.store / "cache", ignore_errors=True)
            assert self.answers(self.main) == answers

    def answers(self, tree):
        references = [note.reference for note in self.notes]
        with Journal(self.store, project=tree) as journal:
            history = journal.reader.view().history(references)
        found = {name: card_of(history, name).applies for name in references}
        return {name: applies["state"] if applies else "holds" for name, applies in found.items()}

    def _start_a_conversation(self, tree):
        with Journal(self.store, project=tree) as journal:
            Conversation(journal.reader, "claude-code", "later").start()

    def _truth(self, note, tree):
        history = git(tree, "rev-list", "HEAD").split()
        if note.task is None:
            return "holds" if note.commit in history else "unmerged"
        if note.task.name in (tree / note.task.path).read_text():
            return "holds"
        return "reverted" if set(note.task.reverts) & set(history) else "unmerged"

    def _note(self, journal, session, task, moment):
        path, number = (task.path, task.function) if task else STUDIED
        lines = (Path(journal.project.root) / path).read_text().splitlines()
        first = lines.index(f"def handler_{number}(request):") + 1
        sources = [f"{path}:{first}-{lines.index('    return value', first) + 1}"]
        receipt = journal.add_step(session, moment, kind="decision", sources=sources)
        reference = f"{session}:{receipt.steps[0].id}"
        self.notes.append(Note(reference, task, self._head(journal.project.root), moment))

    def _new_lines(self, task, count):
        own = [self._line(task) for _ in range(count)]
        return own + self.random.sample(USUAL_LINES, self.random.randint(0, count // 2))

    def _line(self, task):
        return f"    value = {task.name}(value, limit={self.random.randrange(10**6)})"

    def _reworded(self, task, share):
        places = self.random.sample(range(len(task.lines)), max(1, round(share * len(task.lines))))
        return [self._line(task) if n in places else line for n, line in enumerate(task.lines)]

    def _edit(self, tree, task, new_lines):
        lines = (tree / task.path).read_text().split("\n")
        start = lines.index(f"def handler_{task.function}(request):") + 1
        end = lines.index("    return value", start)
        kept = [line for line in lines[start:end] if line not in task.lines]
        kept = kept if task.lines else self.random.choice([kept, kept[:1], []])
        lines[start:end], task.lines = [*kept, *new_lines], new_lines
        write(tree, task.path, "\n".join(lines))

    def _undo(self, task):
        start = self._head(self.forge)
        git(self.forge, "revert", "--no-edit", *task.landed)
        task.landed = [f"{start}..{self._head(self.forge)}"]
        self.story.append(f"{task.name} is {task.state}")
        self._pull()

    def _delete(self, task):
        if task.tree != self.main:
            git(self.main, "worktree", "remove", task.tree)
        git(self.main, "branch", "-qD", task.branch)
        task.branch = ""

    def _pick(self, state):
        found = [task for task in self.tasks if task.state == state]
        return self.random.choice(found) if found else None

    def _pull(self):
        git(self.main, "pull", "-q", "--ff-only")

    def _commit(self, tree, subject, *options):
        git(tree, "add", "-A")
        git(tree, "commit", "-qm", subject, *options)

    def _head(self, tree):
        return git(tree, "rev-parse", "HEAD").strip()
