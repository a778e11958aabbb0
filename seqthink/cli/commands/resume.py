"""`seqthink resume`."""

import click

from seqthink.cli.options import json_option, print_json, session_argument, with_journal
from seqthink.journal import Journal
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS


@click.command("resume")
@session_argument
@json_option
@click.option("--query", metavar="WORDS", help="Pick the session by its title or contents.")
@click.option("--max-chars", type=click.IntRange(MIN_CHARS), default=DEFAULT_CHARS)
@with_journal
def resume_command(
    journal: Journal, session: str | None, as_json: bool, query: str | None, max_chars: int
) -> None:
    """Print what is still live in a session.

    \b
    Examples:
      seqthink resume
      seqthink resume --query "upload offset" --max-chars 2000
    """
    session_id = journal.sessions.resolve(session) if session is not None else None
    brief = journal.resume(session_id, query=query, max_chars=max_chars)
    text = brief.text if brief else journal.resumer.without_a_session(query, max_chars)
    if as_json:
        known = {"session_id": brief and brief.session_id, "version": brief and brief.version}
        print_json({**known, "brief": text})
    else:
        click.echo(text)
