"""What a write costs in time and in memory, beside the peers."""

import itertools

from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import Figure, compared, medians, peak_mib, round_trip


def add_step(bench):
    writers = map(bench.writer, (bench.seqthink(), bench.predecessor()))
    ours, theirs = medians(*writers, rounds=20, block=25)
    yield compared("`add_step`, over mcp-sequential-thinking 0.7.0", ours, theirs, limit=0.5)


def peak_memory(bench):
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

    servers = bench.seqthink(None, "--tools", "sequential"), bench.official()
    medians(*map(thinker, servers), rounds=30, block=100)
    ours, theirs = map(peak_mib, servers)
    measure = "Peak memory after 3,000 thoughts, over the official server"
    yield Figure(measure, f"{ours:.0f} MiB; {theirs:.0f} MiB", ours / theirs, limit=1)
