"""A write to a session that only the repository has."""

import pytest

from seqthink.domain.steps import Step
from tests.origins.shared.team import forge, section
from tests.support import Tools, refused


def go_on(member, session_id, **step):
    return member.agent.add_step(session_id=session_id, **{"content": "More.", **step})[
        "session_id"
    ]


def test_a_session_goes_back_and_forth(one, two, shared):
    two.agent.resume()
    added = two.agent.add_step(kind="evidence", content="Stale in one locale too.", refutes="s2")
    theirs = added["session_id"]
    assert (added["step_id"], added["recheck"]) == ("s5", ["s3", "s4"])
    assert theirs != shared and f"this went to {theirs}" in added["warnings"][0]
    file = two.publish(theirs)
    assert "omits the locale" not in file.read_text("utf-8")

    one.pull()
    brief = one.brief(shared)
    assert f"It was continued in {theirs}" in brief
    assert f"Refuted by {theirs}:s5: Stale in one locale too." in section(brief, "Ruled out")
    assert f"s3 Add the locale. (rests on s2, refuted by {theirs}:s5" in section(brief, "Recheck")

    agent = Tools(one.journal)
    assert agent.resume()["session_id"] == theirs
    back = agent.add_step(kind="decision", content="Expire by time.", supersedes_step_id="s3")
    assert back["step_id"] == "s6"
    one.publish(back["session_id"])
    two.pull()
    expected = {"s1": "live", "s2": "refuted", "s3": "superseded", "s4": "live"}
    for member in (one, two):
        for session_id in (shared, theirs, back["session_id"]):
            assert expected.items() <= member.statuses(session_id).items()
        assert [each.id for each in member.journal.reader.view().sessions.resumable(9)] == [
            back["session_id"]
        ]
        assert member.journal.reader.view().shared_problems() == []


def test_an_inherited_step_is_one_step(two, shared):
    continued = go_on(two, shared)
    assert two.journal.recall("cache.py").step_ids == [f"{shared}:s{n}" for n in (1, 3, 2)]
    assert [hit.session_id for hit in two.journal.search("flush")] == [shared]
    assert two.journal.add_step(None, "Done.", resolves=f"{continued}:s4").steps[0].resolves == [
        f"{shared}:s4"
    ]
    assert two.statuses(continued)["s4"] == two.statuses(shared)["s4"] == "resolved"
    assert two.journal.add_step(continued, "So.", based_on=f"{shared}:s1").steps[0].based_on == [
        "s1"
    ]


def test_the_old_id_keeps_leading_to_the_same_continuation(one, two, shared):
    continued = go_on(two, shared)
    assert two.journal.add_step(shared, "From another caller.").session_id == continued
    go_on(one, shared)
    one.publish(shared)
    two.pull()
    assert go_on(two, shared) == continued  # its s5 is still its own
    two.agent.resume(session_id=shared)
    assert two.journal.load(go_on(two, shared)).continues == {shared: 5}


def test_a_refused_write_leaves_no_session_and_a_retry_adds_nothing(two, shared):
    with refused("INVALID_REFERENCE"):
        go_on(two, shared, refutes="s9")
    assert [each.id for each in two.journal.list_sessions()] == [shared]
    tries = [
        two.journal.add_step(shared, "Once.", request_id="r", expected_version=1) for _ in "12"
    ]
    assert tries[0] == tries[1] and tries[0].version == 2


def test_finalizing_it_closes_the_line_of_work_for_everyone(one, two, shared):
    closed = two.agent.finalize_session(session_id=shared, completion="Done.")["session_id"]
    two.publish(closed)
    one.pull()
    assert (
        one.journal.reader.view().sessions.resumable(9)
        == two.journal.reader.view().sessions.resumable(9)
        == []
    )
    go_on(one, shared)
    assert [each.id for each in one.journal.reader.view().sessions.resumable(9)] == [shared]


@pytest.mark.parametrize(
    ("ours", "theirs", "status", "is_flagged"),
    [
        ("confirms", "refutes", "refuted", True),
        ("refutes", "resolves", "refuted", True),
        ("supersedes_step_id", "supersedes_step_id", "superseded", False),  # the two revisions are
        ("refutes", "refutes", "refuted", False),
        ("confirms", "resolves", "resolved", False),
    ],
)
def test_both_sides_go_on(one, two, shared, ours, theirs, status, is_flagged):
    go_on(one, shared, content="Ours.", **{ours: "s2"})
    continued = go_on(two, shared, content="Theirs.", **{theirs: "s2"})
    one.publish(shared)
    two.publish(continued)
    one.pull()
    for member in (one, two):
        for session_id, text in [(shared, "s5 Ours."), (continued, "s5 Theirs.")]:
            brief = member.brief(session_id)
            assert text in brief and member.statuses(session_id)["s2"] == status
            assert ("locale. (judged differently" in section(brief, "Recheck")) == is_flagged
        hit = next(hit for hit in member.journal.search("omits"))
        assert bool(hit.recheck) == is_flagged


def test_judging_it_again_ends_the_dispute(one, two, shared):
    go_on(one, shared, confirms="s2")
    two.publish(go_on(two, shared, refutes="s2"))
    one.pull()
    assert "recheck: judged differently" in one.journal.recall("cache.py").text
    go_on(one, shared, confirms="s2")
    assert "judged differently" not in one.brief(shared) + one.journal.recall("cache.py").text


def test_overruling_an_inherited_verdict_is_no_dispute(one, two, shared):
    go_on(one, shared, confirms="s2")
    one.publish(shared)
    two.pull()
    assert "judged differently" not in two.brief(go_on(two, shared, refutes="s2"))


@pytest.mark.parametrize("closer", ["home", "continuation"])
def test_abandoning_a_branch_closes_what_that_side_has_on_it(one, two, shared, closer):
    side = {"kind": "option", "branch_id": "ttl"}
    go_on(one, shared, branch_from_step_id="s2", **side)
    one.publish(shared)
    two.pull()
    go_on(one, shared, **side)
    continued = go_on(two, shared, **side)
    go_on(*((one, shared) if closer == "home" else (two, continued)), abandons_branch="ttl")
    one.publish(shared)
    two.publish(continued)
    one.pull()
    for member in (one, two):
        at_home, there = member.statuses(shared), member.statuses(continued)
        assert at_home["s5"] == there["s5"] == "abandoned"
        lasts = (at_home["s6"], there["s6"])
        assert lasts == (("abandoned", "live") if closer == "home" else ("live", "abandoned"))
        assert f"{shared}:s5 ruled out" in member.journal.recall(query="more").text


def test_a_rewind_reaches_the_inherited_steps_after_its_target(one, two, shared):
    go_on(one, shared)
    two.publish(two.journal.add_steps(shared, [Step("Again.", supersedes="s3", rewinds=True)])[0])
    one.pull()
    assert list(one.statuses(shared).values()) == ["live", "live", *["superseded"] * 2, "live"]


def test_a_verdict_counts_although_the_other_clock_was_ahead(one, two, shared):
    [file] = two.folder.iterdir()
    steps = [
        s._replace(at="2100-01-01T00:00:00+00:00") for s in one.journal.load(shared).history.steps
    ]
    forge(file, steps=[step._replace(author=None) for step in steps])
    file.unlink()
    go_on(two, shared, refutes="s2")
    assert two.statuses(shared)["s2"] == "refuted"


def test_inherited_steps_are_not_repeated_as_related_or_in_the_projects_trail(two, shared):
    assert "related" not in two.agent.add_step(session_id=shared, content="So.", sources="cache.py")
    trail = two.run("replay", "--all").stdout
    assert trail.count("Keys stay under") == 1 and f"4 steps from {shared}" in trail


@pytest.mark.parametrize("came_by", ["resume", "hook"])
def test_once_it_is_finalized_here_the_next_task_starts_anew(two, shared, came_by):
    start = '{"hook_event_name": "SessionStart"}'
    two.agent.resume() if came_by == "resume" else two.run("hook", "claude-code", input=start)
    two.agent.finalize_session(completion="Done.")
    assert two.agent.resume()["session_id"] is None
    assert two.agent.add_step(content="Another task.")["step_id"] == "s1"
    with refused("SESSION_FINALIZED"):
        two.agent.finalize_session(session_id=shared, completion="Done again.")


def test_once_its_home_finalized_it_only_a_write_that_names_it_continues_it(one, two, shared):
    two.agent.resume()
    one.agent.finalize_session(completion="Done.")
    one.publish(shared)
    two.pull()
    assert "SESSION_FINALIZED" in two.run("close", shared).stderr
    assert two.agent.add_step(content="Another task.")["step_id"] == "s1"
    assert two.journal.load(go_on(two, shared)).continues == {shared: 4}


@pytest.mark.parametrize("closed_id", ["0000000000", "zzzzzzzzzz"])
def test_a_continuation_without_steps_can_be_continued(one, two, shared, closed_id, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("seqthink.write.routing.Router.new_id", lambda self, key: closed_id)
        two.publish(two.agent.finalize_session(session_id=shared, completion="Done.")["session_id"])
    one.pull()
    third = go_on(one, closed_id)
    assert one.journal.share(third).warnings == ()
    one.publish(third)
    two.pull()
    assert list(two.statuses(third)) == ["s1", "s2", "s3", "s4", "s5"]
    assert two.journal.reader.view().shared_problems() == []


def test_it_keeps_its_steps_when_the_home_is_cleared(one, two, shared):
    continued = go_on(two, shared, refutes="s2")
    two.publish(continued)
    one.agent.clear_history(session_id=shared)
    one.publish(shared)
    assert one.statuses(continued) == two.statuses(continued)
    assert one.journal.reader.view().shared_problems() == []


def test_continuing_a_cleared_continuation_brings_nothing_back(one, two, shared):
    cleared = go_on(two, shared)
    two.agent.clear_history(session_id=cleared)
    two.publish(cleared)
    one.pull()
    third = go_on(one, cleared, content="Anew.")
    one.publish(third)
    two.pull()
    assert [step.text for step in two.journal.load(third).history.steps] == ["Anew."]


def test_its_inherited_steps_are_not_shown_as_another_sessions(one, two, shared):
    go_on(one, shared, content="Never flush at noon.", kind="constraint", pinned=True)
    one.publish(shared)
    two.pull()
    added = two.agent.add_step(session_id=shared, content="More.", sources=["cache.py:1"])
    assert "related" not in added
    assert two.brief(added["session_id"]).count("Never flush at noon.") == 1


def test_sharing_the_old_id_names_the_continuation_that_is_not_shared(two, shared):
    continued = go_on(two, shared)
    [warning] = two.agent.export_session(session_id=shared, share=True)["warnings"]
    assert f"{continued} continues it" in warning
    two.journal.share(continued)
    assert two.journal.share(shared).warnings == ()


@pytest.mark.parametrize("meanwhile", ["a restart", "another session"])
def test_the_old_id_never_turns_a_callers_step_id_into_a_teammates(one, two, shared, meanwhile):
    caller = two.agent.by(threadId="a")
    continued = caller.add_step(session_id=shared, content="My s5.")["session_id"]
    go_on(one, shared, content="Their s5.")
    one.publish(shared)
    two.pull()
    if meanwhile == "a restart":
        caller = Tools(two.journal).by(threadId="a")
    else:
        caller.create_session(title="An aside")
    caller.add_step(session_id=shared, content="I was wrong.", refutes="s5")
    assert (two.statuses(continued)["s5"], two.statuses(shared)["s5"]) == ("refuted", "live")


def test_the_home_sees_what_took_the_place_of_its_decision(one, two, shared):
    theirs = go_on(two, shared, kind="decision", content="Expire them.", supersedes_step_id="s3")
    two.publish(theirs)
    one.pull()
    revised = section(one.brief(shared), "Revised in other sessions")
    assert revised.startswith(f"{theirs}:s5 decision: Expire them.")
    assert "- Expire them." in one.run("export", shared, "--summary").stdout
