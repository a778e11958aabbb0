"""`seqthink repair` and `seqthink delete`."""

import click

from seqthink.cli.checking import check_log
from seqthink.cli.display.inert import inert
from seqthink.cli.display.phrases import losses, short
from seqthink.cli.display.progress import Progress
from seqthink.cli.display.screen import Screen
from seqthink.cli.logs import StoredLog
from seqthink.cli.options import json_option, print_json, session_argument, with_journal
from seqthink.domain.events import Recovery
from seqthink.journal import Journal
from seqthink.journal.calls import Call
from seqthink.journal.repairing import rewrite_from_intact_lines
from seqthink.storage.store import CALLS, SESSIONS, Store
from seqthink.views.text import counted


@click.command("repair")
@session_argument
@click.option("--calls", is_flag=True, help="Repair the store's own logs in place of a session.")
@json_option
@with_journal
def repair_command(journal: Journal, session: str | None, calls: bool, as_json: bool) -> None:
    """Make a damaged session writable again.

    Every intact line is kept, also after the damage, and the gap is recorded as an event. The
    damaged original goes to quarantine/. The lines are chained anew, so the head hash changes.

    \b
    Example:
      seqthink repair k7f3q9xw2m
    """
    if calls == (session is not None):
        raise click.UsageError("Give a SESSION or --calls. `seqthink verify` names damaged logs.")
    store, call = journal.store, Call("repair")
    with Progress("Repairing") as progress:
        if calls:
            logs = [StoredLog(store, CALLS, month) for month in store.log_names(CALLS)]
            recoveries = [_repair_month(store, log.name, call) for log in logs]
        else:
            logs = [StoredLog(store, SESSIONS, journal.finder.resolve(session))]
            recoveries = [journal.repair(logs[0].name, call=call)]
        results = list(zip([check_log(log, progress) for log in logs], recoveries, strict=True))
    for verdict, _ in results:
        if verdict.error:
            raise verdict.error
    if as_json:
        rows = [
            {"name": v.name, "lines": v.lines, "head": v.head, "recovery": r} for v, r in results
        ]
        print_json({"logs": rows})
        return
    with Screen() as screen:
        for verdict, recovery in results:
            if recovery is None:
                screen.line(f"{verdict.name} is sound. There was nothing to repair.")
                continue
            screen.line(f"Repaired {verdict.name}. It now has {counted(verdict.lines, 'line')}.")
            for sentence in losses(recovery):
                screen.line(sentence)
            if verdict.head:
                screen.write(f"head {verdict.head}")
        if not results:
            screen.line("The store has no log of its own yet.")


def _repair_month(store: Store, month: str, call: Call) -> Recovery | None:
    """A writer mends only the end of this log, and only in the current month."""
    log = store.log(CALLS, month)
    with store.lock(CALLS, month):
        log.catch_up(lambda event: None, lambda: None)
        if log.damage is None or log.damage.code != "SESSION_CORRUPT":
            return None
        return rewrite_from_intact_lines(store, CALLS, log, call)


@click.command("delete")
@click.argument("session")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
@with_journal
def delete_command(journal: Journal, session: str, yes: bool, as_json: bool) -> None:
    """Delete a session for good, after asking.

    Its log, its index rows and its quarantined bytes go. The store's own log keeps a tombstone
    without any text. Exports and backups are left as they are.

    \b
    Example:
      seqthink delete k7f3q9xw2m
    """
    session_id = journal.finder.resolve(session)
    version = None if yes else _confirmed_version(journal, session_id)
    count = journal.delete_session(session_id, expected_version=version, call=Call("delete"))
    if as_json:
        print_json({"session_id": session_id, "step_count": count})
    else:
        click.echo(f"Deleted session {session_id} and its {counted(count, 'step')}.")


def _confirmed_version(journal: Journal, session_id: str) -> int | None:
    """The version that the person agreed to lose. What an agent adds meanwhile was not."""
    known = journal.finder.catalog.select("id = ?", [session_id], 1)
    about = ""
    if known:
        size = counted(known[0].step_count, "readable step" if known[0].damaged else "step")
        about = inert(f' "{short(known[0].title)}" ({size})')
    click.confirm(f"Delete session {session_id}{about} for good?", abort=True, err=True)
    return known[0].version if known else None
