"""`seqthink adopt`."""

import click

from seqthink.cli.options import json_option, print_json, signed_call, with_journal
from seqthink.journal import Journal
from seqthink.views.inert import inert


@click.command("adopt")
@click.argument("session")
@json_option
@with_journal
def adopt_command(journal: Journal, session: str, as_json: bool) -> None:
    """Attach a session to this project.

    `resume` and `search` then find it here, even if it is finalized or was migrated. It also stays
    in the projects that it was in. `seqthink list` shows the sessions of all projects.

    \b
    Example:
      seqthink adopt k7f3q9xw2m
    """
    session_id = journal.sessions.resolve(session)
    adopted = journal.adopt(session_id, call=signed_call(journal, "adopt"))
    path = journal.project.key if journal.project else ""
    if as_json:
        print_json({"session_id": session_id, "project": path, "adopted": adopted})
    else:
        click.echo(
            inert(f"Session {session_id} {'now' if adopted else 'already'} belongs to {path}.")
        )
