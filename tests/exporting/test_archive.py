import json

import pytest

from seqthink import Journal
from seqthink.exporting.archive import to_archive
from seqthink.importing.one_file import import_file
from seqthink.write.calls import Call
from tests.fixtures.sessions import exported, logs_in, record_investigation, views_of
from tests.support import Tools, refused


@pytest.fixture
def other(tmp_path, project):
    with Journal(tmp_path / "other", project=project) as journal:
        yield Tools(journal)


@pytest.fixture
def carry(journal, other, tmp_path):
    def carry(session_id):
        path = exported(journal, session_id, tmp_path / "archive.json")
        import_file(other.journal, str(path), Call("import"))

    return carry


def test_it_holds_the_state_and_what_follows_from_it(tools, journal, project):
    session = journal.load(record_investigation(tools, project))
    archive = to_archive(session)
    assert (archive["format"], archive["version"]) == ("seqthink-session", 1)
    assert (archive["status"], archive["session_version"]) == ("finalized", 6)
    assert archive["head"] == session.head
    assert archive["analyses"][0]["text"] == "Plausible."
    first, second = archive["steps"][:2]
    assert (first["status"], first["closed_by"]) == ("refuted", "s4")
    assert second["recheck"] == ["rests on s1, refuted by s4"]


def test_every_view_of_every_version_is_unchanged(tools, other, carry, project):
    session_id = record_investigation(tools, project)
    carry(session_id)
    assert views_of(other, session_id, range(7)) == views_of(tools, session_id, range(7))


def test_a_session_that_began_with_a_step_is_empty_at_version_0(tools, other, carry):
    session_id = tools.add_step(content="First.")["session_id"]
    carry(session_id)
    assert views_of(other, session_id, [1]) == views_of(tools, session_id, [1])
    assert other.read_session(session_id=session_id, at=0)["steps"] == []


def test_a_session_without_steps(tools, other, carry):
    session_id = tools.create_session(title="Not begun")["session_id"]
    carry(session_id)
    assert views_of(other, session_id, [0]) == views_of(tools, session_id, [0])


@pytest.mark.parametrize("later", [0, 2])
def test_a_cleared_history_keeps_its_versions_and_reuses_no_id(tools, other, carry, later):
    for text in ("Cleared one.", "Cleared two."):
        tools.process_thought(thought=text)
    tools.clear_history()
    for _ in range(later):
        tools.process_thought(thought="Kept.")
    carry("legacy")
    since_the_clearing = range(3, 4 + later)
    assert views_of(other, "legacy", since_the_clearing) == views_of(
        tools, "legacy", since_the_clearing
    )
    assert other.add_step(session_id="legacy", content="Next.")["step_id"] == f"s{3 + later}"
    assert "Cleared one." not in str(list(other.journal.events("legacy")))


@pytest.mark.parametrize("lost", [b"Second.", b"Fourth."])
def test_a_repaired_session_keeps_its_gaps(tools, journal, store, other, carry, lost):
    session_id = tools.add_step(content="First.")["session_id"]
    tools.add_step(content="Second.")
    tools.add_step(content="Third.", based_on=["s2"])
    tools.add_step(content="Fourth.")
    log = store / "sessions" / f"{session_id}.jsonl"
    log.write_bytes(log.read_bytes().replace(lost, b"Damaged"))
    with Journal(store, project=journal.project.root) as reopened:
        reopened.repair(session_id)
        carry(session_id)
        expected = views_of(Tools(reopened), session_id, [1, 2, 3])
    assert views_of(other, session_id, [1, 2, 3]) == expected
    assert other.add_step(session_id=session_id, content="Next.")["step_id"] == "s5"


def test_it_keeps_every_project_and_joins_the_importing_one(tools, journal, tmp_path, project):
    session_id = tools.add_step(content="First.")["session_id"]
    folders = [tmp_path / "second", tmp_path / "third"]
    for folder in folders:
        folder.mkdir()
    with Journal(journal.store.root, project=folders[0]) as second:
        second.add_step(session_id, "Second.")
    path = exported(journal, session_id, tmp_path / "archive.json")
    with Journal(tmp_path / "other", project=folders[1]) as third:
        import_file(third, str(path), Call("import"))
        session = third.load(session_id)
        assert third.resume().session_id == session_id
    assert set(session.project_paths) == set(map(str, [project, *folders]))
    assert session.project == {"path": str(folders[0])}


@pytest.mark.parametrize(
    ("edit", "code", "cause"),
    [
        (lambda a: a.update(version=2), "UNSUPPORTED_SCHEMA", "version 2"),
        (lambda a: a.pop("title"), "INVALID_INPUT", "'title'"),
        (lambda a: a.update(created_at="today"), "INVALID_INPUT", "'today' is not a time"),
        (lambda a: a.update(session_id="../x"), "INVALID_INPUT", "cannot be a session id"),
        (lambda a: a.update(session_version=2), "INVALID_INPUT", "version"),
        (lambda a: a.update(session_version=9, completion=None), "INVALID_INPUT", "version"),
        (lambda a: a["steps"].reverse(), "INVALID_INPUT", "malformed"),
        (lambda a: a["steps"][1].update(colour="red"), "INVALID_INPUT", "step 2 .* no 'colour'"),
        (lambda a: a["steps"][1].update(text=7), "INVALID_INPUT", "step 2 .* text"),
        (lambda a: a["steps"][1].pop("text"), "INVALID_INPUT", "step 2 .* no text"),
        (lambda a: a["steps"][0].update(supersedes="s1"), "INVALID_INPUT", "no earlier step"),
    ],
)
def test_a_bad_archive_names_its_cause(tools, journal, other, project, tmp_path, edit, code, cause):
    archive = to_archive(journal.load(record_investigation(tools, project)))
    edit(archive)
    (tmp_path / "bad.json").write_text(json.dumps(archive))
    with refused(code, cause):
        import_file(other.journal, str(tmp_path / "bad.json"), Call("import"))
    assert logs_in(tmp_path / "other") == {}


def test_times_may_be_spelled_another_way(tools, journal, other, project, tmp_path):
    session_id = record_investigation(tools, project)
    path = exported(journal, session_id, tmp_path / "archive.json")
    path.write_bytes(path.read_bytes().replace(b"+00:00", b"Z"))
    import_file(other.journal, str(path), Call("import"))
    assert views_of(other, session_id) == views_of(tools, session_id)
