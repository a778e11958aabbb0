"""arguments.json holds calls as models really send them. Each has its check below."""

import json
from pathlib import Path

import pytest

from seqthink import Journal
from seqthink.domain.steps import KINDS
from seqthink.tools.arguments import Arguments, slots_of
from seqthink.tools.parsing import parse_arguments
from seqthink.views.numbering import DEFAULT_STAGES
from tests.support import Tools, refused

CASES = json.loads(Path(__file__).with_name("arguments.json").read_text())
PLAIN = {"kind": "note", "branch": "main", "supersedes": None, "forks_from": None, "based_on": ()}
FIRST = {**PLAIN, "number": 1, "total": 3}

# A recorded case: the step's fields, and a fragment of its one warning.
RECORDED = {
    "numbers and booleans as strings": ({**FIRST, "more": False}, None),
    "whole floats": (FIRST, None),
    "snake_case on a camelCase tool": (FIRST, None),
    "camelCase on a snake_case tool": ({**FIRST, "stage": "Research"}, None),
    "null placeholders": (FIRST, None),
    "zero and empty placeholders": (FIRST, None),
    "ones as placeholders": (FIRST, None),
    "the word null as a branch": (FIRST, None),
    "thought zero": (FIRST, "thoughtNumber=1"),
    "a counter that is no number": (FIRST, "thoughtNumber=1"),
    "number past the total": ({"number": 5, "total": 5}, None),
    "only the text": ({"number": 1, "total": 1, "more": True}, "inferred counters"),
    "call markup swallowed by the text": ({"number": 1}, "seem to have run into"),
    "revision of a thought that never was": (FIRST, "unlinked"),
    "keys that a client injects": ({**FIRST, "details": None}, None),
    "a list as JSON text": ({"tags": ["cache", "keys"]}, None),
    "one item for a list": ({"tags": ["cache"]}, None),
    "stage spelled loosely": ({"stage": "Problem Definition"}, None),
    "text that looks like JSON": (PLAIN, None),
    "nil UUID as a placeholder": (PLAIN, None),
    "kind spelled loosely": ({"kind": "next_action"}, None),
    "a source as plain text": ({"sources": [{"uri": "src/cache.py", "locator": "12-14"}]}, "exist"),
    "a misspelled link": ({"refutes": ()}, "refutes"),
    "other scripts and separators": (PLAIN, None),
    "half an emoji": ({"text": "cut here \ufffd"}, "U+FFFD"),
}
REFUSED = {
    "both spellings, different values": ["'thought_number'", "'thoughtNumber'"],
    "no arguments": ['{"thought": '],
    "unknown stage": DEFAULT_STAGES,
    "unknown kind": KINDS,
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_each_case_gets_its_right_result(tools, store, project, case):
    sent = case["arguments"]
    if case["case"] in REFUSED:
        with refused("INVALID_INPUT") as caught:
            tools.call(case["tool"], sent)
        assert all(name in str(caught.value) for name in REFUSED[case["case"]])
        assert tools.journal.list_sessions() == []
        return
    fields, warning = RECORDED[case["case"]]
    warnings = tools.call(case["tool"], sent).get("warnings", [])
    (step,) = Journal(store, project=project).load(tools.connection.current).history.steps
    expected = {"text": sent.get("thought", sent.get("content")), **fields}
    assert {name: getattr(step, name) for name in expected} == expected
    assert warning in " ".join(warnings) if warning else not warnings


def every_slot():
    models = {tool.arguments for tool in Tools(Journal(ephemeral=True)).toolbox.tools.values()}
    for model in sorted(models, key=lambda model: model.__name__):
        for slot in slots_of(model).values():
            yield model, slot


def sample(slot):
    if issubclass(slot.type, Arguments):
        value = {s.name: sample(s) for s in slots_of(slot.type).values() if s.required}
    elif slot.choices:
        value = slot.choices[-1]
    else:
        value = {str: "s1", bool: True}.get(slot.type, int(slot.minimum or 0) + 1)
    return [value] if slot.many else value


def variants(slot, value):
    """Other ways in which a model writes the same argument."""
    snake = "".join(f"_{char.lower()}" if char.isupper() else char for char in slot.name)
    first, *rest = snake.split("_")
    yield snake, value
    yield first + "".join(word.title() for word in rest), value
    if slot.type is not str or slot.many:
        yield slot.name, json.dumps(value)
    if slot.many:
        yield slot.name, value[0]
    elif slot.type is int:
        yield slot.name, float(value)
    elif slot.choices:
        yield slot.name, f" {value.replace('_', ' ').upper()} "


def test_every_argument_of_every_tool_is_repaired_alike():
    for model, slot in every_slot():
        required = {s.name: sample(s) for s in slots_of(model).values() if s.required}
        others = {name: value for name, value in required.items() if name != slot.name}
        expected = parse_arguments(model, {**others, slot.name: sample(slot)}, [])
        for key, value in variants(slot, sample(slot)):
            warnings = []
            assert parse_arguments(model, {**others, key: value}, warnings) == expected, (
                model,
                key,
            )
            assert not warnings
        for placeholder in () if slot.required else (None, "", []):
            got = parse_arguments(model, {**required, slot.name: placeholder}, [])
            assert got == parse_arguments(model, required, []), (model, slot.name, placeholder)


@pytest.mark.parametrize(
    ("tool", "text"),
    [("add_step", "content"), ("process_thought", "thought"), ("thinkseq", "thought")],
)
def test_a_notes_text_is_never_taken_for_anything_else(tools, tool, text):
    for note in ("null", " padded \n", '{"a": 1}', "0"):
        tools.call(tool, {text: note})
        assert tools.journal.load(tools.connection.current).history.steps[-1].text == note


def test_placeholders_of_ones_stay_harmless_later_in_a_chain(tools):
    ones = {"totalThoughts": 3, "nextThoughtNeeded": True, "isRevision": False, "branchId": "main"}
    ones |= {"branchFromThought": 1, "thought": "x"}
    for number in (1, 2):
        assert not tools.sequentialthinking(thoughtNumber=number, revisesThought=1, **ones)[
            "branches"
        ]
        tools.process_thought(
            thoughtNumber=number, revises_thought_number=1, stage="Research", **ones
        )
    for summary in tools.journal.list_sessions():
        assert [s.links() for s in tools.journal.load(summary.id).history.steps] == [[], []]


def test_a_clients_own_session_id_changes_nothing_on_any_tool(tools):
    mine = tools.create_session(title="Goal", sessionId="chat-42")["session_id"]
    assert tools.add_step(content="a", sessionId="chat-42")["session_id"] == mine
    assert tools.add_step(content="b", session_id=mine, sessionId="chat-42")["position"] == 2
    assert tools.add_step(content="c", sessionId=mine)["position"] == 3
    thought = tools.process_thought(thought="d", sessionId="chat-42")
    assert thought["current_thought"]["session_id"] == "legacy"
    with refused("UNKNOWN_SESSION"):
        tools.add_step(content="e", sessionId="abcdefghjk")


def test_lenient_parsing_reaches_inside_a_batch(tools):
    steps = [{"content": "a"}, {"Content": "b", "basedOn": "@1", "kind": "Risk", "resolve": "s1"}]
    result = tools.add_steps(steps=json.dumps(steps))
    assert result["warnings"] == [
        "'steps[1].resolve' is not an argument and was ignored. Use resolves."
    ]
    assert tools.add_step(content="c", resolves="s1, 2")["step_id"] == "s3"
    assert [s["id"] for s in tools.read_session(session_id=result["session_id"])["steps"]] == ["s3"]


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"content": "  "}, "content must not be blank"),
        ({"content": {"a": 1}}, "content must be text, not an object"),
        ({"content": "x" * 100_001}, "content holds at most 100,000 characters"),
        ({"content": "x", "confidence": 101}, "confidence must be at most 100"),
        ({"content": "x", "confidence": True}, "confidence must be a number"),
        ({"content": "x", "tags": ["t"] * 21}, "tags holds at most 20 items"),
        ({"content": "x", "sources": [{"locator": "1"}]}, r"sources\[0\].uri is required"),
    ],
)
def test_a_refusal_names_the_field(tools, arguments, names):
    with refused("INVALID_INPUT", names):
        tools.add_step(**arguments)


def test_other_names_with_one_reading_are_understood(tools):
    session_id = tools.create_session(goal="Goal")["session_id"]
    tools.add_steps(steps=["one", "two"])
    sources = [{"url": "https://example.com", "line": 7}, {"uri": "", "locator": ""}]
    result = tools.add_step(
        text="three", type="todo", depends_on="s1", supersedes=2, confidence="80%", sources=sources
    )
    step = tools.journal.load(session_id).history.steps[-1]
    assert "warnings" not in result
    assert (step.kind, step.based_on, step.supersedes) == ("next_action", ["s1"], "s2")
    assert (step.confidence, step.sources) == (80, [{"uri": "https://example.com", "locator": "7"}])
    assert tools.list_sessions(status="open", cursor=0)["sessions"][0]["title"] == "Goal"


def test_an_unknown_argument_that_holds_step_ids_is_never_dropped_in_silence(tools):
    tools.add_step(content="a")
    assert "refutes" in tools.add_step(content="b", disproves=["s1"])["warnings"][0]
    assert "warnings" not in tools.thinkseq(thought="c", thoughtNumber=2)


def test_an_outcome_is_never_finalized_away(tools):
    closing = {
        "session_id": tools.create_session(title="Goal")["session_id"],
        "expected_version": 0,
    }
    with refused("INVALID_INPUT", "completion.findings.*outcome"):
        tools.finalize_session(completion={"findings": "It was the locale."}, **closing)
    tools.finalize_session(completion={"summary": "It was the locale."}, **closing)
    assert tools.journal.load(closing["session_id"]).completion == {"outcome": "It was the locale."}


def test_an_unknown_kind_is_named(tools):
    with refused("INVALID_INPUT", r"not 'musing'\.$"):
        tools.add_step(kind="musing", content="Gzip does not help.")


@pytest.mark.parametrize(
    ("tool", "plain", "idle"),
    [
        ("add_step", {"content": "x", "kind": "risk"}, {"pinned": False}),
        ("sequentialthinking", {"thought": "x", "totalThoughts": 4}, {"isRevision": False}),
    ],
)
def test_an_argument_that_says_nothing_changes_no_step(tool, plain, idle):
    """With it, the draft is made the long way."""
    records = []
    for sent in (plain, plain | idle):
        fresh = Tools(Journal(ephemeral=True))
        fresh.call(tool, sent)
        [step] = fresh.journal.load(fresh.connection.current).history.steps
        records.append(step._replace(at=""))
    assert records[0] == records[1]
