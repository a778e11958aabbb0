"""`seqthink resume`, also as Claude Code's SessionStart hook."""

import os
import sys
from contextlib import suppress

import click
import orjson

from seqthink.cli.options import (
    json_option,
    print_json,
    project_option,
    session_argument,
    store_option,
)
from seqthink.journal import Journal
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS, nothing_to_resume

# Past 10,000 characters the model gets only a preview of a hook's context.
_HOOK_CHARS = 9500
# Facts and not commands, which a model would take for an injection.
_HOOK_PREFACE = (
    "This project has an open seqthink session, recorded by an agent in earlier work. "
    "Steps added with session_id {session_id} continue it. Its brief:\n\n"
)


@click.command("resume")
@session_argument
@store_option
@project_option
@json_option
@click.option("--query", metavar="WORDS", help="Pick the session by its title or contents.")
@click.option("--max-chars", type=click.IntRange(MIN_CHARS), default=DEFAULT_CHARS)
@click.option("--hook", is_flag=True, help="Speak Claude Code's SessionStart protocol.")
def resume_command(
    session: str | None,
    store: str | None,
    project: str | None,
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
        with suppress(Exception):  # whatever is wrong here, the client must still start
            _answer_hook(session, store, project, min(max_chars, _HOOK_CHARS))
        return
    with Journal(store, project=project) as journal:
        session_id = journal.sessions.resolve(session) if session is not None else None
        brief = journal.resume(session_id, query=query, max_chars=max_chars)
    text = brief.text if brief else nothing_to_resume(query)
    if as_json:
        known = {"session_id": brief and brief.session_id, "version": brief and brief.version}
        print_json({**known, "brief": text})
    else:
        click.echo(text)


def _answer_hook(session: str | None, store: str | None, project: str | None, chars: int) -> None:
    folder = project or os.environ.get("CLAUDE_PROJECT_DIR") or _hook_folder()
    with Journal(store, project=folder) as journal:
        brief = journal.resume(session and journal.sessions.resolve(session), max_chars=chars)
    if brief:
        context = _HOOK_PREFACE.format(session_id=brief.session_id) + brief.text
        output = {"hookEventName": "SessionStart", "additionalContext": context}
        click.echo(orjson.dumps({"hookSpecificOutput": output}).decode())


def _hook_folder() -> str | None:
    if sys.stdin is None or sys.stdin.isatty():
        return None
    with suppress(ValueError, AttributeError):
        folder = orjson.loads(sys.stdin.buffer.read()).get("cwd")
        return folder if isinstance(folder, str) else None
    return None
