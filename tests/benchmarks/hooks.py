"""The hook, which a client runs after its agent's tools. In CPU time, with that of any git."""

import hashlib
import json
import shutil
import sys
import time
import uuid

import orjson

from seqthink import Journal, Step
from tests.benchmarks.harness import SEQTHINK, compared, medians
from tests.benchmarks.large_project import (
    WITHOUT_SHARED_FILES,
    LargeProject,
    large_project,
    shared_clone,
)
from tests.repo.repositories import commit, git, write

CITED, UNCITED = "src/file7.py", "uncited.py"


def hook(bench, project, path, *, speaks, output=None):
    """A timer for a new conversation's read of that file. Without a path, for its start.

    With an `output`, it is for a shell command that names the file and prints that.
    """
    event = {"hook_event_name": "SessionStart", "source": "startup"}
    if path:
        read = {"tool_name": "Read", "tool_input": {"file_path": str(project.root / path)}}
        if output is not None:
            read = {"tool_name": "Bash", "tool_input": {"command": f"show {path}"}}
            read["tool_response"] = {"stdout": output}
        event = {"hook_event_name": "PostToolUse", **read}

    def timer():
        sent = json.dumps(event | {"cwd": str(project.root), "session_id": uuid.uuid4().hex})
        seconds, said = bench.run([SEQTHINK, "hook", "claude-code", "--store", project.store], sent)
        if bool(said) != speaks:
            raise RuntimeError(f"to {event} the hook said {said!r}")
        return seconds

    return timer


def warm_hooks(bench):
    project = large_project(bench)
    log = "".join(f"tests/test_part{n}.py::test_case_{n} PASSED\n" for n in range(100))
    lines = "".join((project.root / CITED).read_text().splitlines(keepends=True)[95:135])
    silent, note, silent_shell, shell_note, brief, bare = medians(
        hook(bench, project, UNCITED, speaks=False),
        hook(bench, project, CITED, speaks=True),
        hook(bench, project, UNCITED, speaks=False, output=log),
        hook(bench, project, CITED, speaks=True, output=lines),
        hook(bench, project, None, speaks=True),
        lambda: bench.run([sys.executable, "-c", "pass"])[0],
        rounds=21,
    )
    yield compared("A hook with nothing to say, over a bare interpreter", silent, bare, limit=5)
    yield compared("The same after a command that printed 100 lines", silent_shell, bare, limit=5)
    yield compared("A hook that gives notes, over a bare interpreter", note, bare, limit=6.5)
    yield compared("The same after a command that showed their lines", shell_note, bare, limit=6.5)
    yield compared("The hook that gives the brief, over a bare interpreter", brief, bare)
    outputs = (log * (mebibytes * 2**20 // len(log)) + lines for mebibytes in (16, 4))
    timers = [hook(bench, project, CITED, speaks=True, output=output) for output in outputs]
    yield compared(
        "A hook after 16 MiB of output, over 4 MiB", *medians(*timers, rounds=3), limit=4
    )


def fresh_clone(bench):
    clone = shared_clone(bench)

    def first_notes():
        shutil.rmtree(clone.store, ignore_errors=True)
        return hook(bench, clone, CITED, speaks=True)()

    def parse_and_hash():
        started = time.process_time()
        for path in (clone.root / ".seqthink" / "shared").iterdir():
            content = path.read_bytes()
            orjson.loads(content)
            hashlib.sha256(content).digest()
        return time.process_time() - started

    ours, least = medians(first_notes, lambda: medians(parse_and_hash, rounds=3)[0], rounds=3)
    measure = "A fresh clone until a file's notes come, over parsing and hashing its shared files"
    yield compared(measure, ours, least, limit=15)


def branch_trip(bench):
    def after_checkout(branch, timer):
        git(clone.root, "checkout", "-q", branch)
        return timer()

    clone = shared_clone(bench)
    silent, notes = (hook(bench, clone, CITED, speaks=speaks) for speaks in (False, True))
    notes()
    away, back, warm = medians(
        lambda: after_checkout(WITHOUT_SHARED_FILES, silent),
        lambda: after_checkout("main", notes),
        notes,
        rounds=7,
    )
    measure = "The first hook on a branch without the shared files, over a warm one"
    yield compared(measure, away, warm, limit=3)
    yield compared("The first hook after coming back, over the same", back, warm, limit=3)


def deleted_files(bench):
    def add(folder, count):
        paths = [f"{folder}/part{n // 100}/file{n}.py" for n in range(count)]
        for path in paths:
            write(before.root, path, "".join(f"value_{n} = {path!r}\n" for n in range(20)))
        commit(before.root)
        return paths

    store = bench.folder()
    before, after = (LargeProject(bench.folder(), store) for _ in range(2))
    cited = add("old", bench.sessions)
    steps = [Step(f"Keep {path}.", "decision", sources=[f"{path}:2-5"]) for path in cited]
    with Journal(store, project=before.root) as journal:
        session_id = journal.create_session("Cite many files")
        for start in range(0, len(steps), 50):
            journal.add_steps(session_id, steps[start : start + 50])
    read = add("new", 50 * bench.sessions)[0]
    git(before.root, "clone", "--quiet", "--shared", ".", after.root)
    git(after.root, "rm", "-rq", "old")
    commit(after.root)
    for moment, path in (("on a file read", read), ("at the start", None)):
        timers = [hook(bench, project, path, speaks=not path) for project in (after, before)]
        slowest = max(timers[0]() for _ in range(5))
        deleted, present = medians(*timers, rounds=11)
        measure = f"A repeated hook {moment} once the cited files are deleted, over one before"
        yield compared(measure, deleted, present, limit=2)
        yield compared(
            "The slowest of its first five, which search, over the same", slowest, present
        )
