"""`seqthink setup`."""

import os
from typing import Any

import click

from seqthink.cli.commands.serve import toolsets_named
from seqthink.cli.options import project_option, store_option
from seqthink.clients import NAMES, client_named
from seqthink.clients.client import UnmergeableError
from seqthink.clients.settings import files, planning
from seqthink.domain.errors import JournalError
from seqthink.journal import store_root
from seqthink.workspace.project import find_project

_CLIENTS = [name for name in NAMES if client_named(name).file]
_OTHER_NAMES = {client_named(name).other_name: name for name in _CLIENTS}


class _ClientName(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(_OTHER_NAMES.get(value.lower(), value.lower()), param, ctx)


@click.command("setup", epilog=f"CLIENT is one of: {', '.join(_CLIENTS)}.")
@click.argument("client", type=_ClientName(_CLIENTS), metavar="CLIENT")
@store_option
@project_option
@click.option("--tools", metavar="LIST", help="The toolsets that the server is to offer.")
@click.option("--write", is_flag=True, help="Merge it into the client's file.")
def setup_command(
    client: str, store: str | None, project: str | None, tools: str | None, write: bool
) -> None:
    """Print a client's configuration, or merge it in.

    \b
    Example:
      seqthink setup cursor --tools notes --write
    """
    chosen = client_named(client)
    found = find_project(project)
    root = found.root if found else os.path.abspath(project or ".")
    given = {
        "--tools": tools and ",".join(toolsets_named(tools)),
        "--store": store and os.path.abspath(os.path.expanduser(store_root(store))),
        "--project": None if project is None else root,
    }
    flags = {flag: value for flag, value in given.items() if value}
    if not write:
        _show(planning.adding(chosen, root, flags, merge=False), ", or run again with --write")
        return
    try:
        plan = planning.adding(chosen, root, flags, merge=True)
    except UnmergeableError as reason:
        _show(planning.adding(chosen, root, flags, merge=False))
        raise JournalError(
            "INVALID_INPUT", f"nothing was changed: {reason}. Add the lines above by hand."
        ) from None
    for path, content in plan.contents.items():
        if content != files.content_of(path):
            files.write(path, content)
    _say(*plan.notes)
    written = " and ".join(map(str, plan.contents))
    if obstacles := planning.obstacles(chosen, root):
        raise JournalError(
            "INVALID_INPUT", f"seqthink is in {written}, but will not run: {' '.join(obstacles)}"
        )
    click.echo(f"Added seqthink to {written}. Restart the client to load it.")


def _show(plan: planning.Plan, alternative: str = "") -> None:
    _say(*plan.notes)
    for path, content in plan.contents.items():
        _say(f"Add this to {path}{alternative}:")
        click.echo(content.decode(), nl=False)


def _say(*messages: str) -> None:
    for message in messages:
        click.echo(message, err=True)
