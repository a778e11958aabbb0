"""How soon a new process is of use."""

import subprocess

from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import SEQTHINK, Figure, medians, ms, timed
from tests.benchmarks.reads import large_store


def from_spawn(bench, start, use):
    def timer():
        seconds = timed(lambda: use(start()))
        bench.close()
        return seconds

    return timer


def list_tools(server):
    if not server.request("tools/list")["result"]["tools"]:
        raise RuntimeError("the server has no tools")


def start_up(bench):
    store = large_store(bench)

    def hook():
        argv = [SEQTHINK, "hook", "claude-code", "--store", store]
        start = b'{"hook_event_name": "SessionStart"}'
        done = subprocess.run(argv, input=start, stdout=-1, env=bench.env, cwd=bench.project)
        if not done.stdout:
            raise RuntimeError("the hook found no session")

    empty, full, official, hooked = medians(
        from_spawn(bench, bench.starting, list_tools),
        from_spawn(bench, lambda: bench.starting(store), list_tools),
        from_spawn(bench, bench.official, list_tools),
        lambda: timed(hook),
        rounds=21,
    )
    for stored, mine in (("no", empty), ("10,000", full)):
        measure = f"Spawn to `tools/list` with {stored} sessions over the official server's"
        yield Figure(measure, f"{ms(mine)}; {ms(official)}", mine / official, 0.9, 0.7)
    measure = "The start hook with 10,000 sessions over the official start-up"
    yield Figure(measure, f"{ms(hooked)}; {ms(official)}", hooked / official, 1, 0.5)


def first_write(bench):
    def write(server):
        list_tools(server)
        server.ok("add_step", content=thought())

    timers = (from_spawn(bench, start, write) for start in (bench.starting, bench.release))
    mine, released = medians(*timers, rounds=11)
    measure = "Spawn to the first write's reply over the first release's"
    yield Figure(measure, f"{ms(mine)}; {ms(released)}", mine / released, 1.1, 0.5)
