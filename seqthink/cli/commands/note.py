"""`seqthink note`."""

from collections.abc import Callable
from typing import Any

import click

from seqthink.api import Journal
from seqthink.cli.display.phrases import few, short, step_summary
from seqthink.cli.display.screen import Screen
from seqthink.cli.options import json_option, print_json, signed_call, warn, with_journal
from seqthink.domain.card import cards_of
from seqthink.domain.session import Receipt
from seqthink.domain.steps import KINDS

_RECHECKS_SHOWN = 8


def _link_option(flag: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def split(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
        ids = [id_ for listed in given for id_ in listed.replace(",", " ").split()]
        if given and not ids:  # an unset shell variable must not leave a correction unlinked
            raise click.BadParameter("it names no step. Give one like s3 or k7f3q9xw2m:s3.")
        return ids

    return click.option(flag, metavar="STEP", multiple=True, callback=split, help=help)


@click.command("note")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--session", metavar="SESSION", help="Default: this git branch's open session.")
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    metavar="KIND",
    default="note",
    help=f"One of: {', '.join(KINDS)}.",
)
@click.option("--pinned", is_flag=True, help="It holds for the whole project, in every brief.")
@click.option(
    "--source", "sources", metavar="PATH[:LINES]", multiple=True, help="What it is about."
)
@_link_option("--based-on", "It rests on this step.")
@_link_option("--resolves", "This action is done, or this question answered.")
@_link_option("--refutes", "This step is wrong.")
@_link_option("--confirms", "This step was checked, and holds.")
@_link_option("--supersedes", "It replaces this step.")
@_link_option("--retracts", "This step was recorded by mistake.")
@json_option
@with_journal
def note_command(
    journal: Journal,
    words: tuple[str, ...],
    session: str | None,
    supersedes: list[str],
    as_json: bool,
    **fields: Any,
) -> None:
    """Add a step of your own, or correct an agent's.

    A running agent is told in its next result. STEP is s3 in the session that the note goes to, or
    SESSION:s3 in any session of this project. A link's flag may be repeated.

    \b
    Examples:
      seqthink note "Never change the wire format." --kind constraint --pinned
      seqthink note "Three tests still fail." --kind evidence --refutes s7
      seqthink note "Done in the last release." --resolves k7f3q9xw2m:s5
    """
    if len(supersedes) > 1:
        raise click.UsageError("A note supersedes one step. Add one note for each.")
    receipt = journal.note(
        " ".join(words),
        session_id=None if session is None else journal.reader.view().resolve(session),
        supersedes=next(iter(supersedes), None),
        call=signed_call(journal, "note"),
        **fields,
    )
    warn(receipt.warnings)
    if as_json:
        known = {"session_id": receipt.session_id, "step_id": receipt.steps[0].id}
        print_json({**known, "recheck": receipt.recheck, "warnings": receipt.warnings})
    else:
        _show(journal, receipt)


def _show(journal: Journal, receipt: Receipt) -> None:
    """Where the note went and what it did, so that a wrong session or step is seen at once."""
    step = receipt.steps[0]
    view = journal.reader.view()
    session = view.load(receipt.session_id, reach="dependents")
    with Screen() as screen:
        added = f"Added {session.id}:{step.id}"
        if session.is_open:
            screen.line(f"{added} to “{short(session.title)}”.", hang="  ")
        else:
            screen.line(f"{added}, in a finalized session of its own.", hang="  ")
        touched = [*(target for _, target in step.links()), *receipt.recheck[:_RECHECKS_SHOWN]]
        for card in cards_of(session.history, dict.fromkeys(touched)):
            screen.line(*step_summary(card), lead="  ", hang="    ")
        if rest := receipt.recheck[_RECHECKS_SHOWN:]:
            screen.line((f"Also recheck {few(rest)}.", "caution"), lead="  ")
        if not (session.is_open or step.pinned or step.links()):
            advice = "Later agents find it by recall. --pinned puts a note in every brief."
            screen.line((advice, "quiet"))
