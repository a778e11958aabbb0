import json
import os
from copy import deepcopy

import pytest

from seqthink import Journal, JournalError
from seqthink.domain import limits
from seqthink.domain.codec import decode
from seqthink.domain.session import replay
from seqthink.exporting import export
from seqthink.importing.one_file import import_file, is_log_file, records_of_file
from seqthink.storage.lines import HashChain
from seqthink.write.calls import Call
from tests.fixtures.old_stores import HERE
from tests.fixtures.sessions import exported, logs_in, record_investigation, views_of
from tests.support import Tools, refused

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: (text + "\n \n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
FOREIGN = ("0.6.1/current_session.jsonl", "0.6.1/thoughts.json", "0.7.0/archive.json")


@pytest.fixture
def session_id(tools, project):
    return record_investigation(tools, project)


@pytest.fixture
def log(journal, session_id, tmp_path):
    return exported(journal, session_id, tmp_path / "log.jsonl")


def imported(path, **options):
    """A new store in memory, with this file in it."""
    journal = Journal(ephemeral=True)
    return journal, import_file(journal, str(path), Call("import"), **options)


def test_a_log_is_kept_verbatim_with_every_view(tools, session_id, log):
    journal, result = imported(log)
    assert (result.session_id, result.step_count, result.version) == (session_id, 6, 6)
    stored = export(journal, session_id, "jsonl").content
    assert stored.startswith(log.read_bytes())
    last = json.loads(stored.removeprefix(log.read_bytes()))
    assert (last["type"], last["arguments"]) == ("imported", {"file": "log.jsonl"})
    assert "version" not in last
    assert views_of(Tools(journal), session_id, range(7)) == views_of(tools, session_id, range(7))


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_how_a_file_was_saved_or_named_changes_nothing(journal, session_id, log, tmp_path, saved):
    archive = exported(journal, session_id, tmp_path / "archive.json")
    for path in (log, archive, *(HERE / name for name in FOREIGN)):
        again = tmp_path / "again.txt"
        again.write_bytes(saved(path.read_bytes().decode()))
        assert list(records_of_file(str(again))) == list(records_of_file(str(path)))
        assert is_log_file(str(again)) == (path == log)


REFORMATTINGS = {
    "sorted keys": lambda events: "\n".join(json.dumps(e, sort_keys=True) for e in events),
    "reversed keys": lambda events: "\n".join(
        json.dumps(dict(reversed(e.items())), separators=(",", ":")) for e in events
    ),
    "spaces": lambda events: "\n".join(map(json.dumps, events)),
    "indented": lambda events: "\n".join(json.dumps(e, indent=2) for e in events),
    "one array": lambda events: json.dumps(events, separators=(",", ":")),
}


@pytest.mark.parametrize("rewritten", REFORMATTINGS.values(), ids=REFORMATTINGS)
def test_a_reformatted_log_is_refused_with_the_real_cause(log, rewritten):
    log.write_text(rewritten([json.loads(line) for line in log.read_bytes().splitlines()]))
    with pytest.raises(JournalError, match="log that was reformatted: its keys were reordered"):
        imported(log)


def test_the_order_of_keys_in_a_foreign_log_changes_nothing(tmp_path):
    path = HERE / "0.6.1" / "current_session.jsonl"
    lines = [
        json.dumps(json.loads(line), sort_keys=True) for line in path.read_bytes().splitlines()
    ]
    (tmp_path / "sorted").write_text("\n".join(lines))
    assert list(records_of_file(str(tmp_path / "sorted"))) == list(records_of_file(str(path)))


def test_the_events_of_any_file_are_a_chain_that_replays():
    events = list(records_of_file(str(HERE / "0.7.0" / "archive.json")))
    assert [event["prev"] for event in events[1:]] == [event["hash"] for event in events[:-1]]
    assert replay(map(decode, events)).completion["evidence_step_ids"] == ["s1"]


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (lambda lines: [b"x" + lines[0][1:], *lines[1:]], 1),
        (lambda lines: [*lines[:2], lines[2].replace(b"Raise", b"Lower"), *lines[3:]], 3),
        (lambda lines: lines[:3] + lines[4:], 4),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], 2),
        (lambda lines: [*lines[:4], b"", *lines[4:]], 5),
        (lambda lines: [*lines[:4], lines[4][:-9]], 5),
    ],
)
def test_an_edited_log_is_refused_with_its_line(log, tmp_path, edit, line):
    log.write_bytes(b"\n".join(edit(log.read_bytes().split(b"\n"))))
    seen = []
    with refused("SESSION_CORRUPT", f"line {line} ") as raised:
        for event in records_of_file(str(log)):
            seen.append(event["seq"])
    assert (seen, raised.value.line) == (list(range(1, line)), line)
    with Journal(tmp_path / "other") as other, refused("SESSION_CORRUPT", f"line {line} "):
        import_file(other, str(log), Call("import"))
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_session_that_is_here_comes_in_only_as_a_copy(
    journal, store, session_id, tmp_path, suffix
):
    path = str(exported(journal, session_id, tmp_path / f"session.{suffix}"))
    before = logs_in(store)
    with refused("CONFLICT", "--copy"):
        import_file(journal, path, Call("import"))
    assert logs_in(store) == before
    copy = journal.load(import_file(journal, path, Call("import"), copy=True).session_id)
    assert copy.id != session_id
    assert copy.history.steps == journal.load(session_id).history.steps
    assert copy.requests == {}


def test_a_thoughts_file_replaces_the_history_in_one_event(tools, journal):
    tools.process_thought(thought="Mine.")
    result = import_file(journal, str(HERE / "0.7.0" / "thoughts.json"), Call("import"))
    assert (result.session_id, result.step_count, result.replaced) == ("legacy", 7, 1)
    assert [e["type"] for e in journal.events("legacy")] == ["steps_added", "history_replaced"]
    steps = journal.load("legacy").history.steps
    assert (steps[0].id, steps[2].supersedes, steps[3].forks_from) == ("s2", "s3", "s2")


def test_a_copy_of_a_thoughts_file_replaces_nothing():
    journal, result = imported(HERE / "0.7.0" / "thoughts.json", copy=True)
    assert [(s.id, s.step_count) for s in journal.list_sessions()] == [(result.session_id, 7)]
    assert result.session_id != "legacy"


def _thoughts(*thoughts):
    return json.dumps({"thoughts": thoughts}).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b"A report", "not JSON at line 1"),
        (b"# A report", "a page for people"),
        (b"PK\x03\x04\xff", "seqthink restore"),
        (b'{"thoughts": [\n{"thought": "a"', "not JSON at line 2"),
        (b'{"thoughts":\n"caf\xe9"}', "line 2 .* not UTF-8"),
        ('{"thoughts": []}'.encode("utf-16")[:-1], "UTF-16"),
        (b'{"thoughts": [NaN]}', "NaN"),
        (b"[]", "not an object"),
        (b'{"name": "x"}', "no export"),
        (b"[" * 100_000, "nests deeper"),
        (b'{"thoughts": {}}', "'thoughts'"),
        (b'{"version": 3, "thoughts": []}', "version 3"),
        (b'{"format": "worklog-session", "version": 2}', "version 2"),
        (_thoughts({"thought": "a"}, 7), "thought 2 .* an object"),
        (_thoughts({"thought": "a", "tags": "b"}), "thought 1 .* 'tags'"),
        (_thoughts({"thought": "a", "thoughtNumber": 2**63}), "'thoughtNumber'"),
        (_thoughts({"thought": "a" * 100_001}), "100,000 characters"),
        (_thoughts({"thought": "a", "x": json.loads("[" * 70 + "]" * 70)}), "deeper than 64"),
        (b'{"type": "header"}\n{"type": "thou\n{"thought": "a"}\n', "line 2 .* migrate"),
        (b"SQLite format 3\0", "seqthink migrate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause_and_changes_nothing(tools, store, tmp_path, content, cause):
    tools.process_thought(thought="Mine.")
    before = logs_in(store)
    (tmp_path / "bad").write_bytes(content)
    with refused("INVALID_INPUT", cause):
        import_file(tools.journal, str(tmp_path / "bad"), Call("import"))
    assert logs_in(store) == before


@pytest.mark.parametrize("start", [b'{"seq":1,', b'{"thoughts": ['])
def test_a_file_past_the_limit_is_refused_by_its_size(tmp_path, start):
    (tmp_path / "large").write_bytes(start)
    os.truncate(tmp_path / "large", limits.IMPORT_BYTES + 1)
    with refused("INVALID_INPUT", "256 MiB"):
        imported(tmp_path / "large")


def _resealed(events, path):
    path.write_bytes(b"".join(HashChain().seal_all(events)))
    return path


@pytest.mark.parametrize(
    ("edit", "code", "cause"),
    [
        (lambda e: e[0]["session"].update(id="../../x"), "INVALID_INPUT", "session id"),
        (lambda e: e[0].pop("session"), "SESSION_CORRUPT", "line 1 "),
        (lambda e: e[1]["steps"][0].update(supersedes="s2"), "SESSION_CORRUPT", "no earlier step"),
        (lambda e: e[1]["steps"][0].update(id="s01"), "SESSION_CORRUPT", "no step id"),
        (lambda e: e[1]["steps"][0].update(number=2**63), "SESSION_CORRUPT", "line 2 "),
        (lambda e: e[2].update(version=1), "SESSION_CORRUPT", "line 3 .* version"),
        (lambda e: e[2].update(at="2026-01-01T00:00:00"), "SESSION_CORRUPT", "not a time"),
        (lambda e: e[4].update(type="session_deleted"), "SESSION_CORRUPT", "deleted"),
        (lambda e: e[4].update(type="dreamed"), "UNSUPPORTED_SCHEMA", "dreamed"),
        (lambda e: e[1]["steps"][0].update(mood=1), "UNSUPPORTED_SCHEMA", "mood"),
    ],
)
def test_a_sound_chain_of_unsound_events_is_refused(log, edit, code, cause):
    events = list(records_of_file(str(log)))
    edit(events)
    with refused(code, cause):
        imported(_resealed(events, log))


def _places(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in ("seq", "prev", "hash"):
                yield (*path, key)
                yield from _places(item, (*path, key))


def test_whatever_is_let_in_can_be_shown(log):
    events = list(records_of_file(str(log)))
    odd_values = [None, "", "s9", -1, 2**64 - 1, 1.5, True, [], {}, ["s2"], "\0"]
    outcomes = set()
    for turn, (*path, key) in enumerate(p for p in _places(events) if len(p) > 1):
        edited = parent = deepcopy(events)
        for part in path:
            parent = parent[part]
        parent[key] = odd_values[turn % len(odd_values)]
        try:
            journal, result = imported(_resealed(edited, log))
        except JournalError:
            outcomes.add("refused")
            continue
        outcomes.add("shown")
        views_of(Tools(journal), result.session_id)
        assert journal.resume(result.session_id)
        assert [s.id for s in journal.list_sessions()] == [result.session_id]
    assert outcomes == {"refused", "shown"}
