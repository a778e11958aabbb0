"""Erasure leaves nothing of the text in the store, and everything else as it was."""

import json
from pathlib import Path

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink import Journal, JournalError
from seqthink.admin.erasure.eraser import Eraser
from seqthink.exporting import export
from seqthink.index.vectors import VectorCache
from seqthink.write.calls import Call
from tests.platforms import WINDOWS
from tests.storage.logs import events_of, get, lines_of, note, put, quarantined, reopened, sealed
from tests.support import Tools, refused

SECRET = "zebraqx7quaggak9okapi"
TOKEN = "ghp_" + "zebra0" * 6
ERASED = "[erased]"


def holders(store, piece=b"zebra"):
    files = (path for path in store.rglob("*") if path.is_file())
    return sorted(p.relative_to(store).as_posix() for p in files if piece in p.read_bytes().lower())


def content(records):
    return [{k: v for k, v in record.items() if k not in ("prev", "hash")} for record in records]


def spread(tools, text):
    """Puts the text into a step, and wherever seqthink itself copies a text."""
    journal = tools.journal
    session_id = tools.add_step(content=text, kind="constraint", pinned=True)["session_id"]
    tools.add_step(content="The proxy is slow.", kind="hypothesis", based_on=["s1"])
    tools.add_step(content="It is not.", kind="evidence", refutes=["s2"])
    other = tools.create_session(title="Another")["session_id"]
    tools.add_step(content="Keep the limit.", kind="decision", based_on=[f"{session_id}:s1"])
    for arguments in (
        {"session_id": session_id, "content": text, "based_on": ["s99"]},
        {"session_id": other, "content": "x" * 1975 + text + "y" * 99, "based_on": ["s99"]},
    ):
        with pytest.raises(JournalError):
            tools.add_step(**arguments)
    line = orjson.dumps({"text": text})
    for tail in (line[: 9 + 15], line + b"\n"):
        put(journal.store, session_id, get(journal.store, session_id) + tail)
        journal.repair(session_id)
    put(journal.store, other, get(journal.store, other) + line[:-2])
    put(journal.store, "unborn", line)
    Path(journal.store.log_path("sessions", other) + ".tmp").write_bytes(line)
    VectorCache(journal.store, journal.reader.view().origin, "model", 2).add(
        session_id, {text: (1.0, 0.0)}
    )
    assert journal.search("zebraqx7") and "zebra" in journal.recall().text
    return session_id, other


@pytest.mark.parametrize("text", [SECRET, f'{SECRET} "é😀"\n\\  {"long " * 30}{SECRET}'])
@pytest.mark.parametrize("way", ["step", "text"])
def test_no_byte_under_the_store_holds_it_and_every_link_does(tools, store, way, text):
    journal = tools.journal
    session_id, other = spread(tools, text)
    places = {name.split("/")[0].split("-")[0] for name in holders(store)}
    assert places == {"sessions", "quarantine", "cache"}
    before = [journal.load(id_).history.steps for id_ in (session_id, other)]

    with Journal(store) as eraser:
        done = eraser.erase_step(session_id, "s1") if way == "step" else eraser.erase_text(text)

    assert holders(store) == [] and not [*(store / "cache" / "vectors").iterdir()]
    assert sorted(done.session_ids) == sorted([session_id, other])
    assert (done.step_ids, done.still_in, done.warnings) == ([f"{session_id}:s1"], [], [])
    before[0][0] = before[0][0]._replace(text=ERASED)
    assert [journal.load(id_).history.steps for id_ in (session_id, other)] == before
    # The first journal is like a running server: it had all of this cached.
    seen = [tools.resume(session_id=id_) for id_ in (session_id, other)]
    seen += [tools.recall(), tools.list_sessions(), tools.read_session(session_id=session_id)]
    assert "zebra" not in json.dumps(seen) and ERASED in seen[1]["brief"]
    assert not journal.search("zebraqx7") and journal.search("proxy")
    flagged = tools.add_step(session_id=other, content="No.", refutes=[f"{session_id}:s1"])
    assert "s1" in flagged["recheck"]
    assert holders(store) == []


def test_a_text_goes_from_every_field_that_holds_content(journal, store):
    mark = f"a {SECRET} b"
    call = Call("tool", mark, {mark: [mark]}, person={"role": "person", "name": mark})
    session_id = journal.create_session(mark, call=call)
    fields = dict.fromkeys(("stage", "tags", "axioms", "challenged", "label"), mark)
    fields["sources"] = [{"uri": mark, "locator": mark, "excerpt": json.dumps(mark)}]
    journal.add_step(session_id, mark, details={mark: {"deep": [mark]}}, request_id=mark, **fields)
    journal.add_step(session_id, "Aside.", branch=mark, forks_from="s1")
    journal.add_step(session_id, "Drop it.", abandons=mark)
    journal.finalize_session(session_id, {"outcome": mark, "risks": [mark]})
    journal.writer.log_read(call, session_id)
    journal.writer.log_read(call, None)
    before = orjson.dumps(content(events_of(journal.store, session_id)))

    done = journal.erase_text(SECRET, call=call)

    *after, event = events_of(journal.store, session_id)
    assert orjson.dumps(content(after)) == before.replace(SECRET.encode(), ERASED.encode())
    assert (event["changed_lines"], event["erased_steps"]) == ([*range(1, 7)], ["s1", "s2", "s3"])
    assert holders(store) == [] and done.lines == 7
    assert journal.load(session_id).history.status("s2") == ("abandoned", "s3")
    journal.writer.log_read(Call("later", arguments={}), None)
    assert len([*journal.writer.logs.calls.entries()]) == 3


def test_earlier_lines_keep_their_bytes_and_the_event_has_the_former_head(journal):
    lines = sealed([note("log", 1), note("log", 2, SECRET), note("log", 3)])
    put(journal.store, "log", lines)
    head = journal.load("log").head
    journal.erase_step("log", "2")
    assert get(journal.store, "log").startswith(lines[0])
    *kept, event = events_of(journal.store, "log")
    assert content(kept)[2] == content([orjson.loads(lines[2])])[0]
    assert (event["type"], event["former_head"]) == ("text_erased", head)
    assert journal.load("log").version == 3
    again = get(journal.store, "log")
    assert journal.erase_step("log", "s2").lines == journal.erase_text(SECRET).lines == 0
    assert get(journal.store, "log") == again


@given(st.text('ab "\\\n\té😀<', max_size=12), st.integers(0, 40), st.booleans())
def test_a_copy_that_was_escaped_or_cut_short_goes_too(middle, shift, by_step):
    text = f"zebra123{middle}quagga"
    with Journal(ephemeral=True) as journal:
        tools = Tools(journal) if shift % 8 == 0 else None
        session_id = journal.add_step(None, "w" * (60 + shift) * (not by_step) + text).session_id
        for arguments in ({"query": text}, {"query": "x" * (2028 - shift) + text + "y" * 60}):
            journal.writer.log_read(Call("search", arguments=arguments), session_id)
        if tools:
            with pytest.raises(JournalError):
                tools.add_step(session_id=session_id, content="x", based_on=["x" * shift + text])
        journal.erase_step(session_id, "s1") if by_step else journal.erase_text(text)
        log = get(journal.store, session_id)
    assert b"zebra123" not in log and b"quagga" not in log


def test_a_steps_erasure_spares_other_steps_and_says_that_they_hold_it(tools):
    session_id = tools.add_step(content=f"Deploy with {TOKEN} today.")["session_id"]
    tools.add_step(content=f"{TOKEN} has expired.")
    with pytest.raises(JournalError):
        tools.add_step(content=f"Try {TOKEN} again.", based_on=["s9"])
    (warning,) = tools.journal.erase_step(session_id, "s1").warnings
    assert session_id in warning and "erase --text" in warning
    assert get(tools.journal.store, session_id).count(TOKEN.encode()) == 1


def test_a_short_step_is_not_cut_out_of_longer_words(journal):
    session_id = journal.add_step(None, "ok").session_id
    journal.writer.log_read(Call("search", arguments={"a": "token", "b": "ok"}), session_id)
    assert journal.erase_step(session_id, "s1").warnings == []
    assert events_of(journal.store, session_id)[1]["arguments"] == {"a": "token", "b": ERASED}


def test_a_step_of_a_cleared_history_can_be_erased(tools, store):
    tools.process_thought(thought=SECRET, stage="Analysis")
    tools.clear_history()
    assert tools.journal.erase_step("legacy", "s1").step_ids == ["legacy:s1"]
    assert holders(store) == []


def test_a_models_analysis_goes_with_its_step_and_a_late_one_is_refused(journal, store):
    session_id, _, (step,), *_ = journal.add_step(None, SECRET)
    analysis = {"step": "s1", "stage": "analysis", "model": "m", "text": "A zebra, in short."}
    journal.writer.add_analysis(Call("model"), session_id, step, analysis)
    journal.erase_step(session_id, "s1")
    with refused("INVALID_REFERENCE", "erased"):
        late = {**analysis, "stage": "refinement"}
        journal.writer.add_analysis(Call("model"), session_id, step, late)
    assert holders(store) == []


def test_a_late_retry_does_not_write_it_again(journal, store):
    session_id = journal.create_session("Title")
    journal.add_step(session_id, SECRET, request_id="r")
    journal.erase_text(SECRET)
    assert journal.add_step(session_id, SECRET, request_id="r").steps[0].text == ERASED
    assert holders(store) == []


def test_branches_and_keys_that_differ_only_in_the_text_stay_apart(journal):
    session_id = journal.add_step(None, "Start.", details={"1234": 1, "5678": 912349}).session_id
    for name in ("1234", "5678"):
        journal.add_step(session_id, "Aside.", branch=name, forks_from="s1")
    journal.add_step(session_id, "Drop it.", abandons="5678")
    for name in ("1234", "5678"):
        journal.erase_text(name)
    history = journal.load(session_id).history
    assert [history.status(id_).status for id_ in ("s2", "s3")] == ["live", "abandoned"]
    assert history.steps[0].details == {ERASED: 1, f"{ERASED}'": f"9{ERASED}9"}


def test_a_word_of_the_format_goes_only_from_content(journal):
    session_id = journal.add_step(None, "No evidence yet.", kind="evidence").session_id
    (warning,) = journal.erase_text("evidence").warnings
    assert "field's name" in warning
    assert journal.load(session_id).history.steps[0][:2] == (f"No {ERASED} yet.", "evidence")


def test_a_text_in_the_projects_path_is_erased_with_a_warning(store, tmp_path):
    (folder := tmp_path / SECRET).mkdir()
    with Journal(store, project=folder) as journal:
        journal.add_step(None, "A note.")
        assert journal.list_sessions() and "adopt" in journal.erase_text(SECRET).warnings[0]
    assert holders(store) == []


def test_files_that_are_not_the_stores_to_change_are_named(journal, store, project):
    text = f'The_key "é" <{SECRET}> #1 is\nkept in the vault, ' + "and so on " * 30
    session_id = journal.add_step(None, text, kind="decision").session_id
    files = {store / "exports" / "old" / "clean.md": b"Nothing here."}
    for name in ("md", "summary", "html", "mermaid", "json", "jsonl"):
        files[store / "exports" / name] = export(journal, session_id, name).content
    files[store / "sessions" / f"{session_id}-laptop.jsonl"] = get(journal.store, session_id)
    files[project / ".seqthink" / "shared" / "a" / "1.jsonl"] = json.dumps([text]).encode()
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    if not WINDOWS:
        (project / ".seqthink" / "shared" / "link").symlink_to(store / "exports" / "json")
    assert sorted(journal.erase_step(session_id, "s1").still_in) == sorted(map(str, [*files][1:]))
    assert sorted(journal.erase_text(SECRET).still_in) == sorted(map(str, [*files][1:]))
    assert all(path.read_bytes() == data for path, data in files.items())


def test_a_redacted_export_is_named_for_the_step_but_not_for_its_secret(journal, store):
    session_id = journal.add_step(None, f"Use {TOKEN} on the customer's own cluster.").session_id
    path = store / "exports" / "a.md"
    path.write_bytes(export(journal, session_id, "md").content)
    assert Eraser(journal.reader).erase_text(TOKEN, None).still_in == []
    assert journal.erase_step(session_id, "s1").still_in == [str(path)]


@pytest.mark.parametrize(
    ("last", "code"), [({}, "SESSION_CORRUPT"), ({"type": "future"}, "UNSUPPORTED_SCHEMA")]
)
def test_a_log_that_cannot_be_rewritten_is_named_and_the_others_are_done(journal, last, code):
    def broken(name, text):
        return b"".join(sealed([note(name, 1, text), note(name, 2, **last)])) + b"x\n" * (not last)

    put(journal.store, "bad", broken("bad", SECRET))
    put(journal.store, "clean", broken("clean", SECRET[:9] + "!"))
    put(journal.store, "good", sealed([note("good", 1, SECRET)]))
    with refused(code, "session bad may still hold"):
        journal.erase_text(SECRET)
    assert get(journal.store, "bad") == broken("bad", SECRET)
    assert b"zebra" not in get(journal.store, "good")
    if not last:
        journal.repair("bad")
        assert journal.erase_text(SECRET).session_ids == ["bad"]
        (original,) = quarantined(journal.store).values()
        assert original == broken("bad", SECRET).replace(SECRET.encode(), ERASED.encode())


def test_an_index_that_missed_the_purge_neither_serves_nor_keeps_it(journal, store, monkeypatch):
    session_id = journal.add_step(None, SECRET, kind="decision").session_id
    journal.add_step(session_id, "Later.")
    assert journal.search(SECRET) and journal.recall().text
    dying = reopened(journal.store)
    with monkeypatch.context() as patch:
        patch.setattr("seqthink.admin.erasure.eraser.purge_copies", lambda *ids, **options: None)
        dying.erase_text(SECRET)
    assert holders(store)
    assert not journal.search(SECRET) and "zebra" not in journal.recall().text
    journal.erase_text(SECRET)
    assert holders(store) == []


@pytest.mark.parametrize("text", ["", " abc\n", "erased"])
def test_a_text_that_is_too_short_to_mean_one_thing_is_refused(journal, text):
    with refused("INVALID_INPUT", "at least 4"):
        journal.erase_text(text)


def test_an_unknown_step_or_store_changes_nothing(journal, store):
    assert journal.erase_text(SECRET).lines == 0 and not store.exists()
    with refused("UNKNOWN_SESSION"):
        journal.erase_step("log", "s1")
    put(journal.store, "log", lines_of("log"))
    with refused("INVALID_REFERENCE", "no such step"):
        journal.erase_step("log", "s9")


def test_a_write_with_a_secret_warns_without_repeating_it(tools):
    results = [
        tools.create_session(title=f"Rotate {TOKEN}"),
        tools.add_step(content=f"It is {TOKEN}."),
        tools.add_step(content="See.", sources=[{"uri": "https://a.example", "excerpt": TOKEN}]),
        tools.finalize_session(completion={"outcome": "Done.", "risks": [TOKEN]}),
        tools.sequentialthinking(
            thought=TOKEN, thoughtNumber=1, totalThoughts=1, nextThoughtNeeded=False
        ),
    ]
    for result in results:
        (warning,) = result["warnings"]
        assert "secret" in warning and "seqthink erase" in warning and "zebra" not in warning
    session_id = tools.create_session(title="Check the token's expiry")["session_id"]
    assert "warnings" not in tools.add_step(session_id=session_id, content="password = read(path)")
