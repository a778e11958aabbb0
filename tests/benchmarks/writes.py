"""What one write costs, beside the peers and as a session grows."""

import itertools
import os

from tests.benchmarks.corpus import thought, write_session
from tests.benchmarks.harness import Figure, medians, memory_mib, ms, round_trip, timed


def thinker(server):
    numbers = itertools.count(1)
    return lambda: round_trip(
        server,
        "sequentialthinking",
        thought=thought(),
        thoughtNumber=next(numbers),
        totalThoughts=100_000,
        nextThoughtNeeded=True,
    )


def stager(server, **more):
    return lambda: round_trip(
        server,
        "process_thought",
        thought=thought(),
        total_thoughts=1_000_000,
        next_thought_needed=True,
        stage="Analysis",
        tags=["benchmark"],
        **more,
    )


def sequential(bench):
    log = os.open(bench.folder() / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    bench.callback(os.close, log)

    def fsync():
        os.write(log, b"x" * 1100)
        return timed(lambda: os.fsync(log))

    tools = "--tools", "sequential"
    servers = bench.seqthink(None, *tools), bench.official(), bench.release(*tools)
    mine, theirs, released, sync = medians(*map(thinker, servers), fsync, rounds=40, block=25)
    detail = f"{ms(mine)}; official {ms(theirs)}, fsync {ms(sync)}"
    measure = "`sequentialthinking` over the official server plus one fsync"
    yield Figure(measure, detail, mine / (theirs + sync), 1.7, 1.2)
    yield _of_the_release(released, released / (theirs + sync))


def add_step(bench):
    writers = map(bench.writer, (bench.seqthink(), bench.predecessor(), bench.release()))
    mine, theirs, released = medians(*writers, rounds=20, block=25)
    detail = f"{ms(mine)}; 0.7.0 {ms(theirs)}"
    yield Figure("`add_step`, times faster than 0.7.0", detail, theirs / mine, 6, 12, True)
    yield _of_the_release(released, theirs / released)


def _of_the_release(seconds, ratio):
    """These ratios move with the machine's load. This row tells that from a slower write."""
    return Figure("The same for seqthink 1.0.0", f"{ms(seconds)}; a ratio of {ratio:.3g}")


def process_thought(bench):
    ours, their_store = bench.seqthink(our_store := bench.folder()), bench.folder()
    think = stager(ours)
    for _ in range(1000):
        think()
    ours.ok("export_session", file_path="thoughts.json")
    (our_store / "exports").rename(their_store / "exports")
    predecessor = bench.predecessor(their_store)
    predecessor.ok("import_session", file_path="thoughts.json")
    mine, theirs = medians(think, stager(predecessor), rounds=6, block=10)
    measure = "`process_thought` at 1,000 thoughts, times faster than 0.7.0"
    yield Figure(measure, f"{ms(mine)}; 0.7.0 {ms(theirs)}", theirs / mine, 50, 150, True)


def growth(bench):
    store = bench.folder()
    servers = {}
    for steps in (100_000, 100):
        write_session(store, f"steps{steps}", steps, bench.project)
        servers[f"steps{steps}"] = bench.seqthink(store)
    for tool, timer in (
        ("add_step", bench.writer),
        ("process_thought", lambda server, name: stager(server, session_id=name)),
    ):
        timers = [timer(server, name) for name, server in servers.items()]
        late, early = medians(*timers, rounds=15, block=10)
        measure = f"`{tool}` at step 100,000 over step 100"
        yield Figure(measure, f"{ms(late)}; {ms(early)}", late / early, 1.3, 1)


def peak_memory(bench):
    servers = bench.seqthink(None, "--tools", "sequential"), bench.official()
    medians(*map(thinker, servers), rounds=100, block=100)
    mine, theirs = map(memory_mib, servers)
    measure = "Peak memory after 10,000 thoughts over the official server's"
    yield Figure(measure, f"{mine:.0f} MiB; official {theirs:.0f} MiB", mine / theirs, 1, 0.75)
