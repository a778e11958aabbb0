"""Tracing steps in a long history: a commit an hour for years, and a task in every fifty."""

import itertools
import random
import shutil
import subprocess
import sys
import time
from datetime import datetime, timezone

from seqthink import Step
from seqthink.domain import decide
from seqthink.domain.codec import decode, encode
from seqthink.domain.session import Session, evolve
from seqthink.domain.work import hashed
from seqthink.repo.sources.sketch import describe
from seqthink.repo.sources.text import Text
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store
from seqthink.write.calls import Call
from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import SEQTHINK, compared, medians, round_trip
from tests.benchmarks.hooks import hook
from tests.benchmarks.large_project import LargeProject
from tests.repo.repositories import git

_COMMITS_PER_TASK, _FILES, _TASKS_PER_FILE, _LINES = 50, 1000, 10, 50
# What becomes of ten tasks in a row. Only the unmerged ones keep their branches.
_FATES = ["squashed", "merged"] * 4 + ["unmerged"] * 2
_ROUNDS, _PULLED_COMMITS, _HOUR = 7, 20, 3600
_WHO = "Test <test@example.com>"


def path_of(number):
    return f"src/part{number % 32}/file{number}.py"


# Ten tasks cite it, and it is among the ten files that a tenth of the commits edit.
READ = path_of(0)


class History:
    """A stream for `git fast-import`, with the reflog and the tasks of the clone that made it."""

    def __init__(self, tasks):
        self._chance, self._marks = random.Random(tasks), itertools.count(1)
        self.stream, self.moves, self.tasks = [], [], []
        pulled = _ROUNDS * _PULLED_COMMITS
        self._time = int(time.time()) - (tasks * (_COMMITS_PER_TASK + 2) + pulled + 1) * _HOUR
        self._files = {
            path_of(n): [f"value_{line} = setting({n}, {line})\n" for line in range(_LINES)]
            for n in range(_FILES)
        }
        self._main = self._commit("main", "Begin", self._files)
        cited_files = tasks // _TASKS_PER_FILE
        for number in range(tasks):
            self._others_commit("main", _COMMITS_PER_TASK - 1)
            turn, file = divmod(number, cited_files)
            self._task(number, path_of(file), 3 * turn, _FATES[(file + 3 * turn) % len(_FATES)])
        self.start = self._main
        self._others_commit("upstream", pulled)

    def _others_commit(self, branch, count):
        for _ in range(count):
            path = path_of(self._chance.randrange(10 if self._chance.random() < 0.1 else _FILES))
            line = self._chance.randrange(3 * _TASKS_PER_FILE, _LINES)
            self._files[path][line] = f"value_{line} = tuned({self._time})\n"
            self._main = self._commit(
                branch, f"Tune {self._time}", {path: self._files[path]}, self._main
            )

    def _task(self, number, path, first, fate):
        """It rewrites two lines on a branch, and is noted before they are committed."""
        branch, subject, base = f"task-{number}", f"Compute the values of task {number}", self._main
        old, new = self._files[path], self._files[path].copy()
        new[first : first + 2] = (f"task_{number}_{n} = compute({number}, {n})\n" for n in (1, 2))
        self.moves += [
            (base, self._time + 1, "pull: Fast-forward"),
            (base, self._time + 2, f"checkout: moving from main to {branch}"),
        ]
        self.tasks.append((branch, base, self._time + 60, path, first, old.copy(), new.copy()))
        work = self._commit(branch if fate == "unmerged" else "main", subject, {path: new}, base)
        self.moves += [
            (work, self._time, f"commit: {subject}"),
            (base, self._time + 1, f"checkout: moving from {branch} to main"),
        ]
        if fate != "unmerged":
            self._files[path], parents = new, [base, work] if fate == "merged" else [base]
            self._main = self._commit("main", f"Pull request {number}", {path: new}, *parents)

    def _commit(self, branch, subject, files, *parents):
        self._time, mark = self._time + _HOUR, f":{next(self._marks)}"
        lines = [
            f"commit refs/heads/{branch}",
            f"mark {mark}",
            f"committer {_WHO} {self._time} +0000",
        ]
        lines += [f"data {len(subject)}", subject]
        lines += map(" ".join, zip(("from", "merge"), parents, strict=False))
        for path, content in files.items():
            lines += [f"M 100644 inline {path}", f"data {sum(map(len, content))}", "".join(content)]
        self.stream.append("\n".join(lines) + "\n")
        return mark


def long_history(bench):
    """It is built once in a scratch folder, and starts on main with nothing left to pull."""
    root, store = (bench.scratch / f"{name}-{bench.sessions}" for name in ("history", "its-store"))
    if not store.exists():
        shutil.rmtree(root, ignore_errors=True)
        git(bench.scratch, "init", "-qb", "main", root)
        history, marks, unfinished = History(bench.sessions), root / ".git/marks", bench.folder()
        command = ["git", "fast-import", "--quiet", f"--export-marks={marks}"]
        subprocess.run(command, cwd=root, input="".join(history.stream).encode(), check=True)
        ids = dict(map(str.split, marks.read_text().splitlines()))
        git(root, "reset", "-q", "--hard", ids[history.start])
        git(root, "tag", "start")
        git(root, "pack-refs", "--all")
        moves = [(ids[mark], *rest) for mark, *rest in history.moves]
        reflog = (f"{'0' * 40} {id_} {_WHO} {at} +0000\t{what}\n" for id_, at, what in moves)
        (root / ".git/logs/HEAD").write_text("".join(reflog))
        for branch, base, *rest in history.tasks:
            _write_task(Store(str(unfinished)), root, branch, ids[base], *rest)
        unfinished.rename(store)
    git(root, "checkout", "-qfB", "main", "start")
    return LargeProject(root, store)


def _write_task(store, root, branch, base, moment, path, first, old, new):
    lines = (first + 1, first + 2)
    mark = describe(path, Text("".join(new).encode(), path), lines) | {"commit": base}
    source = {"uri": path, "locator": "{}-{}".format(*lines), "fingerprint": mark}
    edited = hashed(*([line.encode() for line in text[first : first + 2]] for text in (new, old)))
    work = {"tree": str(root), "commit": base, "branch": branch}
    work["edits"] = [{"path": path, "lines": edited}]
    steps = [Step(thought()[:200], "evidence") for _ in range(4)]
    steps.append(Step(thought()[:80], "decision", sources=[source], based_on=["s4"]))
    header = {"id": branch.replace("-", ""), "title": thought()[:60]}
    session, chain, call = Session(header), HashChain(), Call("add_steps", "benchmark")
    at = datetime.fromtimestamp(moment, timezone.utc).isoformat(timespec="microseconds")
    store.create()
    with open(store.log_path(SESSIONS, session.id), "wb") as log:

        def append(event, **fields):
            line, stored = chain.seal(encode(call.entry(event, **fields)._replace(at=at)))
            chain.advance(stored)
            evolve(session, decode(stored))
            log.write(line)

        project = {"path": str(root), "branch": branch}
        append(
            decide.add_steps(session, steps, None)[0], session=header, project=project, work=work
        )
        if random.Random(branch).random() > 0.02:  # the others are left open
            append(decide.finalize(session, {"outcome": thought()[:200]}))


def tracing(bench):
    project = long_history(bench)
    note, start = hook(bench, project, READ, speaks=True), hook(bench, project, None, speaks=True)

    def after(*words):
        git(project.root, *words)
        return note()

    def command(*words):
        places = ["--store", project.store, "--project", project.root]
        return lambda: bench.run([SEQTHINK, *words, *places])[0]

    shutil.rmtree(project.store / "cache", ignore_errors=True)
    cold, _ = note(), start()
    bare, warm = medians(lambda: bench.run([sys.executable, "-c", "pass"])[0], note, rounds=21)
    yield compared("A hook that gives traced notes, over a bare interpreter", warm, bare, limit=6.5)

    # From the newer half, where `READ` has notes. Each is up to 25,000 commits behind main.
    names = git(project.root, "branch", "--list", "task-*", "--sort=committerdate").split()
    branches = iter(random.Random(0).sample(names[len(names) // 2 :], _ROUNDS))
    behind = iter(range((_ROUNDS - 1) * _PULLED_COMMITS, -1, -_PULLED_COMMITS))
    away, back, pulled, again = medians(
        lambda: after("checkout", "-q", next(branches)),
        lambda: after("checkout", "-q", "main"),
        lambda: after("merge", "-q", "--ff-only", f"upstream~{next(behind)}"),
        lambda: [note(), note()][1],  # a search for cited lines may take more than one hook
        rounds=_ROUNDS,
    )
    yield compared("The first hook after a checkout, over a warm one", away, again, limit=5)
    yield compared("The first hook after coming back, over the same", back, again, limit=5)
    yield compared("The first hook after a pull, over the same", pulled, again, limit=5)
    yield compared("The first hook without `cache/`, over the same", cold, warm)

    first_recall = command("recall")()
    timers = note, start, command("status"), command("recall")
    warm, brief, status, recall = medians(*timers, rounds=_ROUNDS)
    yield compared("The hook that gives the brief, over the same", brief, warm)
    yield compared("`status`, over the same", status, warm)
    yield compared("`recall` of all decisions, over the same", recall, warm)
    yield compared("The first such `recall`, which traces them all", first_recall, warm)
    yield _decision(bench, project)


def _decision(bench, project):
    store = shutil.copytree(project.store, bench.folder(), dirs_exist_ok=True)
    server = bench.seqthink(store, "--project", project.root)
    session_id = server.ok("create_session", title="Benchmark")["session_id"]
    with open(project.root / READ, "a") as file:
        file.write("edited = True\n")

    def decision():
        cited = {"kind": "decision", "sources": [f"{READ}:{_LINES + 1}"]}
        return round_trip(server, "add_step", session_id=session_id, content=thought(), **cited)

    ours, plain = medians(decision, bench.writer(server, session_id), rounds=5, block=5)
    return compared("`add_step` of a decision on an edited file, over a plain one", ours, plain)
