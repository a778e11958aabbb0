"""Real server processes under the SDK's client: killed, crowded, and on damaged or failing logs."""

import os
import sys

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.faults import launcher
from tests.platforms import needs_rlimit
from tests.storage.logs import events_of, get, lines_of, put, quarantined, reopened, texts
from tests.support import sdk_client

pytestmark = pytest.mark.anyio
ID = "notes"


@pytest.fixture
def order(tmp_path):
    return tmp_path / "order"


def faulty_client(store, order):
    arguments = ["-B", launcher.__file__, str(order), "--store", str(store)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    return Client(server)


async def ok(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def error(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def served(client, session_id):
    page = await ok(client, "read_session", session_id=session_id, view="steps")
    return [step["content"] for step in page["steps"]], page.get("warnings", [])


async def test_sigkill_in_mid_write_and_a_retry_lose_nothing_and_double_nothing(
    journal, store, order
):
    put(journal.store, ID, lines_of(ID, 1))
    deaths = ["die in the write", "die before the fsync", "die before the reply"]
    writes = [{"session_id": ID, "content": death, "request_id": death} for death in deaths]
    for number in range(len(deaths) + 1):
        async with faulty_client(store, order) as client:
            if number:
                retried = await ok(client, "add_step", **writes[number - 1])
                assert retried["step_id"] == f"s{number + 1}"
            if number == len(deaths):
                assert await served(client, ID) == (["note 1", *deaths], [])
                break
            order.write_text(deaths[number])
            with pytest.raises(MCPError, match="closed"):
                await client.call_tool("add_step", writes[number])
    types = [event["type"] for event in journal.events(ID)]
    assert (types.count("tail_recovered"), types.count("retried")) == (1, 2)


@pytest.mark.exhaustive
async def test_four_processes_on_one_session_get_unique_positions_and_none_starves(journal, store):
    session_id, count = journal.create_session("Shared"), 60
    positions = {name: [] for name in "abcd"}
    ready = {name: anyio.Event() for name in positions}

    async def write(name):
        async with sdk_client(store, "--tools", "notes") as client:
            await ok(client, "read_session", session_id=session_id)
            ready[name].set()
            for other in ready.values():
                await other.wait()
            for number in range(count):
                step = await ok(
                    client, "add_step", session_id=session_id, content=f"{name}{number}"
                )
                positions[name].append(step["position"])

    async with anyio.create_task_group() as group:
        for name in positions:
            group.start_soon(write, name)
    taken = {at: f"{name}{n}" for name, own in positions.items() for n, at in enumerate(own)}
    assert texts(journal, session_id) == [taken[at] for at in range(1, 4 * count + 1)]
    assert max(own[0] for own in positions.values()) < min(own[-1] for own in positions.values())


async def test_cut_logs_are_appended_to_and_damaged_ones_are_never_served(journal, store):
    last = len(lines_of("cut000")[-1])
    cuts = {f"cut{cut:03}": cut for cut in (*range(0, last, 29), last - 2, last - 1)}
    for name, cut in cuts.items():
        put(journal.store, name, [*lines_of(name)[:2], lines_of(name)[2][:cut]])
    damage = {
        "changed": lambda a, b, c: [a, b.replace(b"note 2", b"nose 2"), c],
        "removed": lambda a, b, c: [a, c],
        "swapped": lambda a, b, c: [a, c, b],
    }
    for name, edit in damage.items():
        put(journal.store, name, edit(*lines_of(name)))

    async with sdk_client(store) as client:
        for name in cuts:
            await ok(client, "add_step", session_id=name, content="after")
        for name, edit in damage.items():
            contents, warnings = await served(client, name)
            assert contents == ["note 1"]
            assert "SESSION_CORRUPT: line 2 " in warnings[0]
            refusal = await error(client, "add_step", session_id=name, content="x")
            assert refusal.startswith("SESSION_CORRUPT: line 2 ")
            assert get(journal.store, name) == b"".join(edit(*lines_of(name)))
    for name, cut in cuts.items():
        kept = ["note 1", "note 2", *["note 3"] * (cut == last - 1), "after"]
        assert texts(reopened(journal.store), name) == kept
    assert len(quarantined(journal.store)) == len(cuts) - 2


@needs_rlimit
async def test_a_failed_write_is_never_acknowledged(journal, store, order):
    put(journal.store, ID, lines_of(ID, 1))
    async with faulty_client(store, order) as client:
        too_long = "x" * launcher.FILE_BYTES
        refusal = await error(client, "add_step", session_id=ID, content=too_long)
        assert refusal.startswith("STORAGE_ERROR") and "File too large" in refusal
        assert (await ok(client, "add_step", session_id=ID, content="once"))["step_id"] == "s2"
    assert texts(journal, ID) == ["note 1", "once"]
    types = [event["type"] for event in events_of(journal.store, ID)]
    assert types == ["steps_added", "refused", "steps_added"]


async def test_a_failed_fsync_is_never_acknowledged(journal, store, order):
    put(journal.store, ID, lines_of(ID, 1))
    async with faulty_client(store, order) as client:
        order.write_text("fail the fsync")
        write = {"session_id": ID, "content": "once", "request_id": "r"}
        refusal = await error(client, "add_step", **write)
        assert refusal.startswith("STORAGE_ERROR") and "outcome is unknown" in refusal
        assert await served(client, ID) == (["note 1"], [])
        assert (await ok(client, "add_step", **write))["step_id"] == "s2"
    assert texts(journal, ID) == ["note 1", "once"]
    types = [event["type"] for event in events_of(journal.store, ID)]
    assert types == ["steps_added", "refused", "read", "steps_added"]
