"""A plain write's result is sent as soon as its line is synced, before the server tidies up."""

import errno

import pytest

from tests.storage.logs import events_of, texts
from tests.support import command


def call(tools, name, on_send=lambda: None, **arguments):
    """What was sent early, and the reply that the call returned."""
    sent = []

    def send(result):
        sent.append(result)
        on_send()
        return True

    return sent, tools.toolbox.call(name, arguments, tools.connection, send_early=send)


def thought(number, **more):
    counters = {"thoughtNumber": number, "totalThoughts": 9, "nextThoughtNeeded": True}
    return {"thought": "x", **counters, **more}


@pytest.fixture
def session_id(tools):
    return tools.add_steps(steps=["One.", "Two."])["session_id"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("add_step", {"content": "x"}),
        ("add_step", {"content": "x", "kind": "risk", "pinned": True, "request_id": "r"}),
        ("add_steps", {"steps": ["x", "y"]}),
    ],
)
def test_the_early_result_is_the_one_that_the_call_returns(tools, session_id, name, arguments):
    sent, reply = call(tools, name, **arguments)
    assert sent == [reply.result]


@pytest.mark.parametrize("more", [{}, {"branchId": "b"}, {"isChainOfThought": True}])
def test_so_is_a_thoughts(tools, more):
    tools.sequentialthinking(**thought(1))
    tools.sequentialthinking(**thought(2, branchId="b", branchFromThought=1))
    sent, reply = call(tools, "sequentialthinking", **thought(3, **more))
    assert sent == [reply.result]
    assert (reply.result["thoughtHistoryLength"], reply.result["branches"]) == (3, ["b"])


@pytest.mark.parametrize(
    "more",
    [
        {"refutes": ["s1"]},
        {"sources": ["https://example.com"]},
        {"refute": ["s1"]},
        {"content": "The key is sk-ant-api03-" + "A1b2" * 10},
    ],
)
def test_a_write_with_more_to_say_waits_for_its_end(tools, session_id, more):
    sent, reply = call(tools, "add_step", **{"content": "x", **more})
    assert (sent, reply.result["step_id"]) == ([], "s3")


def test_nothing_is_sent_unless_the_sync_succeeded(tools, session_id, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr("seqthink.storage.disk._sync", fail)
    sent, reply = call(tools, "add_step", content="x")
    assert (sent, reply.error.code) == ([], "STORAGE_ERROR")


def test_a_persons_note_is_never_lost_to_an_early_reply(tools, store, project, session_id):
    def pin(text):
        other = tools.journal.create_session("Another")
        words = "note", text, "--pinned", "--session", other, "--project", project
        assert command(*words, store=store).exit_code == 0

    pin("Before the write.")
    sent, reply = call(tools, "add_step", content="x")
    assert sent == [] and "Before the write." in reply.result["warnings"][0]

    sent, reply = call(tools, "add_step", lambda: pin("Just after the reply."), content="y")
    assert sent == [reply.result]
    assert "Just after the reply." in tools.add_step(content="z")["warnings"][0]


def test_after_a_fault_that_follows_the_reply_the_write_still_counts(
    tools, session_id, monkeypatch
):
    def fail(*arguments):
        raise MemoryError

    tools.create_session(title="Another")
    with monkeypatch.context() as patch:
        patch.setattr("seqthink.journal.cache.evolve_with_receipt", fail)
        [sent], _ = call(tools, "add_step", content="Three.", session_id=session_id)
    assert (sent["step_id"], tools.add_step(content="Four.")["session_id"]) == ("s3", session_id)
    assert texts(tools.journal, session_id) == ["One.", "Two.", "Three.", "Four."]
    assert "refused" not in [event["type"] for event in events_of(tools.journal._store, session_id)]


def test_a_result_that_cannot_be_sent_early_is_returned(tools, session_id):
    arguments = {"content": "x"}
    reply = tools.toolbox.call("add_step", arguments, tools.connection, send_early=lambda _: False)
    assert (reply.context.is_answered, reply.result["step_id"]) == (False, "s3")
