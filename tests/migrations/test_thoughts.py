import json

import pytest

from seqthink.migrations.thoughts import read_export, read_log
from tests.fixtures.old_stores import HERE
from tests.support import refused

HEADER = b'{"type": "header", "version": 2}'


def steps_from(*thoughts):
    return read_export({"thoughts": [{"thought": "t", **each} for each in thoughts]}).steps


def line(text):
    return json.dumps({"type": "thought", "thought": text}, ensure_ascii=False).encode()


def test_thoughts_become_the_steps_that_process_thought_makes(tools, journal):
    export = json.loads((HERE / "0.7.0" / "thoughts.json").read_bytes())
    export["thoughts"] = [t for t in export["thoughts"] if t.get("branchId") != "main"]
    for thought in export["thoughts"]:
        tools.process_thought(**{k: v for k, v in thought.items() if k not in ("id", "timestamp")})
    recorded, read = journal.load("legacy").history.steps, read_export(export).steps
    assert [s._replace(at="", original_id=None).record() for s in read] == [
        s._replace(at="").record() for s in recorded
    ]


def test_a_branch_named_main_is_not_the_mainline():
    steps = steps_from({}, {"thoughtNumber": 2, "branchId": "main", "branchFromThought": 1}, {})
    assert [(s.branch, s.position) for s in steps] == [
        ("main", 1),
        ("main (branch)", 2),
        ("main", 2),
    ]


def test_numbers_that_restart_stay_labels():
    numbers = [1, 2, 3, 1, 2, 4]
    steps = steps_from(*({"thoughtNumber": n} for n in numbers), {"revisesThoughtNumber": 2})
    assert [s.number for s in steps[:-1]] == numbers
    assert [s.position for s in steps] == [1, 2, 3, 4, 5, 6, 7]
    assert steps[-1].supersedes == "s5"


def test_what_has_no_field_is_kept_in_details():
    odd = {"isRevision": True, "revisesThoughtNumber": 7, "timestamp": "Tuesday", "mood": [1]}
    branch = {"branchId": "b", "branchFromThought": 1}
    steps = steps_from(
        {"timestamp": "2025-01-01T00:00:00Z"}, odd, branch, branch | {"branchFromThought": 2}
    )
    assert steps[1].details == {"revises_thought_number": 7, "timestamp": "Tuesday", "mood": [1]}
    assert (steps[1].supersedes, steps[1].at) == (None, steps[0].at)
    assert (steps[3].forks_from, steps[3].details) == ("s1", {"branch_from_thought": 2})


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-01T10:00:00",
        "2025-03-01 10:00",
        "2025-03-01T04:30:00Z",
        "2025-02-28T23:30:00-05:00",
    ],
)
def test_a_time_without_a_zone_is_local(old_zone, written):
    assert steps_from({"timestamp": written})[0].at == "2025-03-01T04:30:00.000000+00:00"


def test_half_a_surrogate_pair_becomes_the_replacement_character():
    read = read_log([rb'{"type": "thought", "thought": "a\ud83d b"}'], salvage=False)
    assert read.drafts[0].text == "a\ufffd b"


def test_a_tail_torn_at_any_byte_costs_only_itself():
    torn = line('é {"type": "thought"}')
    for cut in range(1, len(torn)):
        read = read_log([HEADER, line("a"), torn[:cut]], salvage=False)
        assert [draft.text for draft in read.drafts] == ["a"]
        assert read.warnings == ["Left out 1 torn or damaged record, at line 3."]
        # 0.6 goes on writing after it, on the same line.
        read = read_log([HEADER, torn[:cut] + line("b"), line("c")], salvage=True)
        assert [draft.text for draft in read.drafts] == ["b", "c"]


def test_two_whole_records_on_a_line_are_both_kept():
    read = read_log([HEADER + line("a") + line("b")], salvage=False)
    assert ([draft.text for draft in read.drafts], read.warnings) == (["a", "b"], [])


def test_a_newer_log_is_refused():
    with refused("INVALID_INPUT", "version 3"):
        read_log([b'{"type": "header", "version": 3}', line("a")], salvage=True)


def test_a_time_that_has_two_readings_is_not_guessed():
    read = read_export({"version": "2", "thoughts": [{"thought": "t", "timestamp": "01/02/2025"}]})
    assert "1 step, the first of which has '01/02/2025'" in read.warnings[0]
