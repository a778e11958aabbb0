"""`seqthink status`."""

import click

from seqthink.cli.display.overview import show_status
from seqthink.cli.display.progress import Progress
from seqthink.cli.display.screen import Screen
from seqthink.cli.options import json_option, print_json, with_journal
from seqthink.journal import Journal
from seqthink.views.overview import SESSIONS_SHOWN


@click.command("status")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    default=SESSIONS_SHOWN,
    help=f"At most this many sessions in each part. Default: {SESSIONS_SHOWN}.",
)
@json_option
@with_journal
def status_command(journal: Journal, limit: int, as_json: bool) -> None:
    """Show this project at a glance.

    Its pinned steps, its open sessions with their next actions and rechecks, and the work that
    finalized sessions left open.

    \b
    Example:
      seqthink status
    """
    with Progress("Updating the index"):
        status = journal.status(limit=limit)
    if as_json:
        print_json(status)
    else:
        with Screen() as screen:
            show_status(screen, status, journal.project)
