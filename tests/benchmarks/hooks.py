"""The hook, which a client runs after each file that its agent reads."""

import itertools
import json
import random
import subprocess

from seqthink import Journal
from tests.benchmarks.corpus import linked_step, write_session
from tests.benchmarks.harness import SEQTHINK, Figure, medians, ms, timed
from tests.benchmarks.starting import from_spawn, list_tools
from tests.workspace.repositories import cite_all, commit, write

_SESSIONS, _FILES = 3000, 300


def cited_project(bench):
    """A repository and its store, in which every third step cites lines of one of its files."""
    project, store = bench.folder("cited"), bench.folder("citing")
    if (store / "sessions").exists():
        return project, store
    names = [f"src/file{number}.py" for number in range(_FILES)]
    for name in [*names, "uncited.py"]:
        write(project, name, "".join(f"value_{line} = {name!r}\n" for line in range(300)))
    commit(project)
    places = [f"{name}:{line}-{line + 9}" for name in names for line in (1, 101, 201)]
    sources = [cite_all(project, [place])[0] for place in places]
    chance = random.Random(_SESSIONS)

    def step_at(number):
        step = linked_step(number)
        return step if number % 3 else step._replace(sources=chance.choice(sources))

    for number in range(_SESSIONS):
        write_session(store, f"session{number}", 30, project, step_at)
    with Journal(store, project=project) as journal:
        journal.list_sessions()
    return project, store


def file_read(bench):
    project, store = cited_project(bench)
    numbers = itertools.count()

    def read(name, has_notes):
        number = next(numbers)
        event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": str(project)}
        path = str(project / name.format(number % _FILES))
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
