"""`import` and `migrate`: bringing sessions into the store."""

import os

import click

from seqthink.api import Journal
from seqthink.cli.display.screen import Progress
from seqthink.cli.options import json_option, print_json, signed_call, with_journal
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.text import counted, one_line


@click.command("import")
@click.argument("file")
@click.option("--copy", is_flag=True, help="Bring it in under a new id, and replace nothing.")
@json_option
@with_journal
def import_command(journal: Journal, file: str, copy: bool, as_json: bool) -> None:
    """Import an export of seqthink or of mcp-sequential-thinking.

    The format is told by content. A session keeps its id and joins this project. A thoughts
    file replaces the history of the session `legacy`, whose log keeps the earlier thoughts.

    \b
    seqthink import session.jsonl
    seqthink import thoughts.json --copy
    """
    from seqthink.importing.one_file import import_file

    with Progress("Importing") as progress:
        imported = import_file(
            journal,
            _found(file),
            signed_call(journal, "import"),
            copy=copy,
            progress=progress.add_steps,
        )
    if as_json:
        print_json(imported._asdict())
        return
    click.echo(imported.summary())
    for warning in imported.warnings:
        click.echo(warning, err=True)


@click.command("migrate")
@click.argument("path")
@click.option(
    "--copy", is_flag=True, help="Give a new id to a session that has grown since it was migrated."
)
@json_option
@with_journal
def migrate_command(journal: Journal, path: str, copy: bool, as_json: bool) -> None:
    """Migrate a store of mcp-sequential-thinking 0.5, 0.6 or 0.7.

    PATH is its folder, one of its files, or a snapshot. The source is never changed, and a
    session that is already here is left alone, so it is safe to run again.

    \b
    seqthink migrate ~/.mcp_sequential_thinking
    seqthink migrate snapshot.sqlite3 --json
    """
    from seqthink.importing.migrating import migrate

    with Progress("Migrating") as progress:
        call = signed_call(journal, "migrate")
        report = migrate(journal, _found(path), call, copy=copy, progress=progress.add_steps)
    if as_json:
        print_json({**vars(report), "sessions": [moved._asdict() for moved in report.sessions]})
    else:
        width = max((len(moved.session_id) for moved in report.sessions), default=0)
        for moved in report.sessions:
            steps, title = counted(moved.step_count, "step"), one_line(moved.title, 60)
            click.echo(f"{moved.outcome:8}  {moved.session_id:{width}}  {steps:>12}  {title}")
        if report.sessions or not report.errors:
            click.echo(report.summary())
    for line in report.errors if as_json else report.warnings + report.errors:
        click.echo(line, err=True)
    if report.errors:
        raise click.exceptions.Exit(1)


def _found(given: str) -> str:
    path = os.path.expanduser(given)
    if not os.path.exists(path):
        raise JournalError("NOT_FOUND", f"there is no {quoted(given, 200)}. Check the path.")
    return path
