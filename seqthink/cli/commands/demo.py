"""`seqthink demo`: a real client, the real server, a kill and a torn log, in a scratch folder."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import click

from seqthink.api import Journal
from seqthink.domain.errors import JournalError
from seqthink.repo.git import run_program

CallTool = Callable[[str, dict[str, Any]], Awaitable[Any]]

_GOAL = "Why do uploads over 2 GB fail?"
_SOURCE = 'import struct\n\nHEADER = struct.Struct("<i")  # the chunk offset\n'
_BEFORE_THE_KILL: list[dict[str, Any]] = [
    {"kind": "constraint", "content": "The public API must not change."},
    {"kind": "hypothesis", "content": "The proxy rejects the body.", "confidence": 70},
    {"kind": "decision", "content": "Raise the proxy's body limit.", "based_on": ["s2"]},
    {"kind": "next_action", "content": "Upload 3 GB with the proxy bypassed."},
    {
        "kind": "evidence",
        "content": "It fails without the proxy too, at byte 2147483648.",
        "sources": ["chunks.py"],
        "refutes": ["s2"],
        "resolves": ["s4"],
    },
    {
        "kind": "observation",
        "content": "The chunk offset is a signed 32-bit field.",
        "sources": ["chunks.py:3"],
    },
    {"kind": "next_action", "content": "Add a test with a 3 GB sparse file."},
]
_AFTER_THE_KILL = {
    "kind": "decision",
    "content": "Widen the chunk offset to 64 bits.",
    "based_on": ["s5", "s6"],
    "supersedes_step_id": "s3",
    "sources": ["chunks.py:5"],
}
_NEXT_GOAL = "Let a paused transfer go on"
_IN_THE_NEXT_TASK: list[dict[str, Any]] = [
    {"kind": "option", "content": "Keep a checksum beside the offset.", "sources": ["chunks.py:5"]},
    {"kind": "hypothesis", "content": "The proxy rejects the second body."},
]
_IN_THE_SPIKE = "Send the offset as a float."
_TORN_WRITE = b'{"seq":9,"at":"2026-01-01T00:00:00+00:00","type":"steps_ad'
# The SDK's client does not expose the server's process id, so the server writes it to a file.
_SERVE = (
    "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid())); "
    "from seqthink.cli import main; main()"
)


@click.command("demo")
@click.option("--store", hidden=True, expose_value=False)  # the demo never uses a real one
def demo_command() -> None:
    """Watch a session survive a kill, and warn the next task of its dead end.

    It runs in a scratch store, and leaves nothing behind.

    \b
    Example:
      seqthink demo
    """
    with tempfile.TemporaryDirectory(prefix="seqthink-demo-") as scratch:
        folder = Path(scratch)
        (folder / "chunks.py").write_text(_SOURCE)
        with Journal(folder / "store", project=folder) as journal:
            _run(folder, journal)


def _run(folder: Path, journal: Journal) -> None:
    from seqthink.cli.display.screen import Screen
    from seqthink.cli.display.trail import Printer, Trail

    _heading("1. An agent investigates, through a real MCP client and the real server")
    session_id = asyncio.run(_investigate(folder))

    _heading("2. The server is killed, half a line is left in the log, and the cited code moves")
    with open(folder / "store" / "sessions" / f"{session_id}.jsonl", "ab") as log:
        log.write(_TORN_WRITE)
    (folder / "chunks.py").write_text('"""Chunked uploads."""\n\n' + _SOURCE)

    _heading("3. A new agent, with an empty context, calls resume without an id")
    asyncio.run(_resume(folder))

    _heading("4. A person audits it with `seqthink replay`")
    events = list(journal.events(session_id))
    with Screen() as screen:
        printer = Printer(screen, None, Trail(screen, lambda reference: None))
        for event in events:
            printer.take(event)

    _heading("5. Later, another agent's new task touches the same file. It asks for nothing")
    asyncio.run(_next_task(folder, session_id))

    if _git(folder, "init"):
        _heading("6. A spike on a git branch replaces that decision, and is dropped")
        _spike(folder, journal, f"{session_id}:s{len(_BEFORE_THE_KILL) + 1}")

    steps = journal.load(session_id).history.steps
    was_mended = any(event["type"] == "tail_recovered" for event in events)
    if len(steps) != len(_BEFORE_THE_KILL) + 1 or not was_mended:
        raise JournalError("STORAGE_ERROR", "the demo's session did not come back whole.")
    _heading(f"All {len(steps)} steps survived, and the chain of {len(events)} events verifies.")
    click.echo("Next: `seqthink setup CLIENT` connects your own agent.")


async def _investigate(folder: Path) -> str:
    async with _connected(folder) as call:
        session_id: str = (await call("create_session", {"title": _GOAL}))["session_id"]
        click.echo(f"create_session  {_GOAL}")
        for note in _BEFORE_THE_KILL:
            await _add_step(call, note)
        os.kill(int((folder / "pid").read_text()), getattr(signal, "SIGKILL", signal.SIGTERM))
    return session_id


async def _resume(folder: Path) -> None:
    async with _connected(folder) as call:
        click.echo((await call("resume", {}))["brief"] + "\n")
        await _add_step(call, _AFTER_THE_KILL)


async def _next_task(folder: Path, earlier: str) -> None:
    (folder / "chunks.py").write_text('"""Chunked uploads."""\n\n' + _SOURCE.replace("<i", "<q"))
    async with _connected(folder) as call:
        await call("finalize_session", {"session_id": earlier, "completion": "Widened the offset."})
        await call("create_session", {"title": _NEXT_GOAL})
        click.echo(f"create_session  {_NEXT_GOAL}")
        for note in _IN_THE_NEXT_TASK:
            await _add_step(call, note)


def _spike(folder: Path, journal: Journal, decision: str) -> None:
    def show(branch: str) -> None:
        click.echo(f"why chunks.py:5, on {branch}")
        for card in journal.why("chunks.py:5").steps:
            if card.step.kind == "decision":
                state = card.whereabouts or card.status
                click.secho(f"  {card.step.text}  ({state})", dim=not (card.holds and card.is_live))

    file = folder / "chunks.py"
    _git(folder, "checkout", "-b", "main")
    _git(folder, "add", file.name)
    _git(folder, "commit", "-m", "Widen the offset")
    _git(folder, "checkout", "-b", "spike")
    file.write_text(file.read_text().replace("<q", "<d"))
    journal.add_step(
        None, _IN_THE_SPIKE, kind="decision", sources="chunks.py:5", supersedes=decision
    )
    _git(folder, "commit", "-am", "Try a float")
    show("spike")
    _git(folder, "checkout", "main")
    _git(folder, "branch", "-D", "spike")
    show("main")


def _git(folder: Path, *words: str) -> bool:
    """Without the person's settings and variables, which may sign, run hooks or point elsewhere."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    return run_program("git", [*identity, *words], str(folder), environment) is not None


async def _add_step(call: CallTool, note: dict[str, Any]) -> None:
    added = await call("add_step", note)
    click.echo(f"add_step        {added['step_id']} {note['kind']}: {note['content']}")
    if added["recheck"]:
        flagged = f"refutes {', '.join(note['refutes'])}, so recheck {', '.join(added['recheck'])}"
        click.secho(f"                   {flagged}", fg="yellow")
    told = added["related"]["text"].splitlines() if "related" in added else []
    for line in [*told, *added.get("warnings", ())]:
        click.secho(f"  told: {line}", fg="yellow")


@asynccontextmanager
async def _connected(folder: Path) -> AsyncIterator[CallTool]:
    from mcp import Client, StdioServerParameters
    from mcp.types import Implementation

    arguments = ["-c", _SERVE, "--store", "store", "--project", ".", "--tools", "notes"]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, cwd=folder, env=dict(os.environ)
    )
    async with Client(server, client_info=Implementation(name="demo", version="1")) as client:

        async def call(tool: str, arguments: dict[str, Any]) -> Any:
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise RuntimeError(f"{tool} failed: {result.content}")
            return result.structured_content

        yield call


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)
