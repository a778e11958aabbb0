"""`seqthink why`."""

import os
import re
import shlex
import sys
from typing import Literal

import click

from seqthink.api import Journal
from seqthink.cli.display.reasons import (
    show_citations,
    show_diff,
    show_git_history,
    show_links,
    show_step,
)
from seqthink.cli.display.screen import Screen
from seqthink.cli.logs import log_named, session_at
from seqthink.cli.moments import Moment, at_option
from seqthink.cli.options import json_option, print_json, warn, with_journal
from seqthink.domain.card import Place, card_of
from seqthink.domain.errors import Code, JournalError, quoted
from seqthink.domain.references import parse_reference, session_of
from seqthink.domain.session import Session
from seqthink.domain.text import counted
from seqthink.read.diff import diff_since
from seqthink.read.view import View
from seqthink.read.why import citing, git_history
from seqthink.repo.sources import Spot
from seqthink.views.diff import diff_json
from seqthink.views.inert import inert
from seqthink.views.knowledge import card_json
from seqthink.views.outcome import with_outcome_steps
from seqthink.views.why import why

_DEEPEST = 100  # each level nests the JSON by two, and encoders stop at 255
_STEP_DEPTH, _PATH_DEPTH = 6, 2
_STEP_ID = re.compile(r"(?i)s?\d+")
_Form = Literal["screen", "json", "markdown"]


@click.command("why")
@click.argument("subject", metavar="STEP|PATH[:LINE]", required=False)
@click.argument("name", metavar="[SESSION|FILE]", required=False)
@click.option(
    "--diff", "base", metavar="BASE", help="Judge the work tree's change by what held at BASE."
)
@at_option
@click.option(
    "--depth",
    type=click.IntRange(1, _DEEPEST),
    help=f"How many links to follow.  [default: {_STEP_DEPTH}, or {_PATH_DEPTH} for lines]",
)
@click.option("--markdown", is_flag=True, help="With a path or --diff: text for a pull request.")
@click.option(
    "--fail",
    is_flag=True,
    help="Exit with 1 if a step cites the path, or if --diff finds one that needs attention.",
)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="With --diff --json: also the steps that are added or overturned, but not touched.",
)
@json_option
@with_journal
def why_command(
    journal: Journal,
    subject: str | None,
    name: str | None,
    base: str | None,
    at: Moment | None,
    depth: int | None,
    markdown: bool,
    fail: bool,
    everything: bool,
    as_json: bool,
) -> None:
    """Show why a line of code or a step is there, and what became of the reasons.

    \b
    Examples:
      seqthink why src/upload.py:42
      seqthink why --diff main --markdown
      seqthink why k7f3q9xw2m:s12
      seqthink why 9 uploads --at 14:30
    """
    if (subject is None) == (base is None):
        raise click.UsageError("Give a step, a path or --diff BASE, and only one of them.")
    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    if everything and not (as_json and base is not None):
        raise click.UsageError("--all is for --diff --json. The other forms list all steps anyway.")
    view = journal.reader.view()
    if subject and (named := _step_named(view, subject, name)):
        if markdown or fail:
            raise click.UsageError("--markdown and --fail are for a path or --diff.")
        try:
            _explain_step(journal, *named, at, depth or _STEP_DEPTH, as_json)
        except JournalError as error:
            raise _if_meant_as_path(error, subject, name) from None
        return
    if at or name:
        raise click.UsageError("Lines are explained as they are today, from all sessions.")
    form: _Form = "json" if as_json else "markdown" if markdown else "screen"
    if base is not None:
        needs_attention = _explain_diff(view, base, depth or _PATH_DEPTH, form, everything)
    else:
        needs_attention = _explain_path(view, subject or "", depth or _PATH_DEPTH, form)
    if fail and needs_attention:
        sys.exit(1)


def _step_named(view: View, subject: str, name: str | None) -> tuple[str | None, str] | None:
    """The session's name and the step's id, or None if the subject is a path."""
    if named := parse_reference(subject):
        is_line = named[1].isdecimal() and not view.has(named[0])
        if not is_line and not os.path.exists(subject.rpartition(":")[0]):
            return named
    if name or _STEP_ID.fullmatch(subject.strip()):
        return name, subject
    # Any other word may be the id that a step had before it was imported.
    is_path = re.search(r"[./\\:]", subject) or os.path.exists(subject)
    return None if is_path else (None, subject)


def _if_meant_as_path(error: JournalError, subject: str, name: str | None) -> JournalError:
    """What to say when no step was found for something that does not look like a step."""
    code: Code = "UNKNOWN_SESSION" if error.code == "UNKNOWN_SESSION" else "INVALID_REFERENCE"
    if error.code != code or _STEP_ID.fullmatch(subject.strip()) or parse_reference(subject):
        return error
    if name is None:
        return JournalError(code, f"{error.message} Nor is there a file {quoted(subject)} here.")
    if re.fullmatch(r"\d+(-\d+)?", name):
        joined = shlex.quote(f"{subject}:{name}")
        return JournalError(
            code,
            f"{quoted(name)} was taken for a session. For a file's lines, "
            f"use a colon: `seqthink why {inert(joined)}`.",
        )
    return error


def _why_none_cites(view: View, spot: Spot) -> str:
    root = view.project.root if view.project else ""
    if not os.path.exists(os.path.join(root, spot.path)):
        return f"There is no {quoted(spot.path, 200)} in {root}. Check the path."
    if spot.lines and citing(view, os.path.join(root, spot.path), 1)[1]:
        return "Other lines of it have notes: `seqthink why` without a line number shows them."
    return "It exists, but has no notes yet. `seqthink note TEXT --source PATH` adds one."


def _explain_step(
    journal: Journal, name: str | None, step_id: str, at: Moment | None, depth: int, as_json: bool
) -> None:
    session = with_outcome_steps(session_at(log_named(journal, name), at))
    past = at is not None
    session = journal.reader.view().laid_over(session, past=past, reach="dependents", depth=depth)
    step = session.history.find(step_id)
    if step is None:
        raise session.damage or _no_such_step(session, step_id)
    answer = why(session.history, step, depth)
    cited = step.id in (session.completion or {}).get("evidence_step_ids", ())
    if as_json:
        print_json({"session_id": session.id, **answer, "cited_by_outcome": cited})
    else:
        with Screen() as screen:
            card = card_of(session.history, step.id)
            show_step(screen, session, card)
            show_links(screen, session, card.step, answer, cited)
    if session.damage:
        raise session.damage


def _explain_path(view: View, typed: str, depth: int, form: _Form) -> bool:
    """Returns whether any step cites it."""
    spot, found = citing(view, typed, depth)
    what = Place(*spot, "same").label
    titles = view.sessions.titles(session_of(each.id) for each in found)
    if form == "json":
        print_json(list(map(card_json, found)))
    elif form == "markdown":
        from seqthink.exporting.touched import to_markdown

        click.echo(to_markdown(found, titles, what), nl=False)
    else:
        count = len({each.id for each in found})
        with Screen() as screen:
            steps = counted(count, "step") if count else "No step"
            screen.line((f"{steps} {'cite' if count > 1 else 'cites'} {what}.", "strong"))
            show_citations(screen, found, titles, depth)
    if not found:
        click.echo(inert(_why_none_cites(view, spot)), err=True)
    if form == "screen" and (history := git_history(view, spot)).last:
        with Screen() as screen:
            show_git_history(screen, history.last, history.reverts)
    return bool(found)


def _explain_diff(view: View, base: str, depth: int, form: _Form, everything: bool) -> bool:
    """Returns whether the change fails the check."""
    diff = diff_since(view, base, depth)
    if form == "json":
        print_json(diff_json(diff, everything=everything))
        warn(f"{path} was not checked: {reason}." for path, reason in diff.unchecked.items())
    elif form == "markdown":
        from seqthink.exporting.touched import diff_to_markdown

        click.echo(diff_to_markdown(diff, base), nl=False)
    else:
        with Screen() as screen:
            show_diff(screen, diff, base, depth)
    return diff.fails


def _no_such_step(session: Session, step_id: str) -> JournalError:
    steps = session.history.steps
    number = step_id.lower().removeprefix("s")
    if steps and number.isdecimal() and steps[0].ordinal < int(number[:9]) <= session.last_ordinal:
        return JournalError(
            "INVALID_REFERENCE", f"s{number} was lost to damage. `seqthink replay` shows it."
        )
    held = f"{steps[0].id} to {steps[-1].id}" if steps else "no steps"
    return JournalError(
        "INVALID_REFERENCE",
        f"there is no step {quoted(step_id)}: session {quoted(session.id)} has {held}. "
        "`seqthink replay` shows them, and --at reaches those that were cleared.",
    )
