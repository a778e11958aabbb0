"""`seqthink hook`."""

import os
from collections.abc import Callable
from contextlib import suppress

import click
import orjson

from seqthink.cli.options import project_option, shared_option, store_option
from seqthink.clients import client_named
from seqthink.clients.client import Client, Json, folder_in
from seqthink.clients.hooks.reading import read_event
from seqthink.journal import Journal

_CLIENTS = ("claude-code", "codex", "gemini", "copilot", "opencode")


@click.command("hook")
@click.argument("client", type=click.Choice(_CLIENTS))
@store_option
@project_option
@shared_option
def hook_command(client: str, store: str | None, project: str | None, no_shared: bool) -> None:
    """Answer a client's hook event, read from stdin.

    It prints nothing when it has nothing to say, and never fails.

    \b
    Example:
      seqthink hook claude-code < event.json
    """
    chosen = client_named(client)
    if chosen.answer_hook:
        answer_event(chosen, chosen.answer_hook, store, project, no_shared)


def answer_event(
    client: Client,
    answer: Callable[[Journal, Json], Json | None],
    store: str | None,
    project: str | None,
    no_shared: bool,
) -> None:
    with suppress(Exception):  # whatever is wrong here, the client must be able to go on
        event = read_event()
        # The hook must arrive at the project that the client's server has.
        named = os.environ.get("CLAUDE_PROJECT_DIR") if client.inherits_environment else None
        folder = project or named or folder_in(event) or "."
        with Journal(store, project=folder, shared=not no_shared) as journal:
            if reply := answer(journal, event):
                click.echo(orjson.dumps(reply).decode())
