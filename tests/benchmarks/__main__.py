"""`python -m tests.benchmarks [NAME…]`: seqthink beside its peers, as a Markdown table. Linux only.

It installs the peers first. It exits with 1 if a "must" is missed.
"""

import argparse
import compileall
import os
import sys
import sysconfig
import tempfile

from tests import peers
from tests.benchmarks import crowds, hooks, indexing, reads, scale, starting, writes
from tests.benchmarks.harness import Bench

MEASURES = {
    measure.__name__: measure
    for measure in (
        writes.sequential,
        writes.add_step,
        writes.process_thought,
        writes.growth,
        reads.resume,
        reads.cold_replay,
        reads.log_export,
        starting.start_up,
        starting.first_write,
        hooks.file_read,
        hooks.shared_files,
        reads.finding,
        scale.project_memory,
        scale.project_commands,
        indexing.word_index,
        indexing.deletion,
        writes.peak_memory,
        reads.memory_budget,
        crowds.stdio_writers,
        crowds.http_clients,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASURES))
    parser.add_argument("--scratch", help="a folder on the disk to measure, kept between runs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")

    peers.install()
    # Without bytecode, start-up takes twice as long.
    checkout = peers.ROOT.parent
    for folder in (checkout / "seqthink", checkout / "migrations", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)

    missed = False
    print("| Measure | Measured | Ratio | Must | Aim |\n|---|---|---|---|---|")
    # Not the system's temporary folder, which is often in memory and never syncs.
    with tempfile.TemporaryDirectory(dir=peers.ROOT) as scratch:
        for name in options.names or MEASURES:
            os.sync()  # or one measure's files slow the next one's fsyncs
            with Bench(options.scratch or scratch) as bench:
                for figure in MEASURES[name](bench):
                    print(figure.row(), flush=True)
                    missed |= figure.must is not None and not figure.meets(figure.must)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
