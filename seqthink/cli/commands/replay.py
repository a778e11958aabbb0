"""`seqthink replay`."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import datetime, timezone
from functools import partial
from itertools import chain

import click

from seqthink.api import Journal
from seqthink.cli.display.phrases import heading, local_time, torn_tail, zone_note
from seqthink.cli.display.screen import Screen
from seqthink.cli.display.trail import CallPrinter, Printer, ProjectPrinter, Trail
from seqthink.cli.display.views import STRUCTURE_DISPLAYS, show_brief
from seqthink.cli.following import follow_all, follow_calls, follow_project, follow_session
from seqthink.cli.logs import foreign_text, log_named, session_at
from seqthink.cli.moments import EventNumber, Moment, Period, at_option, read_moment, until
from seqthink.cli.options import (
    json_option,
    mistyped_places,
    print_json,
    redact_option,
    warn,
    with_journal,
)
from seqthink.domain.errors import JournalError, unknown_session
from seqthink.domain.text import counted
from seqthink.origins.origin import LogSource, StoredLog
from seqthink.read.resume import brief_of
from seqthink.read.trail import lines
from seqthink.read.view import View
from seqthink.storage.store import CALLS
from seqthink.views.structures import STRUCTURES

_EXCLUSIVE = (
    ("view", "since"),
    ("view", "follow"),
    ("view", "calls"),
    ("at", "follow"),
    ("all", "view"),
    ("all", "calls"),
)


@click.command("replay")
@click.argument("name", metavar="[SESSION|FILE]", required=False)
@click.option(
    "--view", type=click.Choice(["resume", *STRUCTURES]), help="Show this in place of the events."
)
@at_option
@click.option(
    "--since", metavar="SEQ|TIME", callback=read_moment, help="Start at this one, or today."
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they are written.")
@click.option("--all", "every", is_flag=True, help="This project's sessions, as one trail in time.")
@click.option("--calls", is_flag=True, help="The store's own log: sessionless calls, deletions.")
@redact_option
@json_option
@with_journal
def replay_command(
    journal: Journal,
    name: str | None,
    view: str | None,
    at: Moment | None,
    since: Moment | None,
    follow: bool,
    every: bool,
    calls: bool,
    redact: bool,
    as_json: bool,
) -> None:
    """Print the audit trail of a session or the project, or a view.

    SESSION is an id, a unique prefix or a fragment of a title; by default, this project's
    latest. FILE is an export, which is read without being imported. Times are local unless they
    name a zone. With --json, the trail is one event a line.

    \b
    Examples:
      seqthink replay
      seqthink replay uploads --since 10m --follow
      seqthink replay --all --since today
      seqthink replay k7f3 --view resume --at 12
      seqthink replay review.jsonl --view branches
    """
    given = {"view": view, "at": at, "since": since, "follow": follow, "calls": calls, "all": every}
    for first, second in _EXCLUSIVE:
        if given[first] and given[second]:
            raise click.UsageError(f"--{first} and --{second} do not go together. Leave one out.")
    if follow and name is None:  # it would wait for ever before it said so
        warn(mistyped_places(journal))
    # Ctrl-C is how following ends. Anywhere else it cuts the work short, and the exit code says so.
    with Screen() as screen, suppress(KeyboardInterrupt) if follow else nullcontext():
        shown = journal.reader.view(whole=not redact)

        def new_trail() -> Trail | None:
            return None if as_json else Trail(screen, partial(foreign_text, shown))

        def new_printer() -> Printer:
            return Printer(screen, since, new_trail(), redact)

        if every:
            if name is not None:
                raise click.UsageError("Give a session or --all, not both.")
            if isinstance(at, EventNumber) or isinstance(since, EventNumber):
                raise click.UsageError("Each session numbers its own events. Give --all a time.")
            _replay_all(
                journal,
                screen,
                partial(ProjectPrinter, screen, since, new_trail(), redact),
                since,
                at,
                follow,
            )
            return
        if calls:
            if isinstance(at, EventNumber) or isinstance(since, EventNumber):
                raise click.UsageError("--calls numbers each month's events anew. Give a time.")
            printer = CallPrinter(screen, since, new_trail(), redact)
            printer.about = name or ""
            _replay_calls(journal, printer, at, follow)
            return
        if follow and name is None:
            follow_project(journal, screen, new_printer)
            return
        log = log_named(journal, name)
        if view:
            _replay_view(shown, screen, log, view, at, as_json)
        elif not follow:
            _replay_session(log, new_printer(), at)
        elif isinstance(log, StoredLog):
            follow_session(journal, log, new_printer())
        else:
            raise click.UsageError("--follow watches a session of the store, not a file.")
        if log.torn_bytes and not follow:
            screen.remark(torn_tail(log.torn_bytes))


def _replay_session(log: LogSource, printer: Printer, at: Moment | None) -> None:
    for event in until(at, log.records()):
        printer.take(event)
    if printer.session is None:
        raise unknown_session(log.name, "`seqthink list`")


def _replay_all(
    journal: Journal,
    screen: Screen,
    new_printer: Callable[[], Printer],
    since: Period | None,
    at: Period | None,
    follow: bool,
) -> None:
    began, is_empty = datetime.now(timezone.utc), True
    printers: dict[str, Printer] = defaultdict(new_printer)
    shown_until: dict[str, str] = {}
    errors: dict[str | None, JournalError] = {}

    def keep(error: JournalError) -> None:
        errors.setdefault(error.session_id, error)

    for session_id, record, is_last in lines(journal.reader.view(), since and since.start, keep):
        if at and at.has_passed(record):
            continue
        shown_until[session_id] = max(record["at"], shown_until.get(session_id, ""))
        if since is None or since.has_begun(record):
            is_empty = False
        try:
            if session_id in printers or record["seq"] == 1:
                printers[session_id].take(record)
        except JournalError as error:  # a line that verifies, but cannot be replayed
            error.session_id, is_last = session_id, True
            keep(error)
        if is_last:
            printers.pop(session_id, None)
    for damaged, problem in errors.items():
        screen.remark(f"{problem.code}: session {damaged}: {problem.message}")
    if is_empty:
        screen.remark(f"This project has no events {'in that time' if since or at else 'yet'}.")
    if follow:
        follow_all(journal, screen, new_printer, began, shown_until)
    if errors:
        raise click.exceptions.Exit(1)


def _replay_calls(journal: Journal, printer: Printer, at: Moment | None, follow: bool) -> None:
    if follow:
        follow_calls(journal, printer)
    logs = journal.reader.logs.logs(CALLS)
    if not logs:
        printer.screen.remark("No call has been made outside a session.")
    for event in until(at, chain.from_iterable(log.records() for log in logs)):
        printer.take(event)
    for log in logs:
        if log.torn_bytes:
            printer.screen.remark(torn_tail(log.torn_bytes))


def _replay_view(
    shown: View,
    screen: Screen,
    log: LogSource,
    view: str,
    at: Moment | None,
    as_json: bool,
) -> None:
    redact = not shown.is_whole
    session = shown.laid_over(session_at(log, at, redact=redact), past=at is not None)
    known = {"session_id": session.id, "version": session.version, "seq": session.seq}
    if view == "resume":
        # Today's files say nothing about how the sources stood at an earlier event.
        text = brief_of(shown, session, is_current=at is None)
        if as_json:
            print_json({**known, "brief": text}, redact=redact)
        else:
            show_brief(screen, text)
    elif as_json:
        print_json({**known, view: STRUCTURES[view](session.history, 0, None)}, redact=redact)
    else:
        size = f"{counted(len(session.history.steps), 'step')} as of #{session.seq}"
        heading(
            screen, session, size, f"last written {local_time(session.written_at)}", zone_note()
        )
        screen.line()
        STRUCTURE_DISPLAYS[view](screen, session.history)
    if session.damage:
        raise session.damage
