"""`seqthink erase`."""

import json
import os
import sys

import click

from seqthink.admin.erasure.eraser import Eraser, Erasure
from seqthink.api import Journal
from seqthink.cli.display.phrases import few, short
from seqthink.cli.options import json_option, print_json, signed_call, warn, with_journal
from seqthink.domain.errors import JournalError
from seqthink.domain.redaction import without_secrets
from seqthink.domain.references import parse_reference, session_in_name
from seqthink.domain.text import counted
from seqthink.views.inert import inert

_USE_TEXT = "To erase a text, run `seqthink erase --text`, which asks for it."


# No message repeats an argument, which may be the secret itself. Click's would repeat extra ones.
@click.command("erase", context_settings={"allow_extra_args": True})
@click.argument("step", required=False)
@click.argument("session", required=False)
@click.option("--text", "by_text", is_flag=True, help="Read a text from a prompt or from stdin.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
@with_journal
def erase_command(
    journal: Journal, step: str | None, session: str | None, by_text: bool, yes: bool, as_json: bool
) -> None:
    """Remove a step's text, or a secret wherever it stands, for good.

    The logs are rewritten with [erased] in its place. Every link and all other content stay. It
    names the exports and shared files that still hold the text, and does not change them.

    If the text was shared: erase it, delete the named files, and `seqthink share`
    again. Git's history keeps it, and anyone who continued the session must erase it too.

    \b
    Examples:
      seqthink erase k7f3q9xw2m:s12
      seqthink erase --text                    asks for the text, and does not show it
      seqthink erase --text --yes < token.txt
    """
    if by_text and step:
        raise click.UsageError(
            "--text takes no argument, since a shell would keep it in its history. "
            "Type the text at the prompt, or pipe it in."
        )
    if click.get_current_context().args:
        raise click.UsageError(f"Give one STEP, and at most its SESSION. {_USE_TEXT}")
    if by_text:
        erasure = _erase_text(journal, yes)
    elif step:
        erasure = _erase_step(journal, *_step_named(journal, step, session), yes)
    else:
        raise click.UsageError("Give a STEP, or --text.")
    if as_json:
        print_json(erasure._asdict())
    else:
        _report(erasure)
    warn(erasure.warnings)


def _step_named(journal: Journal, typed: str, session: str | None) -> tuple[str, str]:
    if reference := parse_reference(typed):
        if session:
            raise click.UsageError("SESSION:STEP already names its session. Leave out the other.")
        session, typed = reference
    try:
        return journal.reader.view().resolve(session), typed
    except JournalError as error:
        if error.code != "UNKNOWN_SESSION":
            raise
        problem = "there is no such session here. `seqthink list` shows all."
        raise JournalError("UNKNOWN_SESSION", f"{problem} {_USE_TEXT}") from None


def _erase_step(journal: Journal, session_id: str, typed: str, yes: bool) -> Erasure:
    if not yes:
        step = Eraser(journal.reader).step(session_id, typed)
        shown = short(without_secrets(step.text))
        click.echo(f"{session_id}:{step.id} {step.kind}: {shown}", err=True)
        click.confirm("Erase this step's text for good?", abort=True, err=True)
    return journal.erase_step(session_id, typed, call=signed_call(journal, "erase"))


def _erase_text(journal: Journal, yes: bool) -> Erasure:
    at_a_terminal = sys.stdin.isatty()
    text = click.prompt("Text to erase", hide_input=True, err=True) if at_a_terminal else _piped()
    if not yes and (extent := _extent(Eraser(journal.reader).erase_text(text, None))):
        click.echo(f"It stands in {extent}.", err=True)
        if not at_a_terminal:
            raise JournalError(
                "INVALID_INPUT",
                "nothing was erased. The text came from stdin, which leaves no way to ask you "
                "first. Add --yes.",
            )
        click.confirm("Erase it for good?", abort=True, err=True)
    return journal.erase_text(text, call=signed_call(journal, "erase"))


def _piped() -> str:
    data = sys.stdin.buffer.read()
    try:
        return data.decode(json.detect_encoding(data))  # PowerShell saves text as UTF-16
    except UnicodeDecodeError:
        raise JournalError("INVALID_INPUT", "stdin is not UTF-8 text. Save it as UTF-8.") from None


def _extent(erasure: Erasure) -> str:
    parts = []
    if erasure.lines:
        steps = f" ({few(erasure.step_ids)})" if erasure.step_ids else ""
        sessions = len(erasure.session_ids)
        logs = counted(sessions, "session") if sessions else "the call log"
        parts.append(f"{counted(erasure.lines, 'line')} of {logs}{steps}")
    if erasure.quarantined_files:
        parts.append(counted(erasure.quarantined_files, "quarantined file"))
    return " and ".join(parts)


def _report(erasure: Erasure) -> None:
    extent = _extent(erasure)
    click.echo(f"Erased it from {extent}." if extent else "No log holds that text.")
    if erasure.still_in:
        click.echo("These files still hold it, and were left as they are:")
        for path in erasure.still_in:
            click.echo(f"  {inert(click.format_filename(path))}")
    named = (session_in_name(os.path.basename(path)) for path in erasure.still_in)
    if shared := set(filter(None, named)):
        again = " and ".join(f"`seqthink share {session_id}`" for session_id in sorted(shared))
        click.echo(
            f"Next, delete the shared files above, run {again} where the session "
            "began, and commit. Git's history keeps the text. Anyone who continued the session "
            "has a copy, and must erase it too after pulling."
        )
    if extent or erasure.still_in:
        click.echo(
            "Backups, exports saved elsewhere, git's history and your client's transcripts were "
            "not searched. If it was a credential, revoke it."
        )
