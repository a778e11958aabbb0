"""Links from one session to another, and their effects wherever a status is shown."""

import json
import shutil

import pytest

from seqthink import Journal
from seqthink.exporting import FORMATS, export
from seqthink.write import calls
from tests.support import Tools, command, refused


def statuses(tools, session_id):
    steps = tools.read_session(session_id=session_id, view="steps")["steps"]
    return {step["id"]: (step["status"], step.get("closed_by")) for step in steps}


def test_a_refutation_holds_in_the_other_sessions_views_and_touches_only_its_own_log(
    first, tools, store
):
    log = store / "sessions" / f"{first}.jsonl"
    before = log.read_bytes()
    added = tools.add_step(content="Version 2 has shipped.", refutes=f"{first}:s1")
    assert log.read_bytes() == before
    by = f"{added['session_id']}:s1"
    assert added["recheck"] == [f"{first}:s4", f"{first}:s5"]

    assert statuses(tools, first)["s1"] == ("refuted", by)
    brief = tools.resume(session_id=first)["brief"]
    assert f"Refuted by {by}: Version 2 has shipped." in brief
    assert f"## Recheck\ns4 Back off exponentially. (rests on s1, refuted by {by})" in brief
    assert tools.search_steps(query="wire format")["results"][0]["status"] == "refuted"
    assert f"{first}:s1 ruled out" in tools.recall(paths="src/upload.py")["text"]
    assert tools.journal.load(first).history.fate("s1") == ("refuted", by)
    assert tools.journal.load(first, at=2).history.fate("s1") == ("live", None)
    assert "Version 2 has shipped." in export(tools.journal, first, "md").content.decode()
    why = json.loads(command("why", f"{first}:s1", "--json", store=store).stdout)
    assert ("refuted_by", by) in [(link["relation"], link["id"]) for link in why["led_to"]]


def test_a_recheck_spreads_into_later_sessions_and_a_confirmation_clears_it(first, journal):
    second = Tools(journal).add_step(content="Cap it.", kind="decision", based_on=f"{first}:s4")
    third = Tools(journal)
    fell = third.add_step(content="Clients give up first.", supersedes_step_id=f"{first}:s4")
    cap = f"{second['session_id']}:s1"
    assert fell["recheck"] == [f"{first}:s5", cap]
    assert "## Recheck\ns1 Cap it." in journal.resume(second["session_id"]).text
    third.add_step(content="The cap still helps.", confirms=cap)
    assert "Recheck" not in journal.resume(second["session_id"]).text


def test_a_step_is_flagged_at_once_if_another_session_refuted_its_ground(tools, journal):
    own = tools.add_step(content="The cache is cold.", kind="hypothesis")["session_id"]
    Tools(journal).add_step(content="It is warm.", refutes=f"{own}:s1")
    assert tools.add_step(content="Warm it up.", based_on="s1")["recheck"] == ["s2"]


def test_a_retraction_from_a_third_session_revives_what_was_closed(first, journal, tools):
    wrong = Tools(journal).add_step(content="Done.", resolves=f"{first}:s5")["session_id"]
    assert statuses(tools, first)["s5"] == ("resolved", f"{wrong}:s1")
    again = tools.add_step(content="Done too.", resolves=f"{first}:s5")
    assert again["warnings"][-1] == f"{first}:s5 was already resolved by {wrong}:s1."
    tools.add_step(content="Both were mistakes.", retracts=[f"{wrong}:s1", "s1"])
    assert statuses(tools, first)["s5"] == ("live", None)


def test_deleting_a_session_takes_its_effects_and_its_text_with_it(first, tools, store):
    other = tools.add_step(content="Zyzzyva says otherwise.", refutes=f"{first}:s4")["session_id"]
    assert statuses(tools, first)["s4"][0] == "refuted"
    tools.delete_session(session_id=other, expected_version=1)
    assert statuses(tools, first)["s4"] == ("live", None)
    assert not [f for f in store.rglob("*") if f.is_file() and b"yzzy" in f.read_bytes()]


def test_a_session_that_takes_a_deleted_ones_id_does_not_take_its_links(journal):
    old = journal.create_session("Old", request_id="same")
    journal.add_step(old, "Wrong.")
    linking = journal.add_step(None, "No.", refutes=f"{old}:s1").session_id
    journal.delete_session(old)
    assert "refutes" in command("why", "s1", linking, store=journal.store.root).stdout
    assert journal.create_session("New", request_id="same") == old
    journal.add_step(old, "Right.", kind="decision")
    assert journal.load(old).history.fate("s1").status == "live"


def test_a_link_counts_even_if_the_clock_is_behind_its_target(journal, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(calls, "now", lambda: "2099-01-01T00:00:00.000000+00:00")
        ahead = journal.add_step(None, "A plain note.").session_id
    journal.add_step(None, "No.", refutes=f"{ahead}:s1")
    assert journal.load(ahead).history.fate("s1").status == "refuted"


def test_a_reference_is_read_as_leniently_as_a_step_id(first, tools):
    own = tools.add_step(content="a")["session_id"]
    tools.add_step(content="b", based_on=[f" {first.upper()}:4", f"{own}:s1"])
    step = tools.read_session(session_id=first, step_id=f"{own}:s2")["steps"][0]
    assert step["based_on"] == [f"{first}:s4", "s1"]
    assert tools.read_session(session_id=f"{first}:s4")["steps"][0]["id"] == "s4"
    tools.finalize_session(completion={"outcome": "x", "evidence_step_ids": [f"{first}:3"]})
    assert tools.journal.load(own).completion["evidence_step_ids"] == [f"{first}:s3"]


def test_a_reference_to_nothing_or_to_another_project_is_refused(first, tools, store, tmp_path):
    with refused("INVALID_REFERENCE", "no such step"):
        tools.add_step(content="x", refutes=f"{first}:s99")
    with refused("INVALID_REFERENCE", "refutes names .abcdefghjk:s1., but"):
        tools.add_step(content="x", refutes="abcdefghjk:s1")
    (tmp_path / "elsewhere").mkdir()
    with refused("INVALID_REFERENCE", "another project"):
        Journal(store, project=tmp_path / "elsewhere").add_step(None, "x", refutes=f"{first}:s1")
    assert len(tools.list_sessions()["sessions"]) == 1


def test_a_retry_lists_the_same_rechecks(first, journal):
    sent = {"content": "No.", "refutes": f"{first}:s4", "request_id": "r"}
    assert Tools(journal).add_step(**sent) == Tools(journal).add_step(**sent)


@pytest.mark.parametrize("target_is_there", [True, False])
def test_every_view_copes_with_every_link_across_sessions(first, tools, store, target_is_there):
    own = tools.create_session(title="Follow-up")["session_id"]
    links = ["based_on", "resolves", "refutes", "confirms", "retracts", "supersedes_step_id"]
    for number, link in enumerate(links):
        tools.add_step(content=link, kind="decision", **{link: f"{first}:s{number % 5 + 1}"})
    tools.add_step(content="Aside.", branch_id="b", branch_from_step_id=f"{first}:s1")
    tools.finalize_session(completion={"outcome": "x", "evidence_step_ids": [f"{first}:s3"]})
    if not target_is_there:
        tools.journal.delete_session(first)
    for session_id in [own, first][: 1 + target_is_there]:
        for view in ("resume", "steps", "timeline", "branches", "revisions"):
            assert tools.read_session(session_id=session_id, view=view)["view"] == view
        runs = [["replay", session_id, "--view", v] for v in ("timeline", "branches", "revisions")]
        runs += [["replay", session_id], *(["why", f"{session_id}:s{n}"] for n in range(1, 6))]
        for arguments in runs:
            assert command(*arguments, store=store).exit_code == 0, arguments
        for format in FORMATS:
            assert export(tools.journal, session_id, format).step_count


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_links_and_pins_survive_an_export_and_an_import(first, journal, store, tmp_path, format):
    own = journal.add_step(None, "No.", refutes=f"{first}:s1", pinned=True).session_id
    file = tmp_path / f"own.{format}"
    file.write_bytes(export(journal, own, format).content)
    journal.delete_session(own)
    assert command("import", file, store=store).exit_code == 0
    shutil.rmtree(store / "cache")
    assert journal.load(first).history.fate("s1") == ("refuted", f"{own}:s1")
    assert journal.load(own).history.steps[0].pinned
