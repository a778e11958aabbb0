"""`seqthink resume`, also as Claude Code's SessionStart hook."""

import click

from seqthink.cli.commands.hook import answer_event
from seqthink.cli.options import (
    json_option,
    opened_journal,
    print_json,
    project_option,
    session_argument,
    shared_option,
    store_option,
)
from seqthink.clients.claude_code import describe, session_start
from seqthink.clients.client import Json
from seqthink.journal import Journal
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS


@click.command("resume")
@session_argument
@store_option
@project_option
@shared_option
@json_option
@click.option("--query", metavar="WORDS", help="Pick the session by its title or contents.")
@click.option("--max-chars", type=click.IntRange(MIN_CHARS), default=DEFAULT_CHARS)
@click.option("--hook", is_flag=True, help="Speak Claude Code's SessionStart protocol.")
def resume_command(
    session: str | None,
    store: str | None,
    project: str | None,
    no_shared: bool,
    as_json: bool,
    query: str | None,
    max_chars: int,
    hook: bool,
) -> None:
    """Print what is still live in a session.

    \b
    Examples:
      seqthink resume
      seqthink resume --query "upload offset" --max-chars 2000
    """
    if hook:

        def answer(journal: Journal, event: Json) -> Json | None:
            named = session and journal.sessions.resolve(session)
            return session_start(journal, event, named, max_chars)

        answer_event(describe(), answer, store, project, no_shared)
        return
    with opened_journal(store, project, no_shared) as journal:
        session_id = journal.sessions.resolve(session) if session is not None else None
        brief = journal.resume(session_id, query=query, max_chars=max_chars)
        text = brief.text if brief else journal.resumer.without_a_session(query, max_chars)
    if as_json:
        known = {"session_id": brief and brief.session_id, "version": brief and brief.version}
        print_json({**known, "brief": text})
    else:
        click.echo(text)
