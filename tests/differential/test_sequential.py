"""`sequentialthinking` against the official server, one chain to a process."""

from random import Random

import pytest

from tests.differential.texts import sometimes, text

pytestmark = pytest.mark.peer

BRANCHES = ["alt", "Alt", "plan b", "2", "10", "02", "-1", "缓存", "a/b", " padded ", "1700000000"]


def thought(random, number):
    given = {
        "thought": text(random) if random.random() < 0.95 else random.choice(["", " "]),
        "thoughtNumber": number,
        "totalThoughts": random.randint(1, number + 5),
        "nextThoughtNeeded": random.random() < 0.9,
    }
    given |= sometimes(random, 0.2, isRevision=random.random() < 0.7, needsMoreThoughts=True)
    given |= sometimes(random, 0.2, revisesThought=random.randint(1, number + 2))
    if random.random() < 0.4:
        origin = random.randint(1, number + 2)
        given |= sometimes(random, 0.8, branchId=random.choice(BRANCHES), branchFromThought=origin)
    if random.random() < 0.1:  # the official server takes these as text too
        given = {k: v if isinstance(v, str) else str(v).lower() for k, v in given.items()}
    return given


@pytest.mark.parametrize("seed", range(12))
def test_generated_calls(official, seed):
    random, number = Random(seed), 1
    for _ in range(80):
        assert official.call("sequentialthinking", **thought(random, number))
        number = random.choice([number + 1] * 6 + [number + 4, random.randint(2, number + 1)])
    official.assert_alike()


def test_a_call_without_a_thought_is_refused(official):
    counters = {"thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": False}
    assert official.call("sequentialthinking", **counters) is None
    official.assert_alike()
