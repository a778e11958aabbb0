"""`seqthink list` and `seqthink search`."""

import os

import click

from seqthink.cli.display.phrases import STYLE_OF_STATUS, short, signature
from seqthink.cli.display.progress import Progress
from seqthink.cli.display.screen import Screen, Span
from seqthink.cli.options import json_option, print_json, with_journal
from seqthink.clock import now
from seqthink.domain.steps import KINDS
from seqthink.journal import Hit, Journal, SessionSummary
from seqthink.views.text import ago, from_repository

_COLUMNS = ("ID", "STATE", "STEPS", "WRITTEN", "PROJECT", "TITLE")
_LIMIT = click.IntRange(1, 1_000_000)


@click.command("list")
@click.argument("words", nargs=-1)
@click.option(
    "--status", type=click.Choice(["open", "active", "finalized"]), help="Only such sessions."
)
@click.option("--here", is_flag=True, help="Only this project's sessions.")
@click.option("--limit", "-n", type=_LIMIT, metavar="N", help="At most this many.")
@json_option
@with_journal
def list_command(
    journal: Journal,
    words: tuple[str, ...],
    status: str | None,
    here: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """List sessions, the most recently written first.

    With WORDS, only those whose title holds them.

    \b
    Examples:
      seqthink list
      seqthink list uploads --here --status open
    """
    with Progress("Updating the index"):
        sessions = journal.sessions.page(
            _query(words),
            "active" if status == "open" else status,
            all_projects=not here,
            limit=limit or -1,
        )
    if as_json:
        from seqthink.toolsets.notes.finding import listed

        print_json({"sessions": [listed(summary) for summary in sessions]})
        return
    with Screen() as screen:
        if sessions:
            titles: list[Span] = [(title, "quiet") for title in _COLUMNS]
            screen.table([titles, *map(_row, sessions)], right=[2])
        elif words or status or here:
            screen.remark("No session matches.")
        else:
            screen.remark(
                f"No sessions in {journal.folder.root}. `seqthink setup` connects an agent."
            )


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(KINDS), metavar="KIND", help="Such as decision.")
@click.option("--all-projects", is_flag=True, help="Not only this project's sessions.")
@click.option("--limit", "-n", type=_LIMIT, metavar="N", default=10, help="Default: 10.")
@json_option
@with_journal
def search_command(
    journal: Journal,
    words: tuple[str, ...],
    kind: str | None,
    all_projects: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Search the steps, titles and outcomes of this project's sessions.

    The start of a word or hash is enough. A path finds the steps that cite that file first.

    \b
    Examples:
      seqthink search upload offset
      seqthink search src/upload.py
      seqthink search retry --kind decision --all-projects
    """
    with Progress("Updating the index"):
        hits = journal.search(_query(words), kind=kind, all_projects=all_projects, limit=limit)
    if as_json:
        from seqthink.toolsets.notes.finding import found

        print_json({"results": [found(hit) for hit in hits]})
        return
    with Screen() as screen:
        for hit in hits:
            _show_hit(screen, hit)
        if not hits:
            wider = "." if all_projects else " in this project. --all-projects searches the rest."
            screen.remark(f"No step matches{wider}")


def _query(words: tuple[str, ...]) -> str:
    """An argument that is not UTF-8 arrives with surrogates, which SQLite refuses."""
    return " ".join(words).encode(errors="replace").decode()


def _row(summary: SessionSummary) -> list[Span]:
    state: Span = ("open", "good") if summary.status == "active" else ("finalized", "quiet")
    return [
        (summary.id, "name"),
        ("DAMAGED", "alarm") if summary.damaged else state,
        (f"{summary.step_count:,}", "plain"),
        (ago(summary.written_at, now()) if summary.written_at else "-", "plain"),
        (short(os.path.basename(summary.project or "-"), 16), "plain"),
        (short(summary.title, 500) + _origin(summary.shared_by), "plain"),
    ]


def _show_hit(screen: Screen, hit: Hit) -> None:
    state: Span = (
        ("recheck", "caution") if hit.recheck else (hit.status, STYLE_OF_STATUS[hit.status])
    )
    place: list[Span] = [(f"{hit.session_id} ", "quiet"), (hit.step_id, "strong")]
    title: Span = (f"{_origin(hit.shared_by)}  {short(hit.title)}", "quiet")
    screen.line(
        *place, (f" {hit.kind}", "name"), *signature(hit.author), "  ", state, title, cut=True
    )
    screen.quote(hit.excerpt, lead="  ")


def _origin(shared_by: str | None) -> str:
    return "" if shared_by is None else f" ({from_repository(shared_by)})"
