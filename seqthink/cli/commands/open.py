"""`seqthink open`."""

import webbrowser
from pathlib import Path

import click

from seqthink.cli.options import session_argument, with_journal
from seqthink.exporting import export
from seqthink.journal import Journal


@click.command("open")
@session_argument
@with_journal
def open_command(journal: Journal, session: str | None) -> None:
    """Show a session's page in the browser.

    The page is a redacted export, kept in the store's exports/pages/ folder and replaced each
    time. $BROWSER chooses the browser.

    \b
      seqthink open          this project's latest session
      seqthink open uploads  by id, unique prefix or a title's unique fragment
    """
    session_id = journal.sessions.resolve(session)
    exported = export(journal, session_id, "html")
    path = journal.folder.export_path(f"pages/{session_id}.html")
    journal.folder.save_export(path, exported.content)
    for warning in exported.warnings:
        click.echo(f"Warning: {warning}", err=True)
    url = Path(path).as_uri()
    click.echo(url)
    if not webbrowser.open(url):
        click.echo("No browser could be started. Open that file, or set $BROWSER.", err=True)
