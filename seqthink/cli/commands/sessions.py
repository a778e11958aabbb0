"""`seqthink close`, `reopen`, `adopt` and `delete`: what a person does to a whole session."""

from datetime import timedelta

import click

from seqthink.api import Journal
from seqthink.cli.display.phrases import short
from seqthink.cli.display.screen import Screen
from seqthink.cli.moments import read_duration
from seqthink.cli.options import (
    json_option,
    print_json,
    session_argument,
    signed_call,
    warn,
    with_journal,
)
from seqthink.domain.text import counted
from seqthink.views.inert import inert


@click.command("close")
@session_argument
@click.option("--outcome", metavar="TEXT", default="", help="What came of it.")
@click.option(
    "--older-than",
    "idle",
    metavar="AGE",
    callback=read_duration,
    help="Close all of this project's sessions with no write for that long: 12h, 7d, 2w.",
)
@json_option
@with_journal
def close_command(
    journal: Journal, session: str | None, outcome: str, idle: timedelta | None, as_json: bool
) -> None:
    """Finalize a session, or all that are idle.

    By default it is the one that is open on this git branch. Its decisions, dead ends and open
    actions stay known to the project. `seqthink reopen` takes it back.

    \b
    Examples:
      seqthink close --outcome "Merged: offsets are 64 bits now."
      seqthink close --older-than 7d
    """
    if session is not None and idle is not None:
        raise click.UsageError("Give a session or --older-than, not both.")
    call = signed_call(journal, "close")
    if idle is None:
        session_id = None if session is None else journal.reader.view().resolve(session)
        receipts = [journal.close_session(session_id, outcome=outcome, call=call)]
    else:
        receipts = journal.close_idle_sessions(idle, outcome=outcome, call=call)
    if as_json:
        closed = [{"session_id": r.session_id, "warnings": r.warnings} for r in receipts]
        print_json({"closed": closed})
        return
    with Screen() as screen:
        for receipt in receipts:
            screen.line(f"Closed {_named(journal, receipt.session_id)}.", hang="  ")
        if not receipts:
            screen.line("No open session of this project has been idle for that long.")
    if idle is None:
        warn(receipts[0].warnings)
    elif count := sum(bool(receipt.warnings) for receipt in receipts):
        warn([f"{counted(count, 'session')} left work open. `seqthink status` lists it."])


@click.command("reopen")
@click.argument("session")
@json_option
@with_journal
def reopen_command(journal: Journal, session: str, as_json: bool) -> None:
    """Open a finalized session again.

    It takes steps again, on the git branch where it was. Its outcome stays only in the trail.

    \b
    Example:
      seqthink reopen k7f3q9xw2m
    """
    session_id = journal.reader.view().resolve(session)
    reopened = journal.reopen_session(session_id, call=signed_call(journal, "reopen"))
    if as_json:
        print_json({"session_id": session_id, "reopened": reopened})
        return
    with Screen() as screen:
        done = "Reopened" if reopened else "Already open:"
        screen.line(f"{done} {_named(journal, session_id)}.", hang="  ")


def _named(journal: Journal, session_id: str) -> str:
    summary = journal.reader.view().sessions.named(session_id)
    return f"{session_id} “{short(summary.title)}”" if summary else session_id


@click.command("adopt")
@click.argument("session")
@json_option
@with_journal
def adopt_command(journal: Journal, session: str, as_json: bool) -> None:
    """Attach a session to this project.

    `resume` and `search` then find it here, even if it is finalized or was migrated. It also stays
    in the projects that it was in. `seqthink list` shows the sessions of all projects.

    \b
    Example:
      seqthink adopt k7f3q9xw2m
    """
    session_id = journal.reader.view().resolve(session)
    adopted = journal.adopt(session_id, call=signed_call(journal, "adopt"))
    path = journal.project.key if journal.project else ""
    if as_json:
        print_json({"session_id": session_id, "project": path, "adopted": adopted})
    else:
        click.echo(
            inert(f"Session {session_id} {'now' if adopted else 'already'} belongs to {path}.")
        )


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
    session_id = journal.reader.view().resolve(session)
    version = None if yes else _confirmed_version(journal, session_id)
    call = signed_call(journal, "delete")._replace(report=lambda result: warn(result.warnings))
    count = journal.delete_session(session_id, expected_version=version, call=call)
    if as_json:
        print_json({"session_id": session_id, "step_count": count})
    else:
        click.echo(f"Deleted session {session_id} and its {counted(count, 'step')}.")


def _confirmed_version(journal: Journal, session_id: str) -> int | None:
    """Returns the version that was shown, so that steps added meanwhile stop the deletion."""
    known = journal.reader.view().sessions.named(session_id)
    about = ""
    if known:
        size = counted(known.step_count, "readable step" if known.damaged else "step")
        about = inert(f' "{short(known.title)}" ({size})')
    click.confirm(f"Delete session {session_id}{about} for good?", abort=True, err=True)
    return known.version if known else None
