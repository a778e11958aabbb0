"""`seqthink replay`."""

from contextlib import nullcontext, suppress
from itertools import chain

import click

from seqthink.cli.display.phrases import heading, local_time, torn_tail, zone_note
from seqthink.cli.display.screen import Screen
from seqthink.cli.display.trail import CallPrinter, Printer
from seqthink.cli.display.views import STRUCTURE_DISPLAYS, show_brief
from seqthink.cli.following import follow_calls, follow_project, follow_session
from seqthink.cli.logs import log_named, session_at
from seqthink.cli.moments import EventNumber, Moment, at_option, read_moment, until
from seqthink.cli.options import json_option, print_json, with_journal
from seqthink.domain.errors import unknown_session
from seqthink.journal import Journal, LogSource, StoredLog
from seqthink.views.structures import STRUCTURES
from seqthink.views.text import counted

_EXCLUSIVE = (("view", "since"), ("view", "follow"), ("view", "calls"), ("at", "follow"))


@click.command("replay")
@click.argument("name", metavar="[SESSION|FILE]", required=False)
@click.option(
    "--view", type=click.Choice(["resume", *STRUCTURES]), help="Show this in place of the events."
)
@at_option
@click.option("--since", metavar="SEQ|TIME", callback=read_moment, help="Start at this one.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they are written.")
@click.option("--calls", is_flag=True, help="The store's own log: sessionless calls, deletions.")
@json_option
@with_journal
def replay_command(
    journal: Journal,
    name: str | None,
    view: str | None,
    at: Moment | None,
    since: Moment | None,
    follow: bool,
    calls: bool,
    as_json: bool,
) -> None:
    """Print a session's audit trail, or one of its views.

    SESSION is an id, a unique prefix or a fragment of a title; by default, this project's
    latest. FILE is an export, which is read without being imported. Times are local unless they
    name a zone. With --json, the trail is one event a line.

    \b
    Examples:
      seqthink replay
      seqthink replay uploads --since 10m --follow
      seqthink replay k7f3 --view resume --at 12
      seqthink replay review.jsonl --view branches
    """
    given = {"view": view, "at": at, "since": since, "follow": follow, "calls": calls}
    for first, second in _EXCLUSIVE:
        if given[first] and given[second]:
            raise click.UsageError(f"--{first} and --{second} do not go together. Leave one out.")
    # Ctrl-C is how following ends. Anywhere else it cuts the work short, and the exit code says so.
    with Screen() as screen, suppress(KeyboardInterrupt) if follow else nullcontext():
        if calls:
            if isinstance(at, EventNumber) or isinstance(since, EventNumber):
                raise click.UsageError("--calls numbers each month's events anew. Give a time.")
            printer = CallPrinter(screen, since, as_json)
            printer.about = name or ""
            _replay_calls(journal, printer, at, follow)
            return
        if follow and name is None:
            follow_project(journal, screen, lambda: Printer(screen, since, as_json))
            return
        log = log_named(journal, name)
        if view:
            _replay_view(journal, screen, log, view, at, as_json)
        elif not follow:
            _replay_session(log, Printer(screen, since, as_json), at)
        elif isinstance(log, StoredLog):
            follow_session(journal, log, Printer(screen, since, as_json))
        else:
            raise click.UsageError("--follow watches a session of the store, not a file.")
        if log.torn_bytes and not follow:
            screen.remark(torn_tail(log.torn_bytes))


def _replay_session(log: LogSource, printer: Printer, at: Moment | None) -> None:
    for event in until(at, log.records()):
        printer.take(event)
    if printer.session is None:
        raise unknown_session(log.name, "`seqthink list`")


def _replay_calls(journal: Journal, printer: Printer, at: Moment | None, follow: bool) -> None:
    if follow:
        follow_calls(journal, printer)
    logs = journal.logs.of_calls()
    if not logs:
        printer.screen.remark("No call has been made outside a session.")
    for event in until(at, chain.from_iterable(log.records() for log in logs)):
        printer.take(event)
    for log in logs:
        if log.torn_bytes:
            printer.screen.remark(torn_tail(log.torn_bytes))


def _replay_view(
    journal: Journal,
    screen: Screen,
    log: LogSource,
    view: str,
    at: Moment | None,
    as_json: bool,
) -> None:
    session = journal.neighbours.laid_over(session_at(log, at), past=at is not None)
    known = {"session_id": session.id, "version": session.version, "seq": session.seq}
    if view == "resume":
        # Today's files say nothing about how the sources stood at an earlier event.
        text = journal.resumer.brief_of(session, is_current=at is None)
        if as_json:
            print_json({**known, "brief": text})
        else:
            show_brief(screen, text)
    elif as_json:
        print_json({**known, view: STRUCTURES[view](session.history, 0, None)})
    else:
        size = f"{counted(len(session.history.steps), 'step')} as of #{session.seq}"
        heading(
            screen, session, size, f"last written {local_time(session.written_at)}", zone_note()
        )
        screen.line()
        STRUCTURE_DISPLAYS[view](screen, session.history)
    if session.damage:
        raise session.damage
