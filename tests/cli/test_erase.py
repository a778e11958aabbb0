import json
import os
import subprocess
import time

import pytest

from tests.platforms import needs_pty
from tests.storage.logs import texts
from tests.support import SEQTHINK, command

SECRET = "zebraqx7-é"
TOKEN = "ghp_" + "zebra0" * 6


@pytest.fixture
def session_id(journal):
    created = journal.create_session("Deploying")
    journal.add_step(created, f"The key is {SECRET}, or {TOKEN}.")
    journal.add_step(created, "Use it.", based_on="s1")
    return created


def test_a_step_is_shown_redacted_and_erased_only_after_a_yes(journal, store, session_id):
    declined = command("erase", "s1", store=store, input="n\n")
    assert declined.exit_code == 1 and SECRET in texts(journal, session_id)[0]
    assert "The key is" in declined.stderr and TOKEN not in declined.stderr
    done = command("erase", f"{session_id}:s1", store=store, input="y\n")
    assert f"Erased it from 1 line of 1 session ({session_id}:s1)." in done.stdout
    assert texts(journal, session_id) == ["[erased]", "Use it."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_piped_text_needs_yes_and_is_never_printed(journal, store, session_id, encoding):
    (export := store / "exports" / "old.json").write_text(json.dumps(SECRET))
    piped = f"{SECRET}\r\n".encode(encoding)
    asked = command("erase", "--text", store=store, input=piped)
    assert asked.exit_code == 1 and "1 line" in asked.stderr and "--yes" in asked.stderr
    assert SECRET in texts(journal, session_id)[0]
    done = command("erase", "--text", "--yes", store=store, input=piped)
    assert done.exit_code == 0 and str(export) in done.stdout
    assert "zebra" not in asked.output + done.output
    assert texts(journal, session_id)[0] == f"The key is [erased], or {TOKEN}."
    again = command("erase", "--text", "--json", store=store, input=piped)
    assert json.loads(again.stdout)["lines"] == 0


@needs_pty
def test_at_a_terminal_the_text_is_typed_unseen(journal, store, session_id):
    import termios

    ours, theirs = os.openpty()
    argv = [*SEQTHINK, "erase", "--text", "--store", store]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(argv, start_new_session=True, **streams) as process:
        os.close(theirs)
        shown = b""
        for prompt, answer in ((b"to erase:", TOKEN), (b"for good?", "y"), (b"revoke", "")):
            while prompt not in shown:
                shown += os.read(ours, 1024)
            # Some versions of click prompt first, and then drop what was typed as they hide it.
            while answer == TOKEN and termios.tcgetattr(ours)[3] & termios.ECHO:
                time.sleep(0.01)
            os.write(ours, f"{answer}\n".encode() * bool(answer))
    os.close(ours)
    assert process.returncode == 0 and b"zebra" not in shown
    assert TOKEN not in texts(journal, session_id)[0]


@pytest.mark.parametrize("arguments", [(), ("--text", SECRET), ("a:s1", "b")])
def test_wrong_usage_says_what_to_give(store, arguments):
    done = command("erase", *arguments, store=store)
    assert done.exit_code == 2 and SECRET not in done.output


def test_verify_passes_and_explains_an_old_head(journal, store, session_id, monkeypatch):
    monkeypatch.setenv("SEQTHINK_AUTHOR", "Reviewer")
    first, changed, head = (record["hash"] for record in journal.events(session_id))
    command("erase", "s1", "--yes", store=store)
    journal.add_step(session_id, "Later.")
    verified = command("verify", store=store)
    assert verified.exit_code == 0 and "1 erasure" in verified.stdout
    assert command("verify", "--head", first, store=store).exit_code == 0
    for pin, was in ((head, "the head"), (changed[:16], "the hash of a line")):
        explained = command("verify", "--head", pin, store=store)
        assert explained.exit_code == 1
        assert f"was {was} of {session_id} until an erasure by Reviewer" in explained.stderr
        assert "line 2 (s1)" in explained.stderr
    trail = command("replay", store=store).stdout
    assert "ERASED" in trail and head in trail and "zebra" not in trail


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.json"])
def test_an_erased_session_exports_and_imports(store, session_id, tmp_path, name):
    command("erase", "s1", "--yes", store=store)
    assert command("export", "-o", name, store=store).exit_code == 0
    assert command("import", name, store=tmp_path / "other").exit_code == 0
    assert "[erased]" in command("resume", session_id, store=tmp_path / "other").stdout


@pytest.mark.parametrize(
    "typed", [[TOKEN], [TOKEN, "--yes"], ["zebra:zebra"], ["key", "zebra"], ["a", "b", "zebra"]]
)
def test_a_text_in_place_of_a_step_is_not_repeated(journal, store, session_id, typed):
    refusal = command("erase", *typed, store=store)
    assert refusal.exit_code != 0 and "`seqthink erase --text`" in refusal.stderr
    assert "zebra" not in refusal.output
    assert TOKEN in texts(journal, session_id)[0]
