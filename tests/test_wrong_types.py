"""The first release stored whatever a custom tool passed with `call=`."""

import json

import pytest

from seqthink import Step
from seqthink.domain.steps import Fingerprint
from seqthink.exporting import FORMATS, export
from seqthink.views.structures import STRUCTURES
from seqthink.write.calls import Call
from tests.storage.logs import AT, get, note, put, sealed
from tests.support import command, refused

ID = "notes"
ODD = [42, 1.5, True, None, [42], [None], [["x"]], [{"a": 1}], {"a": [1]}]


def stored(journal, steps, completion=None):
    steps = [{"id": f"s{n}", "text": "zebra", **fields} for n, fields in enumerate(steps, 1)]
    events = [note(ID, 1, steps=steps, project=journal.project.mark())]
    if completion is not None:
        ending = {"at": AT, "type": "session_finalized", "tool": "tests", "version": 2}
        events.append(ending | {"completion": completion})
    put(journal.store, ID, sealed(events))


@pytest.mark.parametrize("fields", [{"tags": [42]}, {"stage": 42}, {"sources": [{"uri": 42}]}])
def test_a_custom_tool_cannot_store_a_wrong_type(journal, fields):
    call = Call("custom", arguments={})
    with refused("INVALID_INPUT", f"{next(iter(fields))}.*valid string"):
        journal.add_steps(None, [Step("x", **fields)], call=call)
    assert journal.list_sessions() == []


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"tags": [42, "a", None]}, {"tags": ["42", "a"]}),
        ({"tags": "one"}, {"tags": ["one"]}),
        ({"text": {"a": 1}}, {"text": '{"a":1}'}),
        ({"sources": [{"uri": 7, "new": 1}, {}]}, {"sources": [{"uri": "7", "new": 1}]}),
        ({"sources": ["a.py"]}, {"sources": [{"uri": "a.py"}]}),
        ({"confidence": "high", "number": "1", "kind": 3, "at": 5, "based_on": [1]}, {}),
        ({"confidence": 80, "more": False}, {"confidence": 80, "more": False}),
    ],
)
def test_a_stored_value_of_the_wrong_type_is_read_as_its_text_or_as_absent(journal, given, read):
    stored(journal, [given])
    (step,) = journal.load(ID).history.steps
    assert step.record() == {"id": "s1", "text": "zebra", "at": AT, "version": 1, **read}


@pytest.mark.parametrize("odd", ODD, ids=json.dumps)
def test_a_log_that_holds_wrong_types_stays_readable_everywhere(tools, store, project, odd):
    journal, cited = tools.journal, {"path": "a.py", "sha256": "0" * 64, "lines": [1, 1]}
    (project / "a.py").write_text("x = 1\n")
    steps = [{"kind": "decision", name: odd} for name in Step._fields if name not in ("id", "text")]
    steps += [{"text": odd or 0}]
    steps += [{"sources": [{"uri": "a.py", name: odd}]} for name in ("uri", "locator", "excerpt")]
    steps += [
        {"kind": "decision", "sources": [{"uri": "a.py", "fingerprint": cited | {name: odd}}]}
        for name in Fingerprint.__annotations__
    ]
    stored(journal, steps, dict.fromkeys(["outcome", "risks", "evidence_step_ids"], odd))
    log = get(journal.store, ID)

    assert len(journal.search("zebra", limit=100)) == len(steps) - 1
    assert "zebra" in tools.resume(session_id=ID)["brief"]
    for view in ("steps", *STRUCTURES):
        assert "warnings" not in tools.read_session(session_id=ID, view=view)
    assert tools.generate_summary(session_id=ID)
    for format in FORMATS:
        assert export(journal, ID, format).step_count == len(steps)
    for words in (["replay", ID], ["verify"], ["list"], ["why", "s1"], ["export", "-o", "a.json"]):
        assert command(*words, store=store).exit_code == 0, words
    assert get(journal.store, ID).startswith(log)
