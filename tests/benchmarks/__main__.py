"""`python -m tests.benchmarks [PART…]`: what users feel, as a Markdown table. Linux only.

It installs the peers first. It exits with 1 if a ratio is beyond its limit.
"""

import argparse
import compileall
import os
import sys
import tempfile

from tests import peers
from tests.benchmarks import hooks, long_history, page, scale, starting, writes
from tests.benchmarks.harness import Bench

PARTS = {
    "start": starting.start,
    "hooks": hooks.warm_hooks,
    "clone": hooks.fresh_clone,
    "branch": hooks.branch_trip,
    "deleted": hooks.deleted_files,
    "tracing": long_history.tracing,
    "search": scale.first_search,
    "write": writes.add_step,
    "memory": writes.peak_memory,
    "growth": scale.growth,
    "page": page.project_page,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--scratch", help="a folder that keeps the generated projects between runs")
    parser.add_argument("--sessions", type=int, default=1000, help="in the large project")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.sessions < 100:
        parser.error("--sessions must be at least 100")

    peers.install()
    for folder in ("seqthink", "migrations"):  # without bytecode, a start takes twice as long
        compileall.compile_dir(peers.ROOT.parent / folder, quiet=2)

    missed = False
    print("| Measure | Measured | Ratio | Limit |\n|---|---|---|---|")
    # Not the system's temporary folder, which is often in memory and never syncs.
    with tempfile.TemporaryDirectory(dir=peers.ROOT) as scratch:
        for part in options.parts or PARTS:
            os.sync()  # or one part's files slow the next one's fsyncs
            with Bench(options.scratch or scratch, options.sessions) as bench:
                for figure in PARTS[part](bench):
                    print(figure.row(), flush=True)
                    missed |= figure.is_missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
