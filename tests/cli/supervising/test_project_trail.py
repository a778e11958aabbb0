import json
import re
from datetime import datetime, timezone

import pytest

from seqthink import Journal
from tests.support import command, refused


@pytest.fixture
def pair(journal, monkeypatch):
    """Two sessions that take turns. The first began long ago."""
    with monkeypatch.context() as patch:
        patch.setattr("seqthink.write.calls.now", lambda: "2020-01-01T00:00:00.000000+00:00")
        first = journal.add_step(None, "One.").session_id
    second = journal.add_step(None, "Two.").session_id
    journal.add_step(first, "Three.", based_on="s1")
    journal.add_step(second, "Four.", refutes=f"{first}:s1")
    return first, second


def texts(printed):
    return re.findall(r"│ (.*)", printed)


def test_the_sessions_make_one_trail_in_time(run, pair, store, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    with Journal(store, project=tmp_path / "elsewhere") as elsewhere:
        elsewhere.add_step(None, "Not ours.")
    printed = run("replay", "--all")
    assert texts(printed) == ["One.", "Two.", "Three.", "Four."]
    assert re.findall(r"^session (\w+)", printed, re.MULTILINE) == [*pair, *pair]
    assert f"refutes {pair[0]}:s1  One." in printed
    assert f"=> recheck {pair[0]}:s2  Three." in printed


def test_since_today_and_at(run, pair, journal):
    printed = run("replay", "--all", "--since", "today")
    assert texts(printed) == ["Two.", "Three.", "Four."]
    assert "based on s1  One." in printed
    assert texts(run("replay", "--all", "--at", "yesterday")) == ["One."]
    lines = map(json.loads, run("replay", "--all", "--since", "today", "--json").splitlines())
    assert list(lines) == list(journal.project_events(since=datetime(2021, 1, 1)))


def test_since_finds_a_read_of_a_session_that_was_written_earlier(pair, tools, store):
    since = datetime.now(timezone.utc)
    tools.read_session(session_id=pair[0])
    with Journal(store) as fresh:
        found = [
            (event["session_id"], event["type"]) for event in fresh.project_events(since=since)
        ]
    assert found == [(pair[0], "read")]


def test_damage_is_named_after_all_the_rest(pair, store, journal):
    log = store / "sessions" / f"{pair[0]}.jsonl"
    log.write_bytes(log.read_bytes().replace(b"Three.", b"Other."))
    result = command("replay", "--all", store=store)
    assert (result.exit_code, texts(result.stdout)) == (1, ["One.", "Two.", "Four."])
    assert result.stderr.startswith(f"SESSION_CORRUPT: session {pair[0]}: ")
    with refused("SESSION_CORRUPT"):
        list(journal.project_events())


def test_following_shows_each_event_once_and_outlives_a_deletion(run, pair, journal, monkeypatch):
    acts = [
        lambda: journal.add_step(pair[0], "Five."),
        lambda: journal.add_step(None, "Six."),
        lambda: journal.delete_session(pair[0]),
        lambda: journal.note("Seven.", session_id=pair[1]),
    ]

    def pause(screen):
        if not acts:
            raise KeyboardInterrupt
        acts.pop(0)()

    monkeypatch.setattr("seqthink.cli.following._pause", pause)
    printed = run("replay", "--all", "--follow", "--since", "today")
    assert texts(printed) == ["Two.", "Three.", "Four.", "Five.", "Six.", "Seven."]


@pytest.mark.parametrize("arguments", [["x"], ["--since", "3"], ["--view", "resume"], ["--calls"]])
def test_wrong_usage(store, arguments):
    assert command("replay", "--all", *arguments, store=store).exit_code == 2
