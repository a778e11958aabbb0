"""`seqthink delete`."""

import click

from seqthink.cli.display.phrases import short
from seqthink.cli.options import json_option, print_json, signed_call, warn, with_journal
from seqthink.journal import Journal
from seqthink.views.inert import inert
from seqthink.views.text import counted


@click.command("delete")
@click.argument("session")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
@with_journal
def delete_command(journal: Journal, session: str, yes: bool, as_json: bool) -> None:
    """Delete a session for good, after asking.

    Its log, its index rows and its quarantined bytes go. The store's own log keeps a tombstone
    without any text. Exports and backups are left as they are.

    \b
    Example:
      seqthink delete k7f3q9xw2m
    """
    session_id = journal.sessions.resolve(session)
    version = None if yes else _confirmed_version(journal, session_id)
    call = signed_call(journal, "delete")._replace(report=lambda result: warn(result.warnings))
    count = journal.delete_session(session_id, expected_version=version, call=call)
    if as_json:
        print_json({"session_id": session_id, "step_count": count})
    else:
        click.echo(f"Deleted session {session_id} and its {counted(count, 'step')}.")


def _confirmed_version(journal: Journal, session_id: str) -> int | None:
    """Returns the version that was shown, so that steps added meanwhile stop the deletion."""
    known = journal.sessions.summary(session_id)
    about = ""
    if known:
        size = counted(known.step_count, "readable step" if known.damaged else "step")
        about = inert(f' "{short(known.title)}" ({size})')
    click.confirm(f"Delete session {session_id}{about} for good?", abort=True, err=True)
    return known.version if known else None
