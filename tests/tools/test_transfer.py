import json
import os
import shutil

import pytest

from seqthink import Journal
from tests.fixtures.old_stores import HERE
from tests.platforms import (
    WINDOWS,
    marked,
    needs_fifo,
    needs_symlinks,
    not_on_windows,
    only_on_windows,
)
from tests.support import Tools, refused

BOTH = pytest.mark.parametrize("tool", ["export_session", "import_session"])


@pytest.fixture
def exports(journal, store):
    journal.store.create()
    return store / "exports"


def audit_lines(store):
    logs = [*store.glob("sessions/*"), *store.glob("calls/*")]
    return sum(log.read_bytes().count(b"\n") for log in logs)


LONGEST_NAME = pytest.param("n" * 255, marks=not_on_windows("Wine cannot resolve a long path"))


@pytest.mark.parametrize("name", ["out.json", "deep/er/out.txt", "out", LONGEST_NAME])
@pytest.mark.parametrize("named", [{}, {"session_id": "legacy"}])
def test_without_a_session_it_is_the_staged_file(tools, exports, name, named):
    tools.process_thought(thought="Staged.", total_thoughts=1, next_thought_needed=False)
    tools.create_session(title="The current session")
    result = tools.export_session(file_path=name, **named)
    assert (tools.connection.current in str(result.pop("warnings", ""))) == (not named)
    assert result == {
        "session_id": "legacy",
        "status": "success",
        "message": "Wrote 1 step to the store's exports.",
        "record_count": 1,
        "file_path": name,
    }
    written = json.loads((exports / name).read_bytes())
    assert (written["version"], written["thoughts"][0]["thought"]) == (2, "Staged.")
    tools.clear_history()
    result = tools.import_session(file_path=name, **named)
    assert (result["session_id"], result["record_count"]) == ("legacy", 1)
    assert tools.journal.load("legacy").history.steps[0].text == "Staged."


def test_an_unwritten_history_goes_out_and_in_without_making_a_session(tools, store):
    assert tools.export_session(file_path="none.json")["record_count"] == 0
    assert tools.import_session(file_path="none.json")["record_count"] == 0
    assert (tools.journal.list_sessions(), audit_lines(store)) == ([], 2)


def test_other_formats_take_the_current_session_or_else_the_staged(tools, journal, exports):
    tools.process_thought(thought="Staged.")
    current = tools.add_step(session_id=journal.create_session("Mine"), content="A note.")
    assert tools.export_session(file_path="a.md")["session_id"] == current["session_id"]
    assert "A note." in (exports / "a.md").read_text()
    assert Tools(journal).export_session(file_path="a.md")["session_id"] == "legacy"


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
def test_a_session_goes_out_and_back_in_under_its_id(tools, name):
    session_id = tools.add_step(content="A note.")["session_id"]
    tools.export_session(file_path=name, session_id=session_id)
    with refused("CONFLICT", "already in this store"):
        tools.import_session(file_path=name, session_id=session_id)
    tools.delete_session(session_id=session_id, expected_version=1)
    with refused("INVALID_INPUT", f"holds session '{session_id}'"):
        tools.import_session(file_path=name, session_id="another")
    assert tools.import_session(file_path=name)["session_id"] == session_id
    assert "A note." in tools.resume()["brief"]


def test_a_thoughts_file_replaces_the_history_of_the_session_named(tools, exports):
    shutil.copy(HERE / "0.7.0" / "thoughts.json", exports)
    with refused("UNKNOWN_SESSION"):
        tools.import_session(file_path="thoughts.json", session_id="nowhere")
    session_id = tools.add_step(content="A note.")["session_id"]
    result = tools.import_session(file_path="thoughts.json", session_id=session_id)
    assert "in place of 1" in result["message"]
    assert [(s.id, s.step_count) for s in tools.journal.list_sessions()] == [(session_id, 7)]
    tools.finalize_session(session_id=session_id, completion={}, expected_version=2)
    with refused("SESSION_FINALIZED"):
        tools.import_session(file_path="thoughts.json", session_id=session_id)


@BOTH
@pytest.mark.parametrize(
    "path",
    [
        "../salt",
        "../exports-2/a.json",
        "{outside}/a.json",
        *marked(needs_symlinks, "folder/a.json", "file.json"),
    ],
)
def test_a_path_outside_exports_is_refused(tools, exports, tmp_path, tool, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.json").write_text('{"thoughts": []}')
    if not WINDOWS:
        (exports / "folder").symlink_to(outside)
        (exports / "file.json").symlink_to(outside / "a.json")
    with refused("PATH_OUTSIDE_EXPORTS") as raised:
        tools.call(tool, {"file_path": path.format(outside=outside)})
    assert str(tmp_path) not in str(raised.value)
    assert [file.read_text() for file in outside.iterdir()] == ['{"thoughts": []}']


@BOTH
@only_on_windows("only Windows has network paths")
@pytest.mark.parametrize("path", [r"\\localhost\share\a.json", "//localhost/share/a.json"])
def test_a_network_path_is_refused_without_a_look(tools, exports, monkeypatch, tool, path):
    realpath = os.path.realpath

    def local_only(name, **options):
        assert "localhost" not in str(name)
        return realpath(name, **options)

    monkeypatch.setattr(os.path, "realpath", local_only)
    with refused("PATH_OUTSIDE_EXPORTS"):
        tools.call(tool, {"file_path": path})


def test_an_absolute_path_inside_exports_is_taken(tools, exports):
    tools.export_session(file_path=str(exports / "a.json"))
    assert [file.name for file in exports.iterdir()] == ["a.json"]


@BOTH
@pytest.mark.parametrize(
    "path",
    [
        ".",
        "folder",
        "file/a",
        "file/a/b",
        "a\0",
        "n" * 300,
        *marked(needs_fifo, "pipe"),
        *marked(needs_symlinks, "loop"),
        *marked(only_on_windows("only Windows forbids these names"), "a?.json", "a|b", "a.json:b"),
    ],
)
def test_only_a_regular_file_is_opened(tools, exports, store, tool, path):
    (exports / "folder").mkdir()
    if not WINDOWS:
        os.mkfifo(exports / "pipe")
        (exports / "loop").symlink_to("loop")
    (exports / "file").touch()
    with refused("INVALID_INPUT", "file_path") as raised:
        tools.call(tool, {"file_path": path})
    assert str(store) not in str(raised.value)


def test_what_is_not_there(tools, exports):
    with refused("NOT_FOUND"):
        tools.import_session(file_path="missing.json")
    with refused("UNKNOWN_SESSION"):
        tools.export_session(file_path="a.json", session_id="nowhere")
    assert list(exports.iterdir()) == []


@BOTH
def test_an_ephemeral_server_touches_no_file(tool):
    with refused("INVALID_INPUT", "--ephemeral"):
        Tools(Journal(ephemeral=True)).call(tool, {"file_path": "a.json"})


def test_each_call_leaves_one_line(tools, store, exports):
    tools.process_thought(thought="Staged.")
    for name in ("a.json", "a.jsonl", "a.md"):
        tools.export_session(file_path=name)
    tools.import_session(file_path="a.json")
    with refused("NOT_FOUND"):
        tools.import_session(file_path="missing.json")
    kinds = [event["type"] for event in tools.journal.events("legacy")]
    assert kinds == ["steps_added", "exported", "exported", "exported", "history_replaced"]
    assert audit_lines(store) == 6

    shutil.copy(HERE / "0.7.0" / "archive.json", exports)
    events = tools.journal.events(tools.import_session(file_path="archive.json")["session_id"])
    assert [e["type"] for e in events if e["tool"] == "import_session"] == ["imported"]
