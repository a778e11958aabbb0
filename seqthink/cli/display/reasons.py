"""Why a step or a line of code is there, drawn for a terminal."""

from collections.abc import Sequence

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
from seqthink.domain.history import History
from seqthink.domain.references import session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Step
from seqthink.journal import Citation
from seqthink.views.resume import place_label
from seqthink.views.text import counted, from_repository
from seqthink.views.why import Linked, Why, why

_TEXT_CHARS = 300
_NOT_FOLLOWED = {"repeated": "(its links are shown above)", "depth": "(more, beyond --depth)"}
_STATES = {"changed": "changed since it was cited", "missing": "the file is gone"}


def show_citations(
    screen: Screen, found: Sequence[Citation], titles: dict[str, str], depth: int
) -> None:
    """Each step once, with the places that it cites, its grounds and its verdicts."""
    for step_id in dict.fromkeys(each.step.id for each in found):
        places = [each for each in found if each.step.id == step_id]
        step, history, _ = places[0]
        answer = why(history, step, depth)
        screen.line()
        screen.line(*step_name(step), "  ", verdict(answer["step"]), hang="    ")
        screen.quote(step.text)
        for _, _, place in places:
            state = f"  {_STATES[place.state]}" if place.state in _STATES else ""
            screen.line(("cites ", "quiet"), place_label(place), (state, "caution"), hang="  ")
        title = short(titles.get(session_of(step_id), ""))
        screen.line((f"{local_time(step.at)} in “{title}”", "quiet"), cut=True)
        _show_origin(screen, step)
        verdicts = [link for link in answer["led_to"] if link["relation"].endswith("_by")]
        links = [*answer["rests_on"], *answer["acts_on"], *verdicts]
        draw(screen, [_node(history, link) for link in links])


def show_step(screen: Screen, session: Session, step: Step, answer: Why) -> None:
    screen.line(*step_name(step), "  ", verdict(answer["step"]), hang="    ")
    screen.quote(step.text)
    for source in step.sources:
        screen.line(("source ", "quiet"), citation(source), hang="  ")
    branch = "" if step.branch == MAIN else f" on branch {short(step.branch, 40)}"
    place = f"{local_time(step.at)}{branch} in {session.id}  {short(session.title)}"
    screen.line((place, "quiet"), cut=True)
    _show_origin(screen, step)


def _show_origin(screen: Screen, step: Step) -> None:
    if step.shared_by is not None:
        screen.line((from_repository(step.shared_by), "quiet"))


def show_links(screen: Screen, session: Session, step: Step, answer: Why, cited: bool) -> None:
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
        gone = "not in this store" if session_of(link["id"]) else "lost in a repair"
        return Node([relation, (link["id"], "strong"), (f" ({gone})", "bad")], [])
    details: list[list[Span]] = [[(f"source {citation(s)}", "quiet")] for s in step.sources]
    if "not_followed" in link:
        details.append([(_NOT_FOLLOWED[link["not_followed"]], "quiet")])
    children = [_node(history, child) for child in link["links"]]
    children += _left_out(link.get("left_out", 0))
    return Node([relation, *step_summary(history, step, _TEXT_CHARS)], children, details)
