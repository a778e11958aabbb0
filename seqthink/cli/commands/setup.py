"""`seqthink setup`."""

import codecs
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from seqthink.cli.commands.serve import toolsets_named
from seqthink.cli.options import project_option, store_option
from seqthink.clients import NAMES, client_named
from seqthink.clients.client import THIS_PROJECT, Client
from seqthink.clients.merging import UnmergeableError, merged
from seqthink.domain.errors import JournalError
from seqthink.files import save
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
    path = Path(root, os.path.expanduser(chosen.file))
    entry = _entry(chosen, root, store, tools, pin_project=project is not None)
    if chosen.knows_no_project and project is None:
        _say("This client names no project, so its sessions have none. --project DIR pins one.")
    snippet = merged(path, "", chosen.key, entry)
    if not write:
        _say(f"Add this to {path}, or run again with --write:")
        click.echo(snippet, nl=False)
        return
    try:
        _merge_into(path, chosen.key, entry)
    except UnmergeableError as reason:
        click.echo(snippet, nl=False)
        raise JournalError(
            "INVALID_INPUT", f"{path} was left as it is: {reason}. Add the lines above by hand."
        ) from None
    click.echo(f"Added seqthink to {path}. Restart the client to load it.")


def _entry(
    client: Client, root: str, store: str | None, tools: str | None, *, pin_project: bool
) -> dict[str, Any]:
    # Absolute, because a client started from a desktop does not have the shell's PATH.
    script = shutil.which("seqthink", path=os.path.dirname(sys.executable))
    command, *args = [script] if script else [sys.executable, "-m", "seqthink"]
    if tools:
        args += ["--tools", ",".join(toolsets_named(tools))]
    if store:
        args += ["--store", os.path.abspath(os.path.expanduser(store))]
    if pin_project or client.project == THIS_PROJECT:
        args += ["--project", root]
    elif client.project:
        args += ["--project", client.project]
    return {**client.more_keys, "command": command, "args": args}


def _merge_into(path: Path, key: str, entry: dict[str, Any]) -> None:
    target = path.resolve()  # a link into someone's dotfiles stays a link
    before = target.read_bytes() if target.exists() else b""
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    try:
        after = mark + merged(path, before.decode("utf-8-sig"), key, entry).encode()
    except UnicodeError:
        raise UnmergeableError("it is not UTF-8") from None
    mode = target.stat().st_mode if target.exists() else 0o644
    target.parent.mkdir(parents=True, exist_ok=True)
    save(str(target), after)
    target.chmod(mode)


def _say(message: str) -> None:
    click.echo(message, err=True)
