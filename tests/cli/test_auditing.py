import json
import os
import subprocess
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink.cli import following
from seqthink.views.differences import word_differences
from tests.platforms import needs_modes
from tests.support import SEQTHINK, command, refused

AWKWARD = "\x1b[2J\x9b1m\u202e[bold]x[/]\r\n#99 forged\u2028end"


@pytest.fixture
def run(store):
    return partial(command, store=store)


@pytest.fixture
def log(tools, store):
    """Eight events; the fifth is a read and the sixth a refusal."""
    session = tools.create_session(title="Uploads fail")["session_id"]
    tools.add_step(content="The proxy rejects it.", kind="hypothesis", stage="Research")
    tools.add_step(content="Raise the body limit.", kind="decision", based_on=["s1"])
    tools.add_step(content="It fails directly too.", kind="evidence", refutes=["s1"])
    tools.resume()
    with refused("INVALID_REFERENCE"):
        tools.add_step(content="x", based_on=["s40"])
    tools.add_step(content="Raise the offset limit.", supersedes_step_id="s2", stage="Analysis")
    tools.add_step(content="Split it.", branch_id="split", branch_from_step_id="s3")
    return store / "sessions" / f"{session}.jsonl"


def damage(log):
    log.write_bytes(log.read_bytes().replace(b"body limit", b"body LIMIT"))


def numbers(result):
    return [json.loads(line)["seq"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("replay", "tests · add_step  s2 decision\n    │ Raise the body limit.\n    based on s1"),
        ("replay upl", "=> recheck s2 (rests on s1, refuted by s3)"),
        ("replay", "REFUSED\n    INVALID_REFERENCE"),
        ("replay --view resume --at 4", "## Recheck\ns2 Raise the body limit."),
        ("replay --view timeline", "s1-s3"),
        ("replay --view branches", "│  └─ branch split  open"),
        ("replay --view revisions", "Raise the [-body-]{+offset+} limit."),
        ("why 2", "└─ based on s1 hypothesis [refuted by s3]"),
        ("why s1", "│  └─ superseded by s4"),
        ("why s1 --depth 1", "beyond --depth"),
        ("list", "Uploads fail"),
        ("search proxy", "s1 hypothesis  refuted"),
        ("verify", "Verified 1 log, 8 lines."),
        ("doctor", "1 session, no damage"),
    ],
)
def test_reading_shows_the_story_and_changes_no_log(run, log, store, arguments, expected):
    before = {path: path.read_bytes() for path in store.rglob("*.jsonl")}
    result = run(*arguments.split())
    assert (result.exit_code, result.stderr) == (0, "")
    assert expected in result.stdout
    assert run(*arguments.split(), "--json").stdout.startswith("{")
    assert {path: path.read_bytes() for path in store.rglob("*.jsonl")} == before


@pytest.mark.parametrize(
    "arguments", ["replay", "replay --calls", "why s1", "verify", "list", "search x", "doctor"]
)
def test_reading_makes_no_store(run, tmp_path, arguments):
    before = set(tmp_path.rglob("*"))
    run(*arguments.split())
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "replay --at someday",
        "replay --at 2026-13-01",
        "replay --view timeline --follow",
        "replay --calls --since 3",
        "verify --head abc",
        "repair",
    ],
)
def test_wrong_usage(run, arguments):
    assert run(*arguments.split()).exit_code == 2


def test_at_and_since_include_their_event(run, log):
    assert numbers(run("replay", "--json", "--since", 3, "--at", 5)) == [3, 4, 5]
    third = json.loads(log.read_bytes().splitlines()[2])["at"]
    assert numbers(run("replay", "--json", "--since", third, "--at", third)) == [3]
    assert 3 in numbers(run("replay", "--json", "--at", third[:19] + "Z"))
    assert len(numbers(run("replay", "--json", "--since", "1h"))) == 8
    assert "Give a later --at" in run("replay", "--at", "2001-01-01").stderr


def test_json_is_the_tools(run, log, tools):
    assert json.loads(run("list", "--json").stdout)["sessions"] == tools.list_sessions()["sessions"]
    assert json.loads(run("search", "limit", "--json").stdout) == tools.search_steps(query="limit")


def test_text_stays_text(run, journal):
    session = journal.create_session(AWKWARD)
    journal.add_step(session, AWKWARD, stage=AWKWARD, tags=[AWKWARD])
    journal.add_step(session, AWKWARD * 2, supersedes="s1")
    journal.add_step(session, AWKWARD, branch=AWKWARD, forks_from="s2")
    views = [f"replay --view {name}" for name in ("resume", "timeline", "branches", "revisions")]
    for arguments in ["replay", *views, "why s2", "list", "search forged", "verify"]:
        for flags in ([], ["--json"]):
            shown = run(*arguments.split(), *flags).stdout
            assert "[bold]x[/]" in shown
            assert shown.replace("\n", "").isprintable() and "\n#99" not in shown
    assert json.loads(run("why", "s1", "--json").stdout)["step"]["content"] == AWKWARD


def test_why_says_how_many_links_it_left_out(run, tools):
    tools.add_step(content="The root.")
    tools.add_step(content="The hub.", based_on=["s1"])
    for _ in range(3):
        tools.add_steps(steps=[{"content": "A leaf.", "based_on": ["s2"]}] * 40)
    assert "\n└─ … 20 more links, left out" in run("why", "s2").stdout
    assert "\n   └─ … 20 more links, left out" in run("why", "s1").stdout


def test_damage_is_reported_and_repaired(run, log, journal):
    damage(log)
    result = run("replay", "--json")
    assert (numbers(result), result.exit_code) == ([1, 2], 1)
    assert result.stderr.startswith("SESSION_CORRUPT: line 3")
    for arguments in ("verify", "doctor", "replay --view timeline", "why s1"):
        assert run(*arguments.split()).exit_code == 1
    assert "Damaged lines of the original: 3." in run("repair", log.stem).stdout
    assert "supersedes s2  (lost in a repair)" in run("replay").stdout
    assert "lost in a repair" in run("why", "s4").stdout
    assert run("verify").exit_code == 0
    assert "nothing to repair" in run("repair", log.stem).stdout


def test_the_stores_own_log_is_verified_and_repaired(run, tools, store):
    for _ in range(3):
        tools.list_sessions()
    (month,) = (store / "calls").iterdir()
    month.write_bytes(month.read_bytes().replace(b"tests", b"other", 1))
    assert run("verify").exit_code == 1
    assert run("repair", "--calls").exit_code == 0
    assert numbers(run("replay", "--calls", "--json")) == [1, 2, 3]


def test_a_torn_tail_is_no_failure(run, log):
    log.write_bytes(log.read_bytes() + b'{"seq":9')
    for name in ("replay", "verify"):
        result = run(name)
        assert result.exit_code == 0 and "ends in 8 bytes" in result.output


def test_a_pinned_head_allows_growth_but_no_cut(run, log, tools):
    whole = log.read_bytes().splitlines(keepends=True)
    head = json.loads(whole[-1])["hash"]
    tools.resume()
    assert "line 8, with 1 line after it" in run("verify", log.stem, "--head", head).stdout
    log.write_bytes(b"".join(whole[:-1]))
    assert run("verify").exit_code == 0
    assert run("verify", "--head", head).exit_code == 1


def test_a_file_is_read_without_a_store(run, log, tmp_path):
    copy, nowhere = tmp_path / "review.jsonl", tmp_path / "nowhere"
    copy.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n"))
    assert command("replay", copy, store=nowhere).stdout == run("replay").stdout
    assert command("verify", copy, store=nowhere).exit_code == 0
    damage(copy)
    assert "line 3" in command("verify", copy, store=nowhere).stderr
    assert run("replay", "absent.jsonl").stderr.startswith("NOT_FOUND")
    assert not nowhere.exists()


def test_delete_asks_first(run, log):
    assert run("delete", log.stem, input="n\n").exit_code == 1
    assert run("delete", "", "--yes").exit_code == 1
    assert log.exists()
    assert "its 5 steps" in run("delete", "uploads", input="y\n").stdout
    assert not log.exists()
    assert "a person · delete  DELETED" in run("replay", "--calls", log.stem).stdout


def test_follow_survives_a_repair_and_ends_on_deletion(run, log, journal, monkeypatch):
    meanwhile = iter(
        [
            lambda: journal.add_step(log.stem, "Live."),
            lambda: log.write_bytes(log.read_bytes()[:-1]),
            lambda: journal.add_step(log.stem, "After a lost newline."),
            lambda: log.write_bytes(log.read_bytes() + b"garbage\n"),
            lambda: journal.repair(log.stem),
            lambda: journal.add_step(log.stem, "After the repair."),
            lambda: journal.delete_session(log.stem),
        ]
    )
    monkeypatch.setattr(following, "_pause", lambda audience: next(meanwhile)())
    result = run("replay", "--follow", "--json")
    assert (numbers(result), result.exit_code) == (list(range(1, 13)), 0)
    assert "line 11" in result.stderr and "was deleted" in result.stderr


def test_follow_waits_for_the_project_and_moves_with_the_agent(journal, store, monkeypatch):
    ids = {}

    def write(name, text):
        return lambda: ids.update({name: journal.add_step(ids.get(name), text).session_id})

    turns = [write("a", "One"), write("b", "Two"), write("a", "Three"), lambda: None]
    meanwhile = iter([*turns, lambda: journal.delete_session(ids["a"])])
    monkeypatch.setattr(following, "_pause", lambda screen: next(meanwhile)())
    result = command("replay", "--follow", "--json", store=store)
    texts = [json.loads(line)["steps"][0]["text"] for line in result.stdout.splitlines()]
    assert texts == ["One", "Two", "Three"]
    assert "Waiting" in result.stderr and f"Back in session {ids['a']}" in result.stderr


def test_ctrl_c_ends_following(run, log, monkeypatch):
    def interrupt(audience):
        raise KeyboardInterrupt

    monkeypatch.setattr(following, "_pause", interrupt)
    result = run("replay", "--follow", "--json")
    assert (len(numbers(result)), result.exit_code) == (8, 0)


def test_a_closed_pipe_is_silent(log, store):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*SEQTHINK, "replay", "--store", store], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_doctor_finds_an_unusable_store(log):
    assert command("--health", store=log).exit_code == 1


@needs_modes
def test_doctor_finds_an_open_store(run, log, store):
    store.chmod(0o777)
    assert json.loads(run("doctor", "--json").stdout)["checks"]["permissions"]["state"] == "warning"


@given(st.text("ab .\n語"), st.text("ab .\n語"))
def test_differences_rebuild_both_texts(old, new):
    found = word_differences(old, new)
    assert "".join(d.same + d.removed for d in found) == old
    assert "".join(d.same + d.added for d in found) == new


def test_small_edits_of_a_huge_note_stay_small():
    old = " ".join(f"w{n % 5000}" for n in range(17_000))
    found = word_differences(old, old.replace(" w77 ", " new "))
    assert [(d.removed, d.added) for d in found if d.added] == [(" w77", " new")] * 4


def test_a_rewritten_step_is_shown_whole(run, tools):
    old, new = "Baseline is about 2 a week.", "Corrected baseline: there is none in a year."
    tools.add_step(content=old)
    tools.add_step(content=new, supersedes_step_id="s1")
    shown = run("replay", "--view", "revisions").stdout
    assert f"│ {old}\n" in shown and f"│ {new}\n" in shown
