import hashlib
import json
import tracemalloc

import orjson
import pytest

from seqthink import Journal
from seqthink.origins import logs as cache
from seqthink.origins.logs import LocalLogs, ReplayedLog
from seqthink.storage.store import SESSIONS, Store
from tests.storage.logs import lines_of, note, put, reopened, sealed, texts


def logs_with_room_for(count):
    store = Store.in_memory()
    for name in "abc":
        put(store, name, lines_of(name, 1))
    with LocalLogs(store, 0).replayed("a") as replayed:
        return LocalLogs(store, replayed.estimated_bytes() * count)


def held_after_reading(logs, names):
    for name in names:
        with logs.replayed(name):
            pass
    return sorted(logs._cached)


def test_the_least_recently_used_goes_first():
    assert held_after_reading(logs_with_room_for(2), "abababac") == ["a", "c"]


def test_the_one_in_use_stays_however_large():
    assert held_after_reading(logs_with_room_for(0), "ab") == ["b"]


def test_a_session_that_is_gone_is_not_kept():
    logs = logs_with_room_for(3)
    assert held_after_reading(logs, "a") == ["a"]
    logs.store.remove_session("a")
    assert held_after_reading(logs, "a") == []


def test_eviction_loses_nothing_not_even_a_retry_key():
    journal = Journal(ephemeral=True, max_memory_mb=0)
    ids = [journal.create_session(title) for title in "ab"]
    for text in ("one", "two", "one"):
        for session_id in ids:
            journal.add_step(session_id, text, request_id=text)
    assert [texts(journal, session_id) for session_id in ids] == [["one", "two"]] * 2


def test_a_loaded_session_reads_only_the_lines_that_are_new(journal, monkeypatch):
    put(journal.store, "a", lines_of("a", 5))
    texts(journal, "a")
    reopened(journal.store).add_step("a", "theirs")
    evolve, seen = cache.evolve, []
    monkeypatch.setattr(cache, "evolve", lambda s, e: (seen.append(e.seq), evolve(s, e))[1])
    journal.add_step("a", "ours")
    assert seen == [6]


@pytest.mark.parametrize("field", ["text", "details"])
@pytest.mark.parametrize(
    "text",
    ["word " * 4000 + end for end in "é—\U0001f600."] + ["字" * 20000],
    ids=lambda text: ascii(text[-1]),
)
def test_the_estimate_covers_what_a_session_takes_in_any_script(field, text):
    fields = {"text": "x", field: text if field == "text" else {"kept": [text]}}
    events = [note("a", n, steps=[{"id": f"s{n}", **fields}]) for n in range(1, 11)]
    put(store := Store.in_memory(), "a", sealed(events))
    entry = ReplayedLog(store.log(SESSIONS, "a"))
    tracemalloc.start()
    entry.catch_up()
    orjson.dumps([step.record() for step in entry.session.history.steps])  # as a reply does
    taken = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.9 < entry.estimated_bytes() / taken < 1.3


def test_the_estimate_covers_text_that_another_program_escaped():
    event = note("a", 1, steps=[{"id": "s1", "text": "word " * 20000 + "\U0001f600"}])
    body = json.dumps({"seq": 1, **event, "prev": "0" * 64}, separators=(",", ":")).encode()[:-1]
    line = body + b',"hash":"%s"}\n' % hashlib.sha256(body).hexdigest().encode()
    assert line.isascii()
    put(store := Store.in_memory(), "a", line)
    entry = ReplayedLog(store.log(SESSIONS, "a"))
    entry.catch_up()
    assert entry.estimated_bytes() > 4 * len(entry.session.history.steps[0].text)
