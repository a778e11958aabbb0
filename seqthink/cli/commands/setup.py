"""`seqthink setup`, and `hook`, which it makes a client run."""

import os
from pathlib import Path
from typing import Any

import click

from seqthink.cli.commands.serve import toolsets_named
from seqthink.cli.options import project_option, shared_option, store_option, warn
from seqthink.domain.errors import JournalError
from seqthink.hooks.answer import answer_event
from seqthink.hooks.dialects import DIALECTS
from seqthink.repo.project import find_project
from seqthink.setup import files
from seqthink.setup.client import UnmergeableError, is_in_project
from seqthink.setup.clients import NAMES, client_named
from seqthink.setup.entries import AUTO_SHARE
from seqthink.setup.planning import Plan

_OTHER_NAMES = {client_named(name).other_name: name for name in NAMES}
_WITH_HOOKS = ", ".join(name for name in NAMES if client_named(name).hook_files)


class _ClientName(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(_OTHER_NAMES.get(value.lower(), value.lower()), param, ctx)


@click.command("setup", epilog=f"CLIENT is one of: {', '.join(NAMES)}.")
@click.argument("client", type=_ClientName(NAMES), metavar="CLIENT")
@store_option
@project_option
@click.option("--tools", metavar="LIST", help="The toolsets to offer. A new entry gets notes.")
@click.option("--hooks", is_flag=True, help=f"Also hooks and permission rules: {_WITH_HOOKS}.")
@click.option("--auto-share", is_flag=True, help="Have your agent's notes go into your commits.")
@click.option("--write", is_flag=True, help="Merge it into the client's files.")
@click.option("--remove", is_flag=True, help="Take all of seqthink's entries out of them.")
def setup_command(
    client: str,
    store: str | None,
    project: str | None,
    tools: str | None,
    hooks: bool,
    auto_share: bool,
    write: bool,
    remove: bool,
) -> None:
    """Print a client's configuration, merge it in, or take it out.

    \b
    Examples:
      seqthink setup codex --hooks --write
      seqthink setup cursor --tools notes,staged --write
      seqthink setup codex --remove
    """
    found = find_project(project)
    root = found.root if found else os.path.abspath(project or ".")
    if remove:
        _remove(Plan(client, root), root)
        return
    if found is None and is_in_project(client_named(client).file):
        advice = "Run this in your project's folder, or give --project."
        warn([f"{root} is no project, and {client} is set up for each project. {advice}"])
    given = {
        "--tools": tools and ",".join(toolsets_named(tools)),
        "--store": store and os.path.abspath(os.path.expanduser(store)),
        "--project": None if project is None else root,
    }

    switches = {AUTO_SHARE: ""} if auto_share else {}

    def planned(*, blank: bool) -> Plan:
        plan = Plan(client, root, blank=blank)
        plan.add_server({flag: value for flag, value in given.items() if value} | switches)
        if hooks and not plan.client.hook_files:
            plan.notes.append(f"seqthink has no hooks for {client}, only for {_WITH_HOOKS}.")
        elif hooks or plan.hooks_fit() is False:  # earlier hooks must follow a change of the store
            plan.add_hooks()
        return plan

    if not write:
        plan = planned(blank=True)
        _say(*plan.notes)
        _show(plan, ", or run again with --write")
        return
    try:
        plan = planned(blank=False)
        contents = plan.files.contents()
    except UnmergeableError as reason:
        _show(planned(blank=True))
        raise JournalError(
            "INVALID_INPUT", f"nothing was changed: {reason}. Or add the lines above by hand."
        ) from None
    _write(plan, _save(plan, contents, root), hooks)


def _write(plan: Plan, written: str, hooks: bool) -> None:
    _say(*dict.fromkeys(plan.notes))
    switches = list(plan.hook_obstacles()) if hooks or plan.hooks_fit() is not None else []
    warn([*plan.cautions(), *(() if hooks else switches)])
    if obstacles := plan.obstacles() + (switches if hooks else []):
        what = "will not run" if plan.obstacles() else "its hooks will not run"
        raise JournalError(
            "INVALID_INPUT", f"seqthink is in {plan.path()}, but {what}: {' '.join(obstacles)}"
        )
    if written:
        click.echo(f"Added seqthink, changing {written}. Restart the client to load it.")
    else:
        click.echo(f"seqthink is already in {plan.path()}. Nothing was changed.")
    if (hooks or (written and plan.hooks_fit())) and plan.client.last_step:
        click.echo(plan.client.last_step)


def _remove(plan: Plan, root: str) -> None:
    try:
        plan.remove()
        contents = plan.files.contents()
    except UnmergeableError as reason:
        raise JournalError(
            "INVALID_INPUT", f"nothing was changed: {reason}. Take seqthink out by hand."
        ) from None
    _say(*plan.notes)
    if written := _save(plan, contents, root):
        click.echo(f"Removed seqthink from {written}. The journal stays in its store.")
    else:
        click.echo("There was nothing of seqthink's to remove.")


def _save(plan: Plan, contents: dict[Path, bytes], root: str) -> str:
    def growth(path: Path) -> int:
        return len(contents[path]) - len(files.content_of(path))

    # In this order, a failure halfway neither shows git a path nor loses an entry that moves.
    ordered = {path: contents[path] for path in sorted(contents, key=growth, reverse=True)}
    for path, content in (plan.files.exclusions() | ordered).items():
        files.write(path, content)
        if not content:
            files.remove_empty_folders(path, root)
    return ", ".join(map(str, contents))


def _show(plan: Plan, alternative: str = "") -> None:
    for path, content in plan.files.contents().items():
        _say(f"Add this to {path}{alternative}:")
        click.echo(content.decode(), nl=False)


def _say(*messages: str) -> None:
    for message in messages:
        click.echo(message, err=True)


@click.command("hook")
@click.argument("client", type=click.Choice(list(DIALECTS)))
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
    answer_event(client, store, project, no_shared)
