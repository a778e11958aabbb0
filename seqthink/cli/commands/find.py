"""`seqthink status`, `resume`, `list` and `search`: seeing what a project holds."""

import os

import click

from seqthink.api import Journal
from seqthink.cli.display.overview import show_status
from seqthink.cli.display.phrases import STYLE_OF_STATUS, short, signature
from seqthink.cli.display.screen import Progress, Screen, Span
from seqthink.cli.options import json_option, print_json, session_argument, with_journal
from seqthink.clock import now
from seqthink.domain.callers import Caller
from seqthink.domain.statuses import holds
from seqthink.domain.steps import KINDS
from seqthink.domain.text import ago, from_repository, whereabouts
from seqthink.index.sessions import SessionSummary
from seqthink.read.resume import resume, without_a_session
from seqthink.read.search import Hit, search
from seqthink.read.status import status
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS
from seqthink.views.inert import for_model
from seqthink.views.overview import SESSIONS_SHOWN

_COLUMNS = ("ID", "STATE", "STEPS", "WRITTEN", "PROJECT", "TITLE")
_LIMIT = click.IntRange(1, 1_000_000)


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
        found = status(journal.reader.view(), limit)
    if as_json:
        print_json(found)
    else:
        with Screen() as screen:
            show_status(screen, found, journal.project)


@click.command("resume")
@session_argument
@json_option
@click.option("--query", metavar="WORDS", help="Pick the session by its title or contents.")
@click.option("--max-chars", type=click.IntRange(MIN_CHARS), default=DEFAULT_CHARS)
@with_journal
def resume_command(
    journal: Journal, session: str | None, as_json: bool, query: str | None, max_chars: int
) -> None:
    """Print what is still live in a session.

    \b
    Examples:
      seqthink resume
      seqthink resume --query "upload offset" --max-chars 2000
    """
    view = journal.reader.view()
    session_id = view.resolve(session) if session is not None else None
    brief = resume(view, Caller(), session_id, query, max_chars)
    text = for_model(brief.text if brief else without_a_session(view, query, max_chars))
    if as_json:
        known = {"session_id": brief and brief.session_id, "version": brief and brief.version}
        print_json({**known, "brief": text})
    else:
        click.echo(text)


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
        sessions = journal.reader.view().sessions.page(
            _query(words),
            "active" if status == "open" else status,
            among="here" if here else "all",
            limit=limit or -1,
        )
    if as_json:
        from seqthink.tools.notes.finding import listed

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
                f"No sessions in {journal.store.root}. `seqthink setup` connects an agent."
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
        hits = search(journal.reader.view(), _query(words), kind, all_projects, limit)
    if as_json:
        from seqthink.tools.notes.finding import found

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
    title: Span = (f"{f' ({hit.origin})' if hit.origin else ''}  {short(hit.title)}", "quiet")
    away: Span = (f" ({whereabouts(hit.applies)})" if hit.applies else "", "caution")
    if state[0] == "live" and hit.kind == "dead_end":
        state = "ruled out", STYLE_OF_STATUS["refuted"]
    elif state[0] == "live" and hit.applies and not holds(hit.applies):
        state, away = (whereabouts(hit.applies), "caution"), ("", "plain")
    kind: Span = (f" {hit.kind}", "name")
    screen.line(*place, kind, *signature(hit.author), "  ", state, away, title, cut=True)
    screen.quote(hit.excerpt, lead="  ")


def _origin(shared_by: str | None) -> str:
    return "" if shared_by is None else f" ({from_repository(shared_by)})"
