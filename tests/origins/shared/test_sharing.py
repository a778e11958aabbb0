"""What `share` writes."""

import json
import re

from seqthink import Journal
from seqthink.tools.context import Connection
from tests.support import Tools, refused

TOKEN = "ghp_" + "a1B2" * 9


def test_a_reviewer_reads_the_steps_before_any_hash(one, written):
    said = one.run("share")
    [file] = one.folder.iterdir()
    assert said.stdout.startswith(f"Shared 4 steps of {written} in .seqthink/shared/{file.name}.")
    readable = file.read_text("utf-8").partition('"for_replay"')[0]
    assert not re.search(r"[0-9a-f]{12}", readable)
    step = """
      "id": "s3",
      "kind": "decision",
      "text": "Add the locale.",
      "sources": [{"uri":"cache.py","locator":"1-2"}],
      "based_on": ["s2"]
"""
    assert step in readable and '"shared_by": "one"' in readable
    assert one.git("status", "--porcelain") == "?? .seqthink/"


def test_a_later_share_adds_only_what_is_new(one, shared):
    [first] = one.folder.iterdir()
    content = first.read_bytes()
    one.agent.resume()
    assert one.run("share").stdout.startswith("Nothing is new")
    one.agent.add_step(content="Flushed.", resolves="s4")
    path = one.agent.export_session(share=True)["file_path"]
    assert [s["text"] for s in json.loads((one.root / path).read_bytes())["steps"]] == ["Flushed."]
    assert first.read_bytes() == content and len(list(one.folder.iterdir())) == 2


def test_it_holds_no_secret_no_local_path_and_no_audit_line(one, tmp_path, scratch_home):
    agent = one.agent.by(threadId="conversation-77")
    agent.create_session(title=f"Rotate {TOKEN}")
    places = [one.root / "cache.py", scratch_home / "notes.txt", tmp_path / "x", "/opt/lib/y.py"]
    agent.add_step(content=f"{TOKEN} \u202e is in {places[0]}, {places[1]} and {one.store}.")
    session_id = agent.add_step(content="Cited.", sources=list(map(str, places)))["session_id"]
    agent.resume(query="looked-for-this")
    agent.finalize_session(completion=f"Removed {TOKEN} from {one.root}.")
    shared = one.journal.share(session_id)
    text = (one.root / shared.path).read_text("utf-8")
    for private in (
        TOKEN,
        tmp_path.name + "/one",
        "/opt",
        "conversation-77",
        "looked-for",
        "\u202e",
    ):
        assert private not in text
    assert str(tmp_path) not in text and shared.redactions == 3
    first, second = json.loads(text)["steps"]
    assert first["text"].replace("\\", "/").endswith("is in cache.py, ~/notes.txt and $STORE.")
    assert second["sources"][0]["uri"] == "cache.py"


def test_it_warns_if_git_ignores_the_folder(one, written):
    (one.root / ".gitignore").write_text(".seqthink\n")
    assert "Git ignores .seqthink/shared/" in one.run("share").stderr


def test_it_warns_of_grounds_that_the_reader_will_lack(one, written):
    later = one.journal.add_step(None, "Hence.", based_on=f"{written}:s1").session_id
    assert f"rests on steps of {written}" in one.journal.share(later).warnings[0]
    one.journal.share(written)
    one.journal.add_step(later, "Also.", based_on=f"{written}:s2")
    assert one.journal.share(later).warnings == ()


def test_it_warns_if_the_reader_will_take_a_closed_step_for_live(one, written):
    later = one.journal.add_step(None, "Not so.", supersedes=f"{written}:s1").session_id
    for _ in range(2):  # also when nothing is new
        [warning] = one.journal.share(written).warnings
        assert warning.startswith(f"Steps of {later} ") and "see as live" in warning
    one.journal.share(later)
    assert one.journal.share(written).warnings == ()


def test_clearing_a_history_takes_nothing_from_the_reader_and_the_sharer_is_told(one, two, shared):
    one.agent.clear_history(session_id=shared)
    one.agent.add_step(session_id=shared, content="Anew.")
    assert "still see the steps that were cleared" in one.journal.share(shared).warnings[0]
    one.agent.add_step(session_id=shared, content="More.")
    one.publish(shared)
    two.pull()
    assert list(two.statuses(shared)) == [f"s{number}" for number in range(1, 7)]
    assert two.journal.reader.view().shared_problems() == []


def test_what_cannot_be_shared_is_refused(one, written, project):
    with refused("INVALID_INPUT", "only over stdio"):
        Tools(one.journal, Connection(alone=False)).export_session(session_id=written, share=True)
    with refused("INVALID_INPUT", "every clone has a session legacy"):
        one.journal.share(one.journal.add_step("legacy", "Staged.").session_id)
    with Journal(one.store, project=project) as other, refused("INVALID_INPUT", "another project"):
        other.share(written)
    assert not one.folder.exists() and not list(project.iterdir())


def test_by_default_it_shares_the_work_and_names_a_later_note(one, written):
    one.agent.finalize_session(completion="Done.")
    one.run("note", "Never log tokens.", "--pinned")
    one.run("note", "Never log keys.", "--pinned")
    first, *named, advice = one.run("share").stdout.splitlines()
    assert first.startswith(f"Shared 4 steps of {written}")
    assert all(line.startswith("Not shared") for line in named)
    assert named[0].endswith("Never log keys.") and named[1].endswith("Never log tokens.")
    assert len(named) == 2
    words = advice.partition(": seqthink ")[2].split()
    assert one.run(*words, "--json").exit_code == 2
    assert one.run(*words).stdout.count("Shared 1 step") == 2
    assert one.run("share").stdout == f"Nothing is new to share from session {written}.\n"
