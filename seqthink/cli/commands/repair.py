"""`seqthink repair`."""

import click

from seqthink.cli.display.phrases import losses
from seqthink.cli.display.progress import Progress
from seqthink.cli.display.screen import Screen
from seqthink.cli.logs import checked
from seqthink.cli.options import (
    json_option,
    print_json,
    session_argument,
    signed_call,
    with_journal,
)
from seqthink.journal import Journal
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
    call = signed_call(journal, "repair")
    with Progress("Repairing") as progress:
        if calls:
            logs = journal.logs.of_calls()
            recoveries = [journal.logs.repair_calls(call, log.name) for log in logs]
        else:
            logs = [journal.logs.of_session(journal.sessions.resolve(session))]
            recoveries = [journal.repair(logs[0].name, call=call)]
        results = list(zip([checked(log, progress) for log in logs], recoveries, strict=True))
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
