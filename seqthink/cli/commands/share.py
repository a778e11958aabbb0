"""`seqthink share`."""

import click

from seqthink.cli.display.phrases import short
from seqthink.cli.options import (
    json_option,
    print_json,
    session_argument,
    signed_call,
    warn,
    with_journal,
)
from seqthink.journal import Journal
from seqthink.views.inert import inert


@click.command("share")
@session_argument
@json_option
@with_journal
def share_command(journal: Journal, session: str | None, as_json: bool) -> None:
    """Write a session into the work tree, to be committed.

    It adds one file under .seqthink/shared/ with what is new, redacted. Whoever has that file
    sees the session in every command and tool. Read it first: redaction finds only known forms.

    SESSION is an id, a unique prefix or a title's unique fragment. Left out, it is your latest
    on this git branch.

    \b
    Example:
      seqthink share && git add .seqthink/shared
    """
    session_id = journal.sessions.resolve(session, in_store=True)
    shared = journal.share(session_id, call=signed_call(journal, "share"))
    if as_json:
        print_json(shared._asdict())
    else:
        click.echo(shared.summary())
        for other in journal.sessions.unshared(3) if session is None else ():
            click.echo(f"Not shared, on this git branch: {other.id} {inert(short(other.title))}")
    warn(shared.warnings)
