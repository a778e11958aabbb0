"""`seqthink recall` and `review`: seeing what the project holds to be true, and tending it."""

import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import click

from seqthink.api import Journal
from seqthink.cli.display.knowledge import show_in_doubt, show_knowledge
from seqthink.cli.display.screen import Progress, Screen
from seqthink.cli.options import json_option, print_json, signed_call, warn, with_journal
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.redaction import without_secrets
from seqthink.domain.steps import KINDS
from seqthink.domain.text import counted
from seqthink.read.knowledge import (
    knowledge_json,
    project_cards,
    review_json,
    standing,
    to_review,
)
from seqthink.read.view import View
from seqthink.repo.sources import spot_named
from seqthink.views.inert import inert
from seqthink.views.knowledge import Answer, Known, Note, answers

_paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1)
_LABELS = {
    "keep": "[k]eep",
    "reword": "[r]eword",
    "retire": "re[t]ire",
    "skip": "[s]kip",
    "quit": "[q]uit",
}
_DONE: dict[Answer, str] = {"keep": "kept", "reword": "reworded", "retire": "retired"}
_NOTHING = "Nothing to review: no step is changed, in conflict or in need of a recheck."


@click.command("recall")
@_paths_argument
@click.option("--query", metavar="WORDS", default="", help="Only those about these words.")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(KINDS),
    metavar="KIND",
    multiple=True,
    help=f"Only this kind. It may be repeated. One of: {', '.join(KINDS)}.",
)
@click.option("--changed", is_flag=True, help="Only those whose cited lines have changed.")
@click.option("--conflicts", is_flag=True, help="Only those that were judged differently.")
@json_option
@with_journal
def recall_command(
    journal: Journal,
    paths: tuple[str, ...],
    query: str,
    kinds: tuple[str, ...],
    changed: bool,
    conflicts: bool,
    as_json: bool,
) -> None:
    """List what the project holds to be true, by folder.

    Its pinned steps, constraints, decisions and dead ends, with date and author. PATH is a folder,
    a file or FILE:LINE.

    \b
    Examples:
      seqthink recall
      seqthink recall src/upload --kind dead_end
      seqthink recall --query "retry timeout"
      seqthink recall --changed --conflicts
    """
    view = journal.reader.view()
    with Progress("Reading the project"):
        found = standing(view, paths, query, kinds, changed=changed, conflicts=conflicts)
    if as_json:
        print_json(knowledge_json(view, found))
    elif found:
        with Screen() as screen:
            show_knowledge(screen, found)
    elif paths or query or kinds or changed or conflicts:
        click.echo("Nothing matches.")
    else:
        click.echo("No constraint, decision or dead end is recorded. `seqthink note` adds one.")
    _name_missing(view, () if found else paths)


@click.command("review")
@_paths_argument
@json_option
@with_journal
def review_command(journal: Journal, paths: tuple[str, ...], as_json: bool) -> None:
    """Keep, reword or retire the steps that are in doubt.

    These are the steps whose cited lines have changed, that are in conflict, or that need a
    recheck. Each answer is saved at once as a note of yours, so you can stop at any time. Off a
    terminal, it lists the steps with the commands that settle them.

    \b
    Examples:
      seqthink review
      seqthink review src/upload
    """
    view = journal.reader.view()
    with Progress("Reading the project"):
        found = to_review(view, paths)
    if as_json:
        print_json(review_json(view, found))
    elif not found:
        click.echo(_NOTHING)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _walk(journal, paths, found)
    else:
        _list(view, found)
    _name_missing(view, () if found else paths)


def _name_missing(view: View, paths: Sequence[str]) -> None:
    """A mistyped path must not pass for one without notes."""
    for typed in paths:
        spot = spot_named(view.locator.files, typed) if view.locator else None
        if spot and view.project and not os.path.exists(os.path.join(view.project.root, spot.path)):
            warn([f"There is no {quoted(spot.path, 200)} in this project. Check the path."])


def _list(view: View, found: Sequence[Known]) -> None:
    with Screen() as screen:
        for known in found:
            show_in_doubt(screen, view, known)
            for answer, note in answers(known).items():
                # Never wrapped, so that it can be copied.
                screen.write(f"{answer + ':':8}{inert(note.command)}")
            screen.line()
        screen.line(
            f"{counted(len(found), 'step')} to review. At a terminal, this asks about each."
        )


def _walk(journal: Journal, paths: Sequence[str], found: Sequence[Known]) -> None:
    done: Counter[str] = Counter()
    sessions: dict[str, None] = {}
    try:
        for label, view, known in _in_turn(journal, paths, found):
            with Screen() as screen:
                screen.line()
                show_in_doubt(screen, view, known, lead=label)
            choice = _choose(known)
            if choice is None:
                break
            if choice == "skip":
                done["skipped"] += 1
                continue
            try:
                with _without_interrupts():
                    sessions[_save(journal, *choice)] = None
                    done[_DONE[choice[0]]] += 1
            except JournalError as error:
                if error.is_storage_failure:
                    raise
                # An agent may have revised the step meanwhile. The others can still be answered.
                click.echo(f"Not saved. {inert(without_secrets(str(error)))}", err=True)
    except (click.Abort, KeyboardInterrupt):
        click.echo()
        raise click.exceptions.Exit(130) from None
    finally:
        tally = ", ".join(f"{count:,} {what}" for what, count in done.items())
        click.echo(f"\n{tally}." if sessions else "\nNothing was changed.")
        if sessions and journal.reader.shared.listing().names:
            click.echo("Other clones see your answers once you share them:")
            click.echo(f"  seqthink share {' '.join(sessions)}")


def _in_turn(
    journal: Journal, paths: Sequence[str], found: Sequence[Known]
) -> Iterator[tuple[str, View, Known]]:
    """Each step as it is when its turn comes, since an answer may settle or unsettle others."""
    seen: set[str] = set()
    while waiting := [known.card.id for known in found if known.card.id not in seen]:
        total = len(seen) + len(waiting)
        for step_id in waiting:
            seen.add(step_id)
            view = journal.reader.view()
            for known in project_cards(view, [step_id]):
                if known.doubts:
                    yield f"{len(seen)} of {total}  ", view, known
        found = to_review(journal.reader.view(), paths)


def _choose(known: Known) -> tuple[Answer, Note] | Literal["skip"] | None:
    """None to quit."""
    notes = answers(known)
    if known.rivals:
        click.echo(f"To keep or reword it closes {known.rivals[0]}.")
    offered = [*notes, "skip", "quit"]
    keys = {_LABELS[word].partition("[")[2][0]: word for word in offered}
    while True:
        typed = _ask(", ".join(_LABELS[word] for word in offered) + "?").lower() or "skip"
        word = keys.get(typed, typed)
        if word in ("skip", "quit"):
            return "skip" if word == "skip" else None
        for answer, note in notes.items():
            if word == answer and (text := _text_of(answer, note)):
                return answer, note._replace(text=text)


def _text_of(answer: Answer, note: Note) -> str:
    if answer == "reword":
        return _ask("Its new text, or nothing to go back:")
    return (answer == "retire" and _ask(f"Why? [{note.text}]")) or note.text


def _ask(question: str) -> str:
    return str(click.prompt(question, "", show_default=False, prompt_suffix=" ")).strip()


def _save(journal: Journal, answer: Answer, note: Note) -> str:
    receipt = journal.note(note.text, call=signed_call(journal, "note"), **note.fields)
    click.echo(f"{_DONE[answer].capitalize()}, by {receipt.session_id}:{receipt.steps[0].id}.")
    warn(receipt.warnings)
    return receipt.session_id


@contextmanager
def _without_interrupts() -> Iterator[None]:
    """A note in a session of its own takes two writes, and Ctrl+C must not come between them."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
