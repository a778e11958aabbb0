"""`seqthink why`."""

import click

from seqthink.cli.display.phrases import (
    citation,
    local_time,
    short,
    step_name,
    step_summary,
    verdict,
)
from seqthink.cli.display.screen import Screen, Span
from seqthink.cli.display.tree import Node, draw
from seqthink.cli.logs import log_named, session_at
from seqthink.cli.moments import Moment, at_option
from seqthink.cli.options import json_option, print_json, with_journal
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Step
from seqthink.journal import Journal
from seqthink.views.text import counted
from seqthink.views.why import Linked, Why, why

_DEEPEST = 100  # each level nests the JSON by two, and encoders stop at 255
_TEXT_CHARS = 300
_NOT_FOLLOWED = {"repeated": "(its links are shown above)", "depth": "(more, beyond --depth)"}


@click.command("why")
@click.argument("step_id", metavar="STEP")
@click.argument("name", metavar="[SESSION|FILE]", required=False)
@at_option
@click.option(
    "--depth",
    type=click.IntRange(1, _DEEPEST),
    default=6,
    show_default=True,
    help="How many links to follow each way.",
)
@json_option
@with_journal
def why_command(
    journal: Journal, step_id: str, name: str | None, at: Moment | None, depth: int, as_json: bool
) -> None:
    """Show what a step rests on, and what became of it.

    \b
    Examples:
      seqthink why s12
      seqthink why 9 uploads --at 14:30
    """
    session = session_at(log_named(journal, name), at)
    step = session.history.find(step_id)
    if step is None:
        raise session.damage or _no_such_step(session, step_id)
    answer = why(session.history, step, depth)
    cited = step.id in (session.completion or {}).get("evidence_step_ids", ())
    if as_json:
        print_json({"session_id": session.id, **answer, "cited_by_outcome": cited})
    else:
        with Screen() as screen:
            _show_step(screen, session, step, answer)
            _show_links(screen, session, step, answer, cited)
    if session.damage:
        raise session.damage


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


def _show_step(screen: Screen, session: Session, step: Step, answer: Why) -> None:
    screen.line(*step_name(step), "  ", verdict(answer["step"]), hang="    ")
    screen.quote(step.text)
    for source in step.sources:
        screen.line(("source ", "quiet"), citation(source), hang="  ")
    branch = "" if step.branch == MAIN else f" on branch {short(step.branch, 40)}"
    place = f"{local_time(step.at)}{branch} in {session.id}  {short(session.title)}"
    screen.line((place, "quiet"), cut=True)


def _show_links(screen: Screen, session: Session, step: Step, answer: Why, cited: bool) -> None:
    rests_on, acts_on, led_to = (
        [_node(session.history, link) for link in links]
        for links in (answer["rests_on"], answer["acts_on"], answer["led_to"])
    )
    for name, nodes in (("rests_on", rests_on), ("acts_on", acts_on), ("led_to", led_to)):
        nodes += _left_out(answer.get("left_out", {}).get(name, 0))
    for verb, branch in (("merges", step.merges), ("abandons", step.abandons)):
        if branch:
            acts_on.append(Node([(f"{verb} branch ", "quiet"), short(branch)], []))
    if cited and session.completion:
        outcome = short(session.completion.get("outcome", ""), _TEXT_CHARS)
        led_to.append(Node([("evidence for the outcome  ", "good"), outcome], []))
    for title, nodes, otherwise in (
        ("What it rests on", rests_on, "It names no earlier step as its ground."),
        ("What it did", acts_on, ""),
        ("What became of it", led_to, "No later step refers to it."),
    ):
        if nodes or otherwise:
            screen.line()
            screen.line((title, "strong") if nodes else (otherwise, "quiet"))
            draw(screen, nodes)


def _left_out(count: int) -> list[Node]:
    line = f"… {counted(count, 'more link')}, left out for length. `seqthink replay` shows all."
    return [Node([(line, "quiet")], [])] if count else []


def _node(history: History, link: Linked) -> Node:
    relation: Span = (link["relation"].replace("_", " ") + " ", "quiet")
    step = history.by_id.get(link["id"])
    if step is None:
        return Node([relation, (link["id"], "strong"), (" (lost in a repair)", "bad")], [])
    details: list[list[Span]] = [[(f"source {citation(s)}", "quiet")] for s in step.sources]
    if "not_followed" in link:
        details.append([(_NOT_FOLLOWED[link["not_followed"]], "quiet")])
    children = [_node(history, child) for child in link["links"]]
    children += _left_out(link.get("left_out", 0))
    return Node([relation, *step_summary(history, step, _TEXT_CHARS)], children, details)
