import json

import pytest

from seqthink import Journal
from tests.repo.clones import git
from tests.support import Tools, command, refused

BY = "by Reviewer, a person"


def test_a_note_corrects_the_branchs_session_and_says_what_it_did(run, working, journal):
    assert run("note", "Three fail.", "--kind", "evidence", "--refutes", "s1") == (
        f"Added {working}:s4 to “Fix uploads”.\n"
        "  s1 evidence [refuted by s4]  Tests pass.\n"
        "  s2 decision [recheck: rests on s1, refuted by s4]  Ship it.\n"
    )
    assert journal.load(working).history.steps[-1].author == {"role": "person", "name": "Reviewer"}


@pytest.mark.parametrize(
    "view",
    [
        ["resume"],
        ["replay"],
        ["replay", "--all"],
        ["replay", "--view", "branches"],
        ["replay", "--view", "revisions"],
        ["why", "s4"],
        ["why", "s2"],
        ["why", "upload.py:2"],
        ["why", "upload.py:2", "--markdown"],
        ["search", "hold"],
        ["status"],
    ],
    ids=" ".join,
)
def test_every_view_marks_a_persons_step(run, working, view):
    flags = ["--kind", "next_action", "--supersedes", "s2", "--source", "upload.py:2"]
    run("note", "Hold it.", *flags)
    assert BY in run(*view)


def test_results_mark_it_too_also_as_the_reason_of_a_dead_end(run, working, tools):
    run("note", "Three fail.", "--refutes", "s1")
    assert f"Refuted by s4 ({BY}): Three fail." in tools.resume()["brief"]
    assert f"{working}:s4 ({BY}): Three fail." in tools.recall(paths=["upload.py"])["text"]
    person = {"role": "person", "name": "Reviewer"}
    assert tools.search_steps(query="three")["results"][0]["author"] == person
    assert json.loads(run("why", "s4", "--json"))["step"]["author"] == person


def test_without_an_open_session_on_the_branch_it_leaves_none_open(run, working, journal, project):
    git(project, "checkout", "-qb", "other")
    added = json.loads(run("note", "Keep the format.", "--pinned", "--json"))
    assert [s.id for s in journal.list_sessions(status="open")] == [working]
    assert f"{added['session_id']}:s1 note: Keep the format. ({BY})" in journal.resume().text


def test_it_reaches_into_a_finalized_session(run, working, journal):
    journal.finalize_session(working, {})
    assert "[resolved by s1]" in run("note", "Done.", "--resolves", f"{working}:s3")
    assert not journal.load(working).history.is_live("s3")
    with refused("SESSION_FINALIZED", f"seqthink reopen {working}"):
        journal.note("Late.", session_id=working)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x", "--refutes", "s1"], "none is open"),
        (["x", "--refutes", "nosuch:s1"], "no session 'nosuch'"),
        (["x", "--refutes", ""], "names no step"),
        (["x", "--supersedes", "s1,s2"], "one step"),
        (["x", "--session", ""], "UNKNOWN_SESSION"),
        ([" "], "empty"),
    ],
)
def test_a_refused_note_names_the_cause_and_starts_nothing(store, journal, arguments, cause):
    result = command("note", *arguments, store=store)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert journal.list_sessions() == []


def test_among_several_sessions_it_never_guesses_a_step(working, journal):
    latest = journal.create_session("Other work")
    with refused("INVALID_REFERENCE", f"{latest} 'Other work', {working} 'Fix uploads'"):
        journal.note("Wrong.", refutes="s1")
    plain = journal.note("Hurry.")
    assert plain.session_id == latest
    assert working in plain.warnings[0]
    assert journal.note("Wrong.", refutes=f"{working}:s1").session_id == working


def test_a_person_on_another_branch_does_not_move_the_session(run, working, journal, project):
    git(project, "checkout", "-qb", "review")
    for arguments in (["note", "Hm.", "--session"], ["close"], ["reopen"]):
        run(*arguments, working)
        assert journal.reader.view().sessions.named(working).branch == "main"


def test_sources_are_refused_for_another_projects_session(working, store, scratch_home):
    (scratch_home / "other").mkdir()
    with Journal(store, project=scratch_home / "other") as elsewhere:
        with refused("INVALID_INPUT", "another project"):
            elsewhere.note("See.", session_id=working, sources=["upload.py"])
        elsewhere.note("See.", session_id=working)
        assert elsewhere.list_sessions(all_projects=False) == []


def test_it_revises_a_step_on_a_side_branch(working, tools, journal):
    tools.add_step(content="Try gzip.", branch_id="zip", branch_from_step_id="s1")
    assert journal.note("Try zstd.", supersedes="s4").steps[0].branch == "zip"


def test_it_stays_out_of_the_session_that_all_projects_share(tools, journal):
    tools.process_thought(thought="One.", stage="Analysis")
    assert journal.note("Ours only.", pinned=True).session_id != "legacy"


def test_a_chain_of_thoughts_goes_on_past_a_note(tools, journal):
    chain = tools.sequentialthinking(
        thought="One.", thoughtNumber=1, totalThoughts=3, nextThoughtNeeded=True
    )["sessionId"]
    journal.note("Mind the cache.")
    assert "stood at thought 1 of 3" in journal.resume().text
    restarted = Tools(journal).sequentialthinking(
        thought="Two.", thoughtNumber=2, totalThoughts=3, nextThoughtNeeded=True
    )
    assert restarted["sessionId"] == chain


def test_a_note_takes_no_thought_number_and_survives_a_rewind(tools, journal):
    tools.thinkseq(thought="One.")
    note = journal.note("Mind the cache.")
    second = tools.thinkseq(thought="Two.")["result"]
    assert (second["thoughtNumber"], second["revisableThoughts"]) == (2, [1, 2])
    tools.thinkseq(thought="Anew.", revisesThought=1)
    assert journal.load(note.session_id).history.is_live(note.steps[0].id)


def test_thoughts_that_a_person_imports_are_not_that_persons(run, tools, journal, store):
    tools.process_thought(thought="One.", stage="Analysis")
    tools.export_session(file_path="thoughts.json")
    run("import", store / "exports" / "thoughts.json")
    assert "a person" not in journal.resume("legacy").text
