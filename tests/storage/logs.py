"""Making logs, and editing them behind a store's back, on any disk."""

from contextlib import closing
from unittest.mock import patch

import orjson

from seqthink import Journal
from seqthink.admin.install import CheckedLog, Installer
from seqthink.domain.codec import EVENT_TYPES
from seqthink.domain.events import Entry
from seqthink.domain.routing import Route
from seqthink.domain.targets import Named
from seqthink.storage.files import append_all, read_file
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store
from seqthink.write.calls import Call
from seqthink.write.writer import Write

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


def write_as(journal, session_id, title, steps, request=None):
    """Add steps by the numbered tools' rules, to a new session with an id of the test's choice."""
    write = Write(Named(session_id), steps, request, strict=False)
    with patch("seqthink.write.writer.title_from", lambda text: title):
        route, view = Route(session_id, may_create=True), journal.reader.view()
        journal.writer._add_to(view, route, Call("tests"), write, lambda *_: None)


def install(journal, session_id, count=3):
    log = CheckedLog.of_lines((line[:-1] for line in lines_of(session_id, count)), None)
    Installer(journal.writer.logs).install(Call("tests"), log, {}, None)


def add_analysis(journal, session_id, step_id, text):
    step = journal.load(session_id).history.by_id[step_id]
    analysis = {"step": step_id, "stage": "analysis", "model": "m", "text": text}
    journal.writer.add_analysis(Call("model"), session_id, step, analysis)


def event_fields():
    """Every key that a line may have."""
    own = [name for event_type in EVENT_TYPES.values() for name in event_type._fields]
    return sorted({*Entry._fields, *own, "type", "prev", "format"} - {"event"})
