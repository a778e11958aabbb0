"""Fuzz one of seqthink's own parsers for a bounded time.

    python -m tests.faults.fuzz TARGET --seconds 60

With atheris installed the search is guided by coverage. Without it, or with --seed, inputs are
seeded random bytes. A failing input is printed in hex: `--input HEX` runs it again.
"""

import argparse
import itertools
import logging
import os
import random
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext
from importlib.util import find_spec

INPUT_BYTES = 128


def seeded_inputs(seed):
    rng = random.Random(seed)
    return (rng.randbytes(INPUT_BYTES) for _ in itertools.count())


class Run:
    """Goes on after a failure, and shows the first from each place."""

    def __init__(self, target):
        self._target = target
        self.inputs = 0
        self.places = set()

    def __call__(self, data):
        self.inputs += 1
        try:
            self._target(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (frame.filename, frame.lineno)) not in self.places:
                self.places.add(place)
                print(f"FAILED on --input {data.hex()}", traceback.format_exc(-4), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", help="lines, resealed, framing, arguments or imports")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--input", type=bytes.fromhex)
    options = parser.parse_args()
    guided = options.seed is None and options.input is None and find_spec("atheris")
    if guided:
        import atheris
    with atheris.instrument_imports(include=["seqthink"]) if guided else nullcontext():
        from tests.faults.fuzz_targets import TARGETS
    logging.disable()

    folder = tempfile.TemporaryDirectory()
    run = Run(TARGETS[options.target](folder.name))
    deadline = time.monotonic() + options.seconds

    def run_until_the_deadline(data):
        run(data)
        if options.input is not None or time.monotonic() > deadline:
            print(f"{run.inputs:,} inputs, {len(run.places)} failures", flush=True)
            folder.cleanup()
            os._exit(bool(run.places))  # libFuzzer reports any other exit as a crash

    if guided:
        flags = [f"-max_len={INPUT_BYTES}", "-len_control=0", "-verbosity=0"]
        atheris.Setup([sys.argv[0], *flags], run_until_the_deadline)
        atheris.Fuzz()
    for data in seeded_inputs(options.seed) if options.input is None else [options.input]:
        run_until_the_deadline(data)


if __name__ == "__main__":
    main()
