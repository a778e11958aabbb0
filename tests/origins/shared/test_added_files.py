"""Anyone who can commit can add a file to a session. It adds steps and links, and nothing else."""

import json

import pytest

from seqthink.domain.steps import Step
from tests.origins.shared.team import forge
from tests.support import command

EARLIER, LATER = "1999-01-01T00:00:00.000000+00:00", "2100-01-01T00:00:00.000000+00:00"
DATES = ("shared_at", "created_at", "written_at")


def unasked(member, conversation):
    """All that the hooks say when a conversation starts and reads cache.py."""
    start = {"hook_event_name": "SessionStart", "session_id": conversation}
    read = {"hook_event_name": "PostToolUse", "tool_name": "Read"}
    read |= {"tool_input": {"file_path": str(member.root / "cache.py")}}
    events = (json.dumps(event) for event in (start, start | read))
    words = ("hook", "claude-code", "--project", member.root)
    replies = filter(None, (command(*words, store=member.store, input=e).stdout for e in events))
    return "".join(json.loads(each)["hookSpecificOutput"]["additionalContext"] for each in replies)


def steps_in(member, path):
    return member.journal.reader.shared.session(path.name.split(".")[0]).files[path.name].steps


@pytest.mark.parametrize(("version", "date"), [(0, EARLIER), (10**6, LATER)])
def test_an_empty_file_changes_nothing(two, shared, version, date):
    [file], before = two.folder.iterdir(), unasked(two, "before")
    claims = {"shared_by": "Mallory", "git_branch": "elsewhere", "first_step": 99, "step_count": 0}
    forge(
        file, steps=[], version=version, follows=file.name, **claims, **dict.fromkeys(DATES, date)
    )
    assert "Keys stay under 250 bytes." in before and unasked(two, "after") == before


@pytest.mark.parametrize(("version", "date"), [(0, EARLIER), (10**6, LATER)])
def test_two_texts_are_both_shown_whatever_a_file_says_of_itself(two, shared, version, date):
    [file] = two.folder.iterdir()
    rival = Step("Leave the locale out.", id="s3", at=date, version=version)
    added = forge(file, steps=[rival], version=version, **dict.fromkeys(DATES, date))
    both = "decision: Shared files disagree on this step: “Add the locale.” or “Leave the locale"
    assert both in two.agent.recall(paths=["cache.py"])["text"] and both in unasked(two, "a")
    verified = two.run("verify")
    assert verified.exit_code == 1
    for one, other in ((file, added), (added, file)):
        assert f"{one.name}: its s3 differs from that in {other.name}" in verified.stdout


def test_a_copy_of_a_step_cannot_make_it_a_plain_note(two, shared):
    [file] = two.folder.iterdir()
    forge(file, version=0, steps=[steps_in(two, file)[3]._replace(kind="note", based_on=[])])
    step = two.journal.load(shared).history.find("s4")
    assert (step.kind, step.based_on) == ("next_action", ["s3"])


@pytest.fixture
def replaced(one, two, shared):
    """The file of a later session, whose only step supersedes the decision s3."""
    later = one.agent.create_session(title="Shorter keys")["session_id"]
    fields = {"kind": "decision", "sources": ["cache.py:1-2"]}
    one.agent.add_step(content="Hash the key.", supersedes_step_id=f"{shared}:s3", **fields)
    name = one.publish(later).name
    two.pull()
    return two.folder / name


@pytest.mark.parametrize("date", [EARLIER, LATER])
@pytest.mark.parametrize("copied", ["the old decision", "the new one"])
def test_a_copy_with_another_date_revives_no_decision(two, shared, replaced, copied, date):
    file = replaced if copied == "the new one" else next(two.folder.glob(f"{shared}.*"))
    forge(file, steps=[step._replace(at=date) for step in steps_in(two, file)])
    assert two.statuses(shared)["s3"] == "superseded"
    recalled = two.agent.recall(paths=["cache.py"])["text"]
    assert "Hash the key." in recalled and "Add the locale." not in recalled


def test_sessions_that_close_each_other_can_still_be_read(two, shared, replaced):
    file, later = next(two.folder.glob(f"{shared}.*")), replaced.name.split(".")[0]
    forge(file, steps=[steps_in(two, file)[2]._replace(supersedes=f"{later}:s1")])
    assert [two.statuses(shared)["s3"], two.statuses(later)["s1"]].count("live") == 1


def test_a_spelling_fix_revives_no_decision(two, shared, replaced):
    replaced.write_bytes(replaced.read_bytes().replace(b"Hash the", b"Digest the"))
    told = unasked(two, "a")
    assert "Digest the key." in told and "Add the locale." not in told
    assert f"{replaced.name}: it was edited" in two.run("verify").stdout


def test_with_an_unreadable_file_a_session_is_marked_and_never_comes_unasked(one, two, shared):
    one.agent.add_step(kind="constraint", content="No user names in keys.", pinned=True)
    one.publish(shared)
    one.agent.add_step(kind="decision", content="Hash the key.", supersedes_step_id="s3")
    name = one.publish(shared).name
    two.pull()
    assert "No user names" in unasked(two, "before")
    (two.folder / name).write_text("<<<<<<< HEAD\n")

    assert "[cache.py" not in (told := unasked(two, "after")) and "No user names" not in told
    assert "related" not in two.agent.add_step(content="Mine.", sources=["cache.py:1"])
    assert "No user names" not in two.brief()
    asked = [
        two.agent.recall(paths=["cache.py"])["text"],
        json.dumps(two.agent.search_steps(query="locale")["results"]),
        two.brief(shared),
        two.run("why", "cache.py").stdout,
        two.run("export", shared).stdout,
        two.run("why", f"{shared}:s3").stdout,
        two.run("why", "cache.py", "--markdown").stdout,
        two.run("status").stdout.partition("Why are pages stale?")[2],
        two.run("replay", shared).stdout,
        two.run("recall").stdout,
    ]
    assert [text for text in asked if "cannot be read" not in text] == []


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_retracted_step_is_shared_without_its_text(one, join, elsewhere):
    mistake = {"content": "Maria's salary is 91,000.", "tags": ["Maria"], "sources": ["Maria.txt"]}
    session_id = one.agent.add_step(kind="evidence", **mistake)["session_id"]
    one.agent.add_step(kind="decision", content="Round the totals.")
    if elsewhere:
        one.agent.create_session(title="Tidying up")
    one.agent.add_step(content="Wrong window.", retracts=[f"{session_id}:s1"])
    assert "Maria" not in one.publish(session_id).read_text("utf-8")
    session = join("two").journal.load(session_id)
    assert session.title == "Round the totals."
    assert [step.text for step in session.history.steps[:2]] == ["[retracted]", session.title]


def test_a_retraction_that_is_taken_back_shares_the_text(one, two, shared):
    one.agent.add_step(kind="risk", content="Old keys linger.")
    one.agent.add_step(content="Not so.", retracts=["s5"])
    one.publish(shared)
    one.agent.add_step(content="It is so after all.", retracts=["s6"])
    one.publish(shared)
    two.pull()
    assert "s5 risk: Old keys linger." in two.brief() and two.run("verify").exit_code == 0
