"""The hook, which a client runs after each file that its agent reads."""

import itertools
import json
import subprocess

from seqthink import Journal
from tests.benchmarks.harness import SEQTHINK, Figure, medians, ms, timed
from tests.benchmarks.large_project import FILES, large_project
from tests.benchmarks.starting import from_spawn, list_tools


def file_read(bench):
    project, store = large_project(bench)
    numbers = itertools.count()

    def read(name, has_notes):
        number = next(numbers)
        event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": str(project)}
        path = str(project / name.format(number % FILES))
        event |= {"session_id": f"conversation{number}", "tool_input": {"file_path": path}}
        argv = [SEQTHINK, "hook", "claude-code", "--store", store]
        said = subprocess.check_output(argv, input=json.dumps(event).encode(), env=bench.env)
        if bool(said) != has_notes:
            raise RuntimeError(f"for {path} the hook said {said!r}")

    cited, uncited, official = medians(
        lambda: timed(lambda: read("src/file{}.py", True)),
        lambda: timed(lambda: read("uncited.py", False)),
        from_spawn(bench, bench.official, list_tools),
        rounds=21,
    )
    for which, mine in (("100 steps cite", cited), ("no step cites", uncited)):
        measure = f"The hook on a file that {which}, 3,000 sessions, over the official start-up"
        yield Figure(measure, f"{ms(mine)}; {ms(official)}", mine / official, 0.5, 0.25)


def shared_files(bench):
    project, store = large_project(bench, 1000)
    empty, numbers = bench.folder(), itertools.count()
    with Journal(store, project=project, shared=False) as journal:
        for summary in journal.list_sessions():
            journal.share(summary.id)

    def index():
        with Journal(empty, project=project) as journal:
            if len(journal.list_sessions()) != 1000:
                raise RuntimeError("the shared sessions were not all found")

    yield Figure("Indexing 1,000 shared sessions of 30 steps in a fresh clone", ms(timed(index)))

    def hook(event, *options):
        sent = json.dumps(event | {"cwd": str(project), "session_id": f"talk{next(numbers)}"})
        argv = [SEQTHINK, "hook", "claude-code", "--store", *options]
        if not subprocess.check_output(argv, input=sent.encode(), env=bench.env):
            raise RuntimeError(f"the hook said nothing to {event}")

    read = {"tool_name": "Read", "tool_input": {"file_path": str(project / "src/file7.py")}}
    for moment, event in [
        ("on a file read", {"hook_event_name": "PostToolUse", **read}),
        ("at the start", {"hook_event_name": "SessionStart", "source": "startup"}),
    ]:
        shared, stored = medians(
            lambda event=event: timed(lambda: hook(event, empty)),
            lambda event=event: timed(lambda: hook(event, store, "--no-shared")),
            rounds=21,
        )
        measure = f"The hook {moment}, 1,000 shared sessions over the same in the store"
        yield Figure(measure, f"{ms(shared)}; {ms(stored)}", shared / stored, 2, 1.2)
