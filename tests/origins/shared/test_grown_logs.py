"""Importing a log of which the store has an earlier state."""

import pytest


@pytest.fixture
def hand(tmp_path):
    def over(giver, taker, session_id):
        giver.run("export", session_id, "-o", tmp_path / "session.jsonl")
        return taker.run("import", tmp_path / "session.jsonl")

    return over


def test_a_log_goes_there_and_back_and_each_side_keeps_its_audit_lines(one, join, written, hand):
    two = join("two")
    hand(one, two, written)
    for giver, taker, step_id in [(one, two, "s5"), (two, one, "s6"), (one, two, "s7")]:
        taker.agent.resume(session_id=written)
        before = list(taker.journal.events(written))
        giver.agent.add_step(session_id=written, content="More.")
        assert "Added 1 new step" in hand(giver, taker, written).stdout
        after = list(taker.journal.events(written))
        assert after[: len(before)] == before and after[-1]["type"] == "imported"
        assert len({(line["at"], line["type"]) for line in after}) == len(after)
        assert taker.run("verify").exit_code == 0
        assert step_id in [hit.step_id for hit in taker.journal.search("more")]


@pytest.mark.parametrize(("writers", "cause"), [(0, "with all of this"), (2, "have diverged")])
def test_a_log_that_has_not_merely_grown_is_a_conflict(one, join, written, hand, writers, cause):
    two = join("two")
    hand(one, two, written)
    for member in [one, one, two][: 2 * writers]:
        member.agent.add_step(session_id=written, content="More.")
    before = list(two.journal.events(written))
    result = hand(one, two, written)
    assert result.stderr.startswith("CONFLICT") and cause in result.stderr
    assert list(two.journal.events(written)) == before
