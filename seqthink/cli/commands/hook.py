"""`seqthink hook`."""

import os
from collections.abc import Callable
from contextlib import suppress

import click
import orjson

from seqthink.cli.options import project_option, store_option
from seqthink.clients import NAMES, client_named
from seqthink.clients.client import Json
from seqthink.clients.hooks import read_event
from seqthink.journal import Journal

_ANSWERS = {name: answer for name in NAMES if (answer := client_named(name).answer_hook)}


@click.command("hook")
@click.argument("client", type=click.Choice(list(_ANSWERS)))
@store_option
@project_option
def hook_command(client: str, store: str | None, project: str | None) -> None:
    """Answer a client's hook event, read from stdin.

    It prints nothing when it has nothing to say, and never fails.

    \b
    Example:
      seqthink hook claude-code < event.json
    """
    answer_event(_ANSWERS[client], store, project)


def answer_event(
    answer: Callable[[Journal, Json], Json | None], store: str | None, project: str | None
) -> None:
    with suppress(Exception):  # whatever is wrong here, the client must be able to go on
        event = read_event()
        folder = project or os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd")
        with Journal(store, project=folder if isinstance(folder, str) else None) as journal:
            if reply := answer(journal, event):
                click.echo(orjson.dumps(reply).decode())
