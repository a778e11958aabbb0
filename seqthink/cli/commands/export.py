"""`seqthink export`, `open` and `share`: giving a session to others."""

import os
import re
import sys
import webbrowser
from pathlib import Path
from zlib import crc32

import click

from seqthink.admin.folder import StoreFolder
from seqthink.api import Journal
from seqthink.cli.display.phrases import short
from seqthink.cli.display.screen import Progress
from seqthink.cli.options import (
    json_option,
    print_json,
    redact_option,
    session_argument,
    signed_call,
    warn,
    with_journal,
)
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.references import reference
from seqthink.domain.steps import Step
from seqthink.domain.text import counted
from seqthink.exporting import FORMATS, Export, export, format_of, summary_format
from seqthink.files import save
from seqthink.read.view import View
from seqthink.views.inert import inert, inert_json
from seqthink.views.outcome import with_outcome_steps

_NAMED_UNSHARED = 10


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
@click.option("--all", "whole_project", is_flag=True, help="The project's page, as HTML.")
@click.option("--private", is_flag=True, help="With --all: also what is not shared.")
@redact_option
@with_journal
def export_command(
    journal: Journal,
    session: str | None,
    output: str,
    format: str | None,
    summary: bool,
    whole_project: bool,
    private: bool,
    redact: bool,
) -> None:
    """Write a session as Markdown, HTML, Mermaid, JSON or its log.

    SESSION is an id, a unique prefix or a title's unique fragment. Left out, it is this
    project's latest. --all writes the project's page instead. That holds only what is shared in the
    repository, unless --private is given.

    \b
      seqthink export --summary              for a pull request
      seqthink export > notes.md             every step
      seqthink export uploads -o notes.html  one page that works offline
      seqthink export -o session.jsonl       the verifiable log, to import elsewhere
      seqthink export --all -o project.html  what the project knows, to publish
    """
    if whole_project and session is not None:
        raise click.UsageError("Give a session or --all, not both. Put -o before a file.")
    if private and not whole_project:
        raise click.UsageError("--private is for --all. A session's export holds all of it.")
    if whole_project and (summary or (format or format_of(output)) != "html"):
        raise click.UsageError("--all writes a page: give -o FILE.html.")
    if summary:
        format = summary_format(format or format_of(output))
    format = format or ("md" if output == "-" else format_of(output))
    if format is None:
        *most, last = (each.suffixes[0] for each in FORMATS.values() if each.suffixes)
        raise click.UsageError(
            f"the suffix of {quoted(output)} names no format. "
            f"Use {', '.join(most)} or {last}, or give --format."
        )
    if whole_project:
        subject, exported = "this project", _project_page(journal, private=private, redact=redact)
    else:
        subject = _session_to_export(journal.reader.view(), session)
        exported = export(journal, subject, format, redact=redact)
    if output == "-":
        _print(exported.content, format)
    else:
        _write(journal, output, exported.content)
        steps = counted(exported.step_count, "step")
        click.echo(f"Wrote {steps} of {subject} to {click.format_filename(output)}.", err=True)
    if exported.redactions:
        click.echo(f"Redacted {counted(exported.redactions, 'secret')}.", err=True)
    warn(exported.warnings)


def _session_to_export(view: View, name: str | None) -> str:
    try:
        return view.resolve(name)
    except JournalError as error:
        if error.code == "UNKNOWN_SESSION" and name and format_of(name):
            raise click.UsageError(f"{quoted(name)} is no session. Put -o before a file.") from None
        raise


def _project_page(
    journal: Journal, *, private: bool, redact: bool = True, step_id: str = ""
) -> Export:
    from seqthink.exporting.project import export_project  # Jinja is slow to import

    with Progress("Reading the project"):
        return export_project(journal, private=private, redact=redact, step_id=step_id)


def _print(content: bytes, format: str) -> None:
    if not FORMATS[format].for_people and sys.stdout.isatty():
        content = inert_json(content.decode()).encode()  # the others hold no controls
    click.echo(content, nl=False)


def _write(journal: Journal, output: str, content: bytes) -> None:
    path = os.path.realpath(output)  # so that a link is written through, not replaced
    if StoreFolder(journal.store).holds_logs(os.path.dirname(path)):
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


@click.command("open")
@click.argument("session", metavar="[SESSION[:STEP]]", required=False)
@click.option("--all", "whole_project", is_flag=True, help="All that the project knows.")
@with_journal
def open_command(journal: Journal, session: str | None, whole_project: bool) -> None:
    """Show a session's page in the browser, or the project's.

    The page is a redacted export, kept in the store's exports/pages/ folder and replaced each
    time. $BROWSER chooses the browser.

    \b
      seqthink open                this project's latest session
      seqthink open uploads        by id, unique prefix or a title's unique fragment
      seqthink open k7f3q9xw2m:s4  at that step
      seqthink open --all          the project's page, shared or not
    """
    view = journal.reader.view()
    if whole_project:
        name = f"project-{crc32(os.fsencode(view.project.root if view.project else '')):08x}"
        step_id = "" if session is None else _reference(view, session)
        exported = _project_page(journal, private=True, step_id=step_id)
    else:
        name, step = _session_and_step(view, session)
        step_id = step.id if step else ""
        exported = export(journal, name, "html", step_id=step_id)
    folder = StoreFolder(journal.store)
    path = folder.page_path(name)
    folder.save_export(path, exported.content)
    warn(exported.warnings)
    url = Path(path).as_uri() + (f"#step={step_id}" if step_id else "")
    click.echo(url)
    if not webbrowser.open(url):
        click.echo("No browser could be started. Open that file, or set $BROWSER.", err=True)


def _session_and_step(view: View, typed: str | None) -> tuple[str, Step | None]:
    """A title may hold a colon too, so only a number after it names a step."""
    name, _, number = (typed or "").rpartition(":")
    if not (name and re.fullmatch(r"(?i)s?\d+", number)):
        return view.resolve(typed), None
    session_id = view.resolve(name)
    with view.alone(session_id) as session:
        step = with_outcome_steps(session).history.find(number)
    if step is None:
        raise JournalError(
            "INVALID_REFERENCE",
            f"session {session_id} has no step {quoted(number)}. "
            f"`seqthink open {session_id}` shows those that it has.",
        )
    return session_id, step


def _reference(view: View, typed: str) -> str:
    session_id, step = _session_and_step(view, typed)
    if step is None:
        raise click.UsageError("With --all, give a step as SESSION:STEP, or nothing.")
    return reference(step.inherited_from or session_id, step.id)


@click.command("share")
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@json_option
@with_journal
def share_command(journal: Journal, sessions: tuple[str, ...], as_json: bool) -> None:
    """Write sessions into the work tree, to be committed.

    Each gets one file under .seqthink/shared/ with what is new, redacted. Whoever has that file
    sees the session in every command and tool. Read it first: redaction finds only known forms.

    SESSION is an id, a unique prefix or a title's unique fragment. Left out, it is your latest
    task on this git branch, or else your latest note. Others that are not shared are then named.

    \b
    Example:
      seqthink share && git add .seqthink/shared
    """
    if as_json and len(sessions) > 1:
        raise click.UsageError("--json describes one session. Share them one at a time.")
    view = journal.reader.view()
    for session_id in [view.resolve(name, in_store=True) for name in sessions or [None]]:
        shared = journal.share(session_id, call=signed_call(journal, "share"))
        if as_json:
            print_json(shared._asdict())
        else:
            click.echo(shared.summary())
        warn(shared.warnings)
    if not (sessions or as_json):
        _name_unshared(journal.reader.view())


def _name_unshared(view: View) -> None:
    others = view.sessions.unshared_on(view.line_of_work(), _NAMED_UNSHARED)
    for other in others:
        click.echo(f"Not shared, on this git branch: {other.id} {inert(short(other.title))}")
    if others:
        click.echo(f"To share that too: seqthink share {' '.join(other.id for other in others)}")
