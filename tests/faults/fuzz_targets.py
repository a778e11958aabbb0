"""What the fuzzer feeds, and what must hold. Each target makes a function of the fuzzer's bytes."""

import json
import os
import shutil
import sys
from contextlib import contextmanager, suppress
from functools import cache, reduce
from pathlib import Path
from unittest import mock

from seqthink import Journal, JournalError, exporting
from seqthink.domain.checks import evolve_checked
from seqthink.domain.steps import Step
from seqthink.importing.one_file import import_file
from seqthink.server import framing
from seqthink.storage.lines import intact_event
from seqthink.storage.store import SESSIONS, Store
from seqthink.tools import toolbox
from seqthink.write.calls import Call
from tests.faults.mutation import Draws
from tests.storage.logs import AT, event_fields, get, put, quarantined, reopened, sealed
from tests.support import Tools

ID = "notes"
FIELD_NAMES = [*event_fields(), *Step._fields]
NOTE = {
    "content": "It is the key.",
    "kind": "decision",
    "based_on": ["s1"],
    "sources": [{"uri": "a.py", "locator": "1-2"}],
    "tags": ["t"],
}
THOUGHT = {"thought": "One.", "thoughtNumber": 2, "totalThoughts": 3, "nextThoughtNeeded": True}
CALLS = {
    "create_session": {"title": "Goal", "request_id": "r"},
    "add_step": {"session_id": ID, **NOTE},
    "add_steps": {"session_id": ID, "steps": [{"content": "A"}, {**NOTE, "refutes": ["@1"]}]},
    "recall": {"paths": ["a.py:3"], "query": "key"},
    "list_sessions": {},
    "read_session": {"session_id": ID, "view": "steps"},
    "search_steps": {"query": "key"},
    "finalize_session": {"session_id": ID, "expected_version": 3, "completion": {"risks": ["x"]}},
    "delete_session": {"session_id": ID, "expected_version": 3},
    "export_session": {"session_id": ID, "file_path": "a.json"},
    "import_session": {"file_path": "a.json"},
    "process_thought": {"thought": "One.", "stage": "Analysis", "tags": ["t"]},
    "generate_summary": {},
    "clear_history": {},
    "sequentialthinking": THOUGHT,
    "thinkseq": {"thought": "One.", "sessionId": "named"},
    "resume": {},
}


@cache
def sample_log():
    first = {"id": "s1", "text": "The key", "stage": "Research", "number": 1, "position": 1}
    second = {"id": "s2", "text": "é" * 300, "based_on": ["s1"], "sources": [{"uri": "a.py"}]}
    third = {"id": "s3", "text": "Side", "branch": "side", "forks_from": "s1", "refutes": ["s1"]}
    fourth = {"id": "s4", "text": "Again", "supersedes": "s2", "confidence": 5, "tags": ["t"]}
    analysis = {"step": "s1", "stage": "analysis", "model": "m", "text": "Hm."}
    events = [
        {"session": {"id": ID, "title": "Title"}, "version": 1, "steps": [first]},
        {"version": 2, "steps": [second, third], "request": {"id": "r", "digest": "d"}},
        {"type": "analysis_added", "analysis": analysis},
        {"type": "read", "arguments": {"session_id": ID}},
        {"version": 3, "steps": [fourth], "project": {"path": "/p"}},
    ]
    return b"".join(sealed({"at": AT, "type": "steps_added", "tool": "t", **e} for e in events))


def sample_events():
    return [json.loads(line) for line in sample_log().splitlines()]


def resealed_log(draws):
    """Edited, and then chained anew, so that the hashes let it through."""
    events = draws.edited_json(sample_events(), FIELD_NAMES)
    with suppress(JournalError):
        return b"".join(sealed(event for event in events if isinstance(event, dict)))
    return b""


@contextmanager
def faults_raised():
    """Lets out an exception that the toolbox would report as a fault of its own."""

    def reraise(*message):
        raise sys.exc_info()[1]

    with mock.patch.object(toolbox._log, "exception", reraise):
        yield


def _repaired(store):
    """The events after a repair. There are none if the log holds no session of ours."""
    journal = reopened(store)
    try:
        journal.repair(ID)
    except JournalError as error:
        assert error.code in ("UNKNOWN_SESSION", "UNSUPPORTED_SCHEMA"), error
        return []
    events = list(journal.events(ID))
    if events:
        assert journal.load(ID).damage is None
    return events


def _is_well_formed(events):
    try:
        return bool(reduce(evolve_checked, events, None))
    except JournalError:
        return False


def lines(folder):
    original = sample_events()

    def run(data):
        store, damaged = Store.in_memory(), Draws(data).edited_bytes(sample_log())
        put(store, ID, damaged)
        served = []
        with suppress(JournalError):
            served.extend(reopened(store).events(ID))
        assert served == original[: len(served)]
        if events := _repaired(store):
            assert _is_well_formed(events)
            reopened(store).add_step(ID, "after")
        for event in filter(None, map(intact_event, damaged.split(b"\n"))):
            assert event.get("steps") in [kept.get("steps") for kept in events]
        log = get(store, ID)
        for aside in quarantined(store).values():  # the whole original, or all that was cut off
            assert damaged.endswith(aside) and log.startswith(damaged.removesuffix(aside))
        assert quarantined(store) or log.startswith(damaged)

    return run


def resealed(folder):
    def run(data):
        store = Store.in_memory()
        put(store, ID, resealed_log(Draws(data)))
        if _is_well_formed(_repaired(store)):  # replay itself does not check a field's type
            _is_fully_usable(reopened(store), ID)

    return run


def _framed(stream, piece):
    splitter = framing.LineSplitter()
    starts = range(0, len(stream), piece)
    return [line for at in starts for line in splitter.feed(stream[at : at + piece])] + [
        *splitter.finish()
    ]


def stdio_framing(folder):
    call = {"name": "add_step", "arguments": NOTE}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

    def run(data):
        draws = Draws(data)
        stream = b"".join(json.dumps(draws.edited_json(request)).encode() + b"\n" for _ in range(2))
        stream += draws.edited_bytes(stream)
        with mock.patch("seqthink.domain.limits.REQUEST_BYTES", 3000):
            found = _framed(stream, 1 + draws.below(256))
            assert found == _framed(stream, len(stream))
        for line in found:
            message = line if isinstance(line, framing.Rejected) else framing.parse(line)
            if isinstance(message, framing.Rejected):
                message = message._asdict()
            reply = framing.encode({"id": framing.id_of(message)})
            assert reply.count(b"\n") == 1 and "id" in json.loads(reply)

    return run


def _fresh_journal(folder, on_files):
    store = Store(os.path.join(folder, "store"))
    shutil.rmtree(store.root, ignore_errors=True)
    return Journal(store if on_files else Store.in_memory(), project=folder)


def arguments(folder):
    Path(folder, "a.py").write_text("one\ntwo\n")

    def run(data):
        draws = Draws(data)
        names = [draws.one_of(list(CALLS)) for _ in range(6)]
        with _fresh_journal(folder, on_files="export_session" in names) as journal, faults_raised():
            put(journal.store, ID, sample_log())
            tools = Tools(journal)
            assert tools.toolbox.tools.keys() == CALLS.keys()
            for name in names:
                fields = list(tools.toolbox.tools[name].arguments.model_fields)
                try:
                    framing.encode(tools.call(name, draws.edited_json(CALLS[name], fields)))
                except JournalError as error:
                    assert not error.code.startswith(("STORAGE", "SESSION_CORRUPT")), error
            for session_id in journal.store.log_names(SESSIONS):
                assert journal.load(session_id).damage is None

    return run


def _documents():
    journal = Journal(ephemeral=True)
    put(journal.store, ID, sample_log())
    thought = {**THOUGHT, "id": "a", "stage": "Analysis", "timestamp": AT, "tags": ["t"]}
    revision = {**thought, "id": "b", "revisesThoughtNumber": 2, "branchFromThought": 2}
    note = {"id": "a", "content": "One.", "sources": [{"uri": "a.py"}], "created_at": AT}
    return [
        json.loads(exporting.export(journal, ID, "json").content),
        {"version": 2, "thoughts": [thought, {**revision, "branchId": "side"}], "lastUpdated": AT},
        {
            "format": "worklog-session",
            "session_id": ID,
            "title": "Title",
            "session_version": 3,
            "steps": [note, {**note, "id": "b", "position": 2, "supersedes_step_id": "a"}],
            "completion": {"outcome": "Done.", "evidence_step_ids": ["a"]},
        },
        [{"type": "header", "version": 2}, {"type": "thought", **thought}],
    ]


def _file_of(document):
    records = document if isinstance(document, list) else [document]
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def imports(folder):
    documents, path = _documents(), Path(folder, "file")

    def run(data):
        draws = Draws(data)
        document, source = draws.one_of(documents), draws.below(4)
        if source == 0:
            path.write_bytes(draws.edited_bytes(draws.one_of([sample_log(), _file_of(document)])))
        elif source == 1:
            path.write_bytes(resealed_log(draws))
        else:
            path.write_bytes(_file_of(draws.edited_json(document, FIELD_NAMES)))
        journal = Journal(ephemeral=True, project=folder)
        try:
            session_id = import_file(journal, str(path), Call("import")).session_id
        except JournalError:
            assert journal.store.log_names(SESSIONS) == []
            return
        if journal.reader.view().has(session_id):
            _is_fully_usable(journal, session_id)

    return run


def _is_fully_usable(journal, session_id):
    tools = Tools(journal)
    with faults_raised():
        for view in ("resume", "steps", "timeline", "branches", "revisions"):
            tools.read_session(session_id=session_id, view=view, max_chars=50_000)
        tools.resume(session_id=session_id)
        tools.generate_summary(session_id=session_id)
        tools.list_sessions()
        tools.search_steps(query="key")
        for format in ("md", "mermaid", "json"):
            exporting.export(journal, session_id, format)
        if journal.load(session_id).status == "active":
            tools.add_step(session_id=session_id, content="after")
    assert journal.load(session_id).damage is None


TARGETS = {
    "lines": lines,
    "resealed": resealed,
    "framing": stdio_framing,
    "arguments": arguments,
    "imports": imports,
}
