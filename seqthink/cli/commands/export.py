"""`seqthink export`."""

import os
import sys

import click

from seqthink.cli.options import session_argument, with_journal
from seqthink.domain.errors import JournalError, quoted
from seqthink.exporting import FORMATS, export, format_of, summary_format
from seqthink.files import save
from seqthink.journal import Journal
from seqthink.views.inert import inert_json
from seqthink.views.text import counted


@click.command("export")
@session_argument
@click.option(
    "-o", "--output", metavar="FILE", default="-", help="Where to write. Default: stdout."
)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    help="Default: by the file's suffix, or md on stdout.",
)
@click.option(
    "--summary", is_flag=True, help="Only a screen of Markdown: outcome, decisions and dead ends."
)
@click.option(
    "--redact/--no-redact",
    default=None,
    help="Hide keys, tokens and passwords. Default: in every format but json and jsonl.",
)
@with_journal
def export_command(
    journal: Journal,
    session: str | None,
    output: str,
    format: str | None,
    summary: bool,
    redact: bool | None,
) -> None:
    """Write a session as Markdown, HTML, Mermaid, JSON or its log.

    SESSION is an id, a unique prefix or a title's unique fragment. Left out, it is this
    project's latest.

    \b
      seqthink export --summary              for a pull request
      seqthink export > notes.md             every step
      seqthink export uploads -o notes.html  one page that works offline
      seqthink export -o session.jsonl       the verifiable log, to import elsewhere
    """
    if summary:
        format = summary_format(format or format_of(output))
    format = format or ("md" if output == "-" else format_of(output))
    if format is None:
        *most, last = (each.suffixes[0] for each in FORMATS.values() if each.suffixes)
        raise click.UsageError(
            f"the suffix of {quoted(output)} names no format. "
            f"Use {', '.join(most)} or {last}, or give --format."
        )
    try:
        session_id = journal.sessions.resolve(session)
    except JournalError as error:
        if error.code == "UNKNOWN_SESSION" and session and format_of(session):
            raise click.UsageError(
                f"{quoted(session)} is no session. Put -o before a file."
            ) from None
        raise
    exported = export(journal, session_id, format, redact=redact)
    if output == "-":
        _print(exported.content, format)
    else:
        _write(journal, output, exported.content)
        steps = counted(exported.step_count, "step")
        click.echo(f"Wrote {steps} of {session_id} to {click.format_filename(output)}.", err=True)
    if exported.redactions:
        click.echo(f"Redacted {counted(exported.redactions, 'secret')}.", err=True)
    for warning in exported.warnings:
        click.echo(f"Warning: {warning}", err=True)


def _print(content: bytes, format: str) -> None:
    if not FORMATS[format].for_people and sys.stdout.isatty():
        content = inert_json(content.decode()).encode()  # the others hold no controls
    click.echo(content, nl=False)


def _write(journal: Journal, output: str, content: bytes) -> None:
    path = os.path.realpath(output)  # so that a link is written through, not replaced
    if journal.folder.holds_logs(os.path.dirname(path)):
        raise JournalError(
            "INVALID_INPUT", f"{quoted(output)} is among the store's logs. Choose another folder."
        )
    if os.path.exists(output) and not os.path.isfile(output):
        raise JournalError(
            "INVALID_INPUT",
            f"{quoted(output)} is not a regular file. Name a file, or leave out -o for stdout.",
        )
    try:
        save(path, content)
    except OSError as error:
        error.filename = output  # rather than the scratch file
        raise
