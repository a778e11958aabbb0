"""Making logs, and editing them behind a store's back, on any disk."""

from contextlib import closing

import orjson

from seqthink import Journal
from seqthink.storage.files import append_all, read_file
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store

AT = "2026-01-02T03:04:05.000000+00:00"


def note(session_id, number, text=None, **fields):
    event = {"at": AT, "type": "steps_added", "tool": "tests"}
    if number == 1:
        event["session"] = {"id": session_id, "title": "Title"}
    steps = [{"id": f"s{number}", "text": text or f"note {number}"}]
    return {**event, "version": number, "steps": steps, **fields}


def sealed(events):
    return list(HashChain().seal_all(events))


def lines_of(session_id, count=3):
    return sealed(note(session_id, number) for number in range(1, count + 1))


def put(store, name, data, folder=SESSIONS):
    """In place, as an editor or a fault would."""
    store.create()
    with closing(store.disk.open(store.log_path(folder, name), write=True)) as file:
        file.truncate(0)
        append_all(file, data if isinstance(data, bytes) else b"".join(data))


def get(store, name, folder=SESSIONS):
    return read_file(store.disk, store.log_path(folder, name))


def events_of(store, name, folder=SESSIONS):
    return [orjson.loads(line) for line in get(store, name, folder).split(b"\n")[:-1]]


def quarantined(store):
    names = store.disk.names(store.path("quarantine"))
    return {name: read_file(store.disk, store.path("quarantine", name)) for name in names}


def reopened(store):
    """A journal that shares nothing with any other but the disk."""
    return Journal(Store(store.root, store.disk), project="/")


def texts(journal, session_id):
    with journal.reading(session_id) as session:
        return [step.text for step in session.history.steps]
