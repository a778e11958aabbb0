import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink import Journal, Step
from seqthink.index import database, words
from tests.storage.logs import note, put, sealed
from tests.support import refused

NOTES = [
    "parseChunkHeader reads a signed offset",
    "The limit is MAX_BODY_SIZE in src/proxy/config.py",
    "Prüfe die Größe des Caches",
    "缓存键缺少区域设置",
    "Uploads are failing",
    "The offset of the body is unrelated to the signed URL",
]


@pytest.fixture
def session_id(journal):
    session_id = journal.create_session("Large uploads")
    for text in NOTES:
        journal.add_step(session_id, text)
    return session_id


def found(journal, query, **options):
    return [hit.step_id for hit in journal.search(query, **options)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("parseChunkHeader", "s1"),
        ("chunk header", "s1"),
        ("signed offset", "s1"),
        ("MAX_BODY_SIZE", "s2"),
        ("proxy/config.py", "s2"),
        ("prufe", "s3"),
        ("GRÖSSE", "s3"),
        ("区域", "s4"),
        ("置", "s4"),
        ("upload fails", "s5"),
        ('why is "the URL NEAR( unrelated*', "s6"),
    ],
)
def test_the_best_match_comes_first(journal, session_id, query, best):
    assert found(journal, query)[0] == best


def test_no_query_is_a_syntax_error(journal, session_id, store):
    journal.search("warm")
    index = next((store / "cache").glob("words*.sqlite3"))

    @given(st.text() | st.text("\"'*^:(){}+-, ANDOT\0缓"))
    def check(query):
        assert set(found(journal, query)) <= {f"s{n}" for n in range(1, 7)}

    with index.open("rb") as held:
        check()
        assert os.path.samestat(os.fstat(held.fileno()), index.stat()), "the index started over"


def test_a_hit_has_todays_status_and_another_writers_steps(journal, session_id, store, project):
    assert journal.search("failing")[0].status == "live"
    Journal(store, project=project).add_step(session_id, "Not so", kind="evidence", refutes="s5")
    assert journal.search("failing")[0].status == "refuted"
    assert found(journal, "so not", kind="evidence") == ["s7"]


@pytest.mark.parametrize("harm", ["deleted", "folder deleted", "stale", "garbage", "cut short"])
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("part", ["catalog", "words"])
def test_the_index_is_rebuilt_from_the_logs(
    journal, session_id, store, project, harm, restart, part
):
    journal.search("offset")
    index = next((store / "cache").glob(f"{part}*.sqlite3"))
    old = index.read_bytes()
    journal.add_step(session_id, "A zebra")
    assert found(journal, "zebra") == ["s7"]

    if harm == "deleted":
        index.unlink()
    elif harm == "folder deleted":
        shutil.rmtree(store / "cache")
    else:
        index.write_bytes({"stale": old, "garbage": b"x" * 9000, "cut short": old[:5000]}[harm])
    journal = Journal(store, project=project) if restart else journal
    assert found(journal, "zebra") == ["s7"]
    journal.add_step(session_id, "A yak")
    assert found(journal, "yak") == ["s8"]


def test_a_write_does_not_touch_the_word_index(journal, session_id, store):
    assert not list((store / "cache").glob("words*"))


def test_a_deleted_sessions_words_leave_every_file(journal, session_id, store):
    doomed = journal.add_step(None, "xylophonequark title", request_id="r").session_id
    assert found(journal, "xylophonequark") == ["s1"]
    journal.delete_session(doomed)
    for path in filter(Path.is_file, store.rglob("*")):
        assert b"ophonequark" not in path.read_bytes(), path
    assert found(journal, "failing") == ["s5"]


def test_a_log_copied_in_or_removed_by_hand_is_noticed(journal, session_id, store, tmp_path):
    log = store / "sessions" / f"{session_id}.jsonl"
    assert found(journal, "failing")
    log.rename(tmp_path / "aside")
    assert journal.list_sessions() == []
    (tmp_path / "aside").rename(log)
    assert found(journal, "failing") == ["s5"]


def test_cleared_thoughts_are_not_found(tools):
    tools.process_thought(thought="A walrus")
    assert tools.search_steps(query="walrus")["results"]
    tools.clear_history()
    tools.process_thought(thought="A heron")
    assert tools.search_steps(query="walrus")["results"] == []
    assert tools.search_steps(query="heron")["results"][0]["step_id"] == "s2"


def test_a_session_is_named_by_id_prefix_or_title(journal, session_id):
    other = journal.create_session("Large downloads")
    assert journal.reader.view().resolve(None) == other
    for name in (session_id, session_id[:8], "UPLOAD"):
        assert journal.reader.view().resolve(name) == session_id
    with refused("INVALID_INPUT", "fits several sessions"):
        journal.reader.view().resolve("large")
    with refused("UNKNOWN_SESSION", "seqthink list"):
        journal.reader.view().resolve("../salt")


def test_reading_a_store_that_is_not_there_leaves_none(journal, store):
    assert (journal.list_sessions(), journal.search("x"), journal.resume()) == ([], [], None)
    assert not store.exists()


def test_a_locked_session_is_still_listed_as_the_latest(journal, session_id, store, project):
    journal.list_sessions()
    newer = journal.create_session("Newer")
    with journal.store.lock("sessions", newer):
        assert Journal(store, project=project).list_sessions()[0].id == newer


def test_long_indexing_lets_another_process_in(journal, store, project, monkeypatch):
    session_id = journal.add_steps(None, [Step("A walrus")] * 50).session_id
    other = Journal(store, project=project)
    listings = []

    def meanwhile(seconds):
        if not listings:
            listings.append(None)
            other.add_step(session_id, "A yak")
            listings[0] = other.list_sessions()[0].step_count

    journal.list_sessions()
    monkeypatch.setattr(words, "_STEPS_AT_ONCE", 10)
    monkeypatch.setattr(database, "_BATCH_SECONDS", -1)
    monkeypatch.setattr(database.time, "sleep", meanwhile)
    assert len(found(journal, "walrus", limit=100)) == 50
    assert (listings, found(journal, "yak")) == ([51], ["s51"])


@pytest.mark.parametrize(
    "query",
    [
        "oauth",
        "auth",
        "authenti",
        "9f1c0c1",
        "9F1C0C1F5D4E",
        "deploy",
        "key",
        "oauth deploy",
        "hea",
    ],
)
def test_the_start_of_a_word_or_hash_is_found(journal, query):
    session_id = journal.create_session("T")
    journal.add_step(
        session_id, "OAuth2 authentication, 9f1c0c1f5d4e: deployment of keyboardHeader"
    )
    journal.add_step(session_id, "Nothing else, like 19f1c0c1 or a monkey")
    assert found(journal, query) == ["s1"]


def test_a_whole_word_comes_before_a_start(journal):
    steps = [Step("The port is closed, and much else besides"), Step("Portable")]
    journal.add_steps(journal.create_session("T"), steps)
    assert found(journal, "port") == ["s1", "s2"]


def test_a_title_finds_its_session_once(journal, session_id):
    assert [(h.step_id, h.matched) for h in journal.search("large")] == [("s6", "title")]
    journal.add_step(session_id, "Stream the body", kind="decision")
    journal.add_step(session_id, "An aside")
    assert [(h.step_id, h.excerpt) for h in journal.search("large")] == [("s7", "Stream the body")]
    assert [(h.step_id, h.matched) for h in journal.search("uploads")] == [("s5", None)]
    assert found(journal, "large", kind="decision") == []
    empty = journal.create_session("Walrus")
    assert [(h.session_id, h.step_id) for h in journal.search("walrus")] == [(empty, "")]


def test_an_outcome_is_found(tools, session_id):
    assert tools.search_steps(query="tus")["results"] == []
    tools.journal.finalize_session(session_id, {"outcome": "Use tus.", "rationale": "It resumes."})
    expected = {
        "session_id": session_id,
        "step_id": "s6",
        "status": "live",
        "excerpt": "Outcome: Use tus. It resumes.",
        "kind": "note",
        "title": "Large uploads",
        "matched": "outcome",
    }
    for query in ("tus", "resume"):
        assert tools.search_steps(query=query)["results"] == [expected]


@pytest.mark.parametrize(
    "query", ["src/a.py", "./src/a.py", "src\\a.py", "`src/a.py:2`", "{project}/src/a.py"]
)
def test_steps_that_cite_a_file_come_first_for_its_path(journal, project, query):
    (project / "src").mkdir()
    (project / "src" / "a.py").write_text("one\ntwo\n")
    session_id = journal.create_session("T")
    journal.add_step(session_id, "A long remark " * 30, sources=["see src/a.py (lines 1-2)"])
    journal.add_step(session_id, "Another file", sources=["lib/src/a.py"])
    journal.add_step(session_id, "src/a.py, src/a.py")
    assert found(journal, query.format(project=project)) == ["s1", "s2", "s3"]
    assert found(journal, "a.py")[2] == "s3"


def test_a_rare_word_outranks_a_common_one_in_a_new_table(journal, monkeypatch):
    steps = [Step("A walrus" if number % 4 else "A heron") for number in range(40)]
    journal.add_steps(journal.create_session("T"), [*steps, Step("A zebra")])
    assert found(journal, "heron zebra", limit=100) == ["s41", *(f"s{n}" for n in range(37, 0, -4))]


def test_a_log_with_a_tag_that_is_no_text_is_searched(store):
    journal = Journal(store, project="/")
    put(journal.store, "a", sealed([note("a", 1, steps=[{"id": "s1", "text": "x", "tags": [42]}])]))
    assert found(journal, "42") == ["s1"]
