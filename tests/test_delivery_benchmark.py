"""The benchmark of delivery, on a tiny history."""

import sys

import pytest

from tests.benchmarks.delivery import measure
from tests.benchmarks.patches import Run
from tests.hooks.agent import CODE, PATH
from tests.platforms import needs_fork
from tests.repo.repositories import commit, write


@needs_fork
def test_it_tells_the_hook_from_a_baseline_that_gives_everything(tmp_path):
    origin, code = tmp_path / "origin", CODE
    for n in range(0, 36, 6):
        code = code.replace(f"amount * rate_{n} + base", f"rounded(amount * rate_{n})")
        write(origin, PATH, code)
        commit(origin, f"Round the fee number {n}")
    pythons = {"today": sys.executable}
    scores, replayed = measure(origin, tmp_path / "scratch", pythons, commits=5, tasks=5)
    fates = ("direct", "abandoned", "squashed", "reverted", "merged")
    assert [replayed[fate] for fate in fates] == [1] * 5
    today, baseline = scores.values()
    assert today.faults == []
    assert today.counts["due"] == baseline.counts["due"] > 0
    assert baseline.counts["missed"] == 0
    assert baseline.counts["untrue"] > 0
    assert baseline.counts["unrelated"] > 0
    assert "| 100.0% |" in today.row("today")


@pytest.mark.parametrize(
    ("run", "is_touched", "lines"),
    [
        (Run(first=10, removed=0, added=2), False, (12, 14)),
        (Run(first=11, removed=0, added=2), True, (10, 14)),
        (Run(first=13, removed=0, added=2), False, (10, 12)),
        (Run(first=8, removed=3, added=0), True, (8, 9)),
        (Run(first=12, removed=1, added=3), True, (10, 14)),
        (Run(first=9, removed=5, added=0), True, None),
    ],
)
def test_the_truth_follows_lines_through_a_patch(run, is_touched, lines):
    assert (run.touches((10, 12)), run.follow((10, 12))) == (is_touched, lines)
