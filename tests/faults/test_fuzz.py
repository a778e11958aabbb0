"""A quick seeded pass of each fuzzer."""

from itertools import islice

import pytest

from tests.exhaustive import sized
from tests.faults.fuzz import seeded_inputs
from tests.faults.fuzz_targets import TARGETS

INPUTS = {"lines": 200, "resealed": 50, "framing": 400, "arguments": 25, "imports": 60}


@sized("one_in", plain=5, exhaustive=1)
@pytest.mark.parametrize("target", TARGETS)
def test_a_seeded_pass_finds_nothing(target, one_in, project):
    run = TARGETS[target](str(project))
    for data in islice(seeded_inputs(0), INPUTS[target] // one_in):
        run(data)


def test_a_fault_behind_a_tool_is_not_hidden_by_the_toolbox(project, monkeypatch):
    monkeypatch.setattr("seqthink.api.Journal.create_session", lambda *a, **k: 1 / 0)
    run = TARGETS["arguments"](str(project))
    with pytest.raises(ZeroDivisionError):
        for data in islice(seeded_inputs(0), 200):
            run(data)
