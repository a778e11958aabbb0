import os
import shutil

import pytest

from seqthink import Journal, Step
from seqthink.domain.references import is_short_id
from seqthink.origins import logs as cache
from seqthink.write.routing import Router
from tests.storage.logs import events_of, get, install, lines_of, note, put, sealed, texts
from tests.support import refused

ID = "notes"


def test_a_keyed_id_is_stable_in_one_store_and_project_and_any_other_is_random(journal):
    keyed = Router(journal.reader.view()).new_id("key")
    assert keyed == Router(
        Journal(journal.store, project=journal.project.root).reader.view()
    ).new_id("key")
    assert keyed != Router(Journal(journal.store, project="/").reader.view()).new_id("key")
    ids = {keyed, *(Router(journal.reader.view()).new_id() for _ in range(200))}
    assert len(ids) == 201
    assert all(is_short_id(name) and name[0].isalpha() for name in ids)


def test_a_session_that_is_never_committed_to_leaves_no_log(journal):
    with refused("INVALID_REFERENCE"):
        journal.add_step(None, "x", based_on=["s9"])
    assert journal.store.log_names("sessions") == []


def test_an_edit_under_a_running_process_is_noticed(journal):
    put(journal.store, ID, lines_of(ID))
    journal.add_step(ID, "note 4")
    put(journal.store, ID, get(journal.store, ID).replace(b"note 2", b"nose 2"))
    os.utime(journal.store.log_path("sessions", ID), (1, 1))  # the clock's tick may be coarse
    with refused("SESSION_CORRUPT", "line 2 "):
        journal.add_step(ID, "x")


def test_a_log_under_another_name_is_refused(journal):
    put(journal.store, ID, lines_of("other"))
    with refused("SESSION_CORRUPT", "names another session"):
        texts(journal, ID)


def test_nothing_of_a_half_valid_event_is_served(journal):
    steps = [{"id": "s2", "text": "half"}, {"id": "s1", "text": "again"}]
    put(journal.store, ID, sealed([note(ID, 1), note(ID, 2, steps=steps)]))
    assert texts(journal, ID) == ["note 1"]


def test_an_interrupt_after_the_fsync_does_not_leave_the_state_behind(journal, monkeypatch):
    def interrupted(session, event):
        raise KeyboardInterrupt

    session_id = journal.add_step(None, "one").session_id
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "evolve_with_receipt", interrupted)
        journal.add_step(session_id, "two")
    assert journal.add_step(session_id, "three").steps[0].id == "s3"


def test_reads_and_refusals_are_audited_without_a_new_version(tools):
    session_id = tools.add_step(content="one")["session_id"]
    tools.read_session(session_id=session_id)
    with refused("INVALID_REFERENCE"):
        tools.add_step(content="x" * 5000, based_on=["s9"])
    _, read, refusal = events_of(tools.journal.store, session_id)
    assert (read["type"], read["arguments"]) == ("read", {"session_id": session_id})
    assert (refusal["error"]["code"], len(refusal["arguments"])) == ("INVALID_REFERENCE", 2048)
    assert tools.journal.load(session_id).version == 1


def test_a_read_answers_when_its_audit_line_cannot_be_written(tools, monkeypatch):
    def full(descriptor, data):
        raise OSError(28, "No space left on device")

    session_id = tools.add_step(content="one")["session_id"]
    monkeypatch.setattr(os, "write", full)
    page = tools.read_session(session_id=session_id, view="steps")
    assert page["steps"][0]["content"] == "one"
    assert "missing from the audit trail" in page["warnings"][0]


def test_a_file_that_holds_no_session_is_no_session(journal):
    logs = {"whole": lines_of("whole"), "damaged": b"junk\n", "empty": b"", "torn": b'{"seq":1'}
    logs["gone"] = sealed(
        [{"at": "", "type": "session_deleted", "tool": "", "session": {"id": "gone", "title": ""}}]
    )
    for name, data in logs.items():
        put(journal.store, name, data)
    assert [n for n in [*logs, "none"] if journal.reader.logs.holds_session(n)] == [
        "whole",
        "damaged",
    ]


def test_install_brings_in_a_whole_log_and_replaces_none(journal):
    install(journal, ID)
    with refused("CONFLICT", "--copy"):
        install(journal, ID, 1)
    with refused("INVALID_INPUT"):
        install(journal, "../x")
    assert journal.add_steps(ID, [Step("x")]).version == 4


@pytest.mark.parametrize("made_anew", [False, True])
def test_a_retry_finds_its_session_after_the_store_was_removed(journal, store, project, made_anew):
    for _ in range(2):  # the second time, the id is remembered
        journal.create_session("Title", request_id="r")
    journal.close()
    shutil.rmtree(store)
    if made_anew:
        Journal(store, project=project).create_session("Other", request_id="other")
    first = journal.create_session("Title", request_id="r")
    assert Journal(store, project=project).create_session("Title", request_id="r") == first
