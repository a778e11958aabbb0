"""Why a step or a line of code is there, drawn for a terminal."""

from collections.abc import Mapping, Sequence
from difflib import unified_diff

from seqthink.cli.display.phrases import (
    citation,
    local_time,
    short,
    step_name,
    step_summary,
    verdict,
)
from seqthink.cli.display.screen import Node, Screen, Span, Style, draw
from seqthink.domain.card import Card, Commit, SourceChange, card_of
from seqthink.domain.history import History
from seqthink.domain.references import session_of
from seqthink.domain.session import Session
from seqthink.domain.statuses import holds
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import counted
from seqthink.views.diff import HOW_TO_SETTLE, UNCHECKED, Diff
from seqthink.views.why import Linked, Why, why

_TEXT_CHARS = 300
_DIFF_LINES, _REVERTS = 20, 5
_DIFF_STYLES: dict[str, Style] = {"-": "bad", "+": "good"}
_NOT_FOLLOWED = {"repeated": "(its links are shown above)", "depth": "(more, beyond --depth)"}
_STATES = {"changed": "changed since it was cited", "missing": "the file is gone"}


def show_citations(
    screen: Screen, found: Sequence[Card], titles: Mapping[str, str], depth: int
) -> None:
    """Each step once, with the places that it cites, its grounds and its verdicts."""
    for step_id in dict.fromkeys(each.step.id for each in found):
        cards = [each for each in found if each.id == step_id]
        card, step, history = cards[0], cards[0].step, cards[0].history
        answer = why(history, step, depth)
        screen.line()
        screen.line(*step_name(step), "  ", verdict(card), hang="    ")
        screen.quote(step.text)
        for place, change in ((each.place, each.change) for each in cards if each.place):
            state = f"  {_STATES[place.state]}" if place.state in _STATES else ""
            screen.line(("cites ", "quiet"), place.label, (state, "caution"), hang="  ")
            if change:
                show_change(screen, change)
        title = short(titles.get(session_of(step_id), ""))
        screen.line((f"{local_time(step.at)} in “{title}”", "quiet"), cut=True)
        _show_origin(screen, card)
        verdicts = [link for link in answer["led_to"] if link["relation"].endswith("_by")]
        if card.holds:  # then a step whose work is not here has done nothing to it
            verdicts = [link for link in verdicts if holds(history.applies(link["id"]))]
        links = [*answer["rests_on"], *answer["acts_on"], *verdicts]
        draw(screen, [_node(history, link) for link in links])


def show_diff(screen: Screen, diff: Diff, base: str, depth: int) -> None:
    if not (diff.findings or diff.unchecked):
        screen.line((f"No step cites the lines changed since {base}.", "strong"))
        return
    screen.line((f"{diff.verdict()} " if diff.fails else "", "bad"), (diff.summary(), "strong"))
    for name, findings in diff.sections().items():
        screen.line()
        screen.line((name, "strong"))
        for finding in findings:
            show_citations(screen, finding.places or [finding.card], diff.titles, depth)
            for deed, text in finding.deeds():
                said = f": {short(text, _TEXT_CHARS)}" if text else "."
                screen.line((short(deed), "caution"), said, hang="  ")
            if finding.problem:
                screen.line((finding.problem, "bad"))
    if diff.unchecked:
        screen.line()
        screen.line((UNCHECKED, "strong"))
    for path, reason in diff.unchecked.items():
        screen.line((short(path, 200), "name"), f": {reason}.", hang="  ")
    if any(each.is_unanswered for each in diff.findings):
        screen.line()
        screen.line((HOW_TO_SETTLE, "quiet"))


def show_change(screen: Screen, change: SourceChange) -> None:
    if change.commit:
        screen.line(("by ", "quiet"), *_commit(change.commit), lead="  ", cut=True)
    if change.then is None:
        return
    now = change.now.split("\n") if change.now else []
    lines = [*unified_diff(change.then.split("\n"), now, lineterm="")][3:]  # without its heading
    for line in lines[:_DIFF_LINES]:
        text = "…" if line.startswith("@@") else line[:_TEXT_CHARS].expandtabs(4)
        screen.line((text, _DIFF_STYLES.get(line[0], "quiet")), lead="  │ ", cut=True)
    if len(lines) > _DIFF_LINES:
        screen.line((f"… {counted(len(lines) - _DIFF_LINES, 'more line')}", "quiet"), lead="  │ ")


def show_git_history(screen: Screen, last: Commit, reverts: Sequence[Commit]) -> None:
    screen.line()
    screen.line(("History, from git", "strong"))
    if last not in reverts[:1]:
        screen.line(("last commit ", "quiet"), *_commit(last), cut=True)
    for revert in reverts[:_REVERTS]:
        label = "last commit, a revert " if revert == last else "revert "
        screen.line((label, "quiet"), *_commit(revert), cut=True)
        screen.quote(short(revert.reason, _TEXT_CHARS), lead="  ")
    if len(reverts) > _REVERTS:
        screen.line((f"… {counted(len(reverts) - _REVERTS, 'earlier revert')}", "quiet"))


def _commit(commit: Commit) -> list[Span]:
    about = f" {commit.date} {short(commit.author, 40)}  "
    return [(commit.id[:10], "name"), (about, "quiet"), (short(commit.subject), "plain")]


def show_step(screen: Screen, session: Session, card: Card) -> None:
    step = card.step
    screen.line(*step_name(step), "  ", verdict(card), hang="    ")
    screen.quote(step.text)
    for source in step.sources:
        screen.line(("source ", "quiet"), citation(source), hang="  ")
    branch = "" if step.branch == MAIN else f" on branch {short(step.branch, 40)}"
    place = f"{local_time(step.at)}{branch} in {session.id}  {short(session.title)}"
    screen.line((place, "quiet"), cut=True)
    _show_origin(screen, card)


def _show_origin(screen: Screen, card: Card) -> None:
    if card.whereabouts not in (None, verdict(card)[0]):
        screen.line((card.whereabouts or "", "caution"))
    if card.origin:
        screen.line((card.origin, "quiet"))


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
    if link["id"] not in history.by_id:
        gone = "not in this store" if session_of(link["id"]) else "lost in a repair"
        return Node([relation, (link["id"], "strong"), (f" ({gone})", "bad")], [])
    card = card_of(history, link["id"])
    details: list[list[Span]] = [[(f"source {citation(s)}", "quiet")] for s in card.step.sources]
    if "not_followed" in link:
        details.append([(_NOT_FOLLOWED[link["not_followed"]], "quiet")])
    children = [_node(history, child) for child in link["links"]]
    children += _left_out(link.get("left_out", 0))
    return Node([relation, *step_summary(card, _TEXT_CHARS)], children, details)
