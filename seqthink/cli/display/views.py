"""The brief, the timeline, the branches and the revisions, drawn for a terminal."""

from collections.abc import Callable, Iterator
from itertools import groupby

from seqthink.cli.display.phrases import (
    STYLE_OF_STATUS,
    few,
    local_time,
    short,
    step_name,
    step_summary,
    verdict,
)
from seqthink.cli.display.screen import Node, Screen, Span, draw
from seqthink.domain.card import (
    card_of,
    cards_of,
)
from seqthink.domain.history import History
from seqthink.domain.steps import Step
from seqthink.domain.text import counted, span_label
from seqthink.views.differences import small_edits
from seqthink.views.structures import BranchView, branch_map, revision_chains, timeline

_BAR_CELLS = 10
_LONGEST_PLAIN_RUN = 6
_CONTEXT_CHARS = 160


def show_brief(screen: Screen, brief: str) -> None:
    for line in brief.split("\n"):
        screen.line((line, "strong" if line.startswith("#") else "plain"), hang="    ")


def show_timeline(screen: Screen, history: History) -> None:
    spans = timeline(history)
    longest = max((span["seconds"] for span in spans), default=0) or 1
    rows: list[list[Span]] = [
        [(title, "quiet") for title in ("BEGAN", "STAGE", "LASTED", "", "STEPS")]
    ]
    for span in spans:
        ends = span_label((span["first_step_id"], span["last_step_id"]))
        flagged = f", recheck {few(span['recheck'])}" if span["recheck"] else ""
        rows.append(
            [
                (local_time(span["started_at"]), "plain"),
                (short(span["stage"], 30), "strong") if span["stage"] else ("(no stage)", "quiet"),
                (_duration(span["seconds"]), "plain"),
                ("█" * round(_BAR_CELLS * span["seconds"] / longest) or "▏", "name"),
                (ends + flagged, "caution" if flagged else "plain"),
            ]
        )
    screen.table(rows, right=[2])
    total = _duration(sum(span["seconds"] for span in spans))
    screen.line((f"{total} in all. A stage lasts until the next one begins.", "quiet"))


def show_branches(screen: Screen, history: History) -> None:
    roots: list[Node] = []
    forks: dict[str, list[Node]] = {}
    nodes: dict[str, Node] = {}
    for branch in branch_map(history):
        node = nodes[branch["branch_id"]] = Node(_branch_line(branch), [])
        origin = branch["branch_from_step_id"]
        if origin and origin in history.by_id:
            forks.setdefault(origin, []).append(node)
        else:  # its origin is unknown, or was lost in a repair
            roots.append(node)
    for name, node in nodes.items():
        node.children.extend(_step_nodes(history, history.branches[name].steps, forks))
    for root in roots:
        screen.line(*root.spans)
        draw(screen, root.children, cut=True)


def show_revisions(screen: Screen, history: History) -> None:
    chains = revision_chains(history)
    if not chains:
        screen.line("No step has been revised.")
    for place, chain in enumerate(chains):
        if place:
            screen.line()
        screen.line((" → ".join(revision["id"] for revision in chain["steps"]), "strong"))
        for revision in chain["steps"]:
            card = card_of(history, revision["id"])
            step = card.step
            before = next((old.step for old in cards_of(history, [step.supersedes or ""])), None)
            against = f"  {'rewinds' if step.rewinds else 'changes'} {before.id}" if before else ""
            facts: Span = (f"  {local_time(step.at)}{against}  ", "quiet")
            where: Span = (f", {card.whereabouts}" if card.whereabouts else "", "caution")
            screen.line(*step_name(step), facts, verdict(card), where, lead="  ", hang="    ")
            screen.quote(*_changes(before.text, step.text) if before else [step.text], lead="  ")


STRUCTURE_DISPLAYS: dict[str, Callable[[Screen, History], None]] = {
    "timeline": show_timeline,
    "branches": show_branches,
    "revisions": show_revisions,
}


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, days = minutes // 60, minutes // 1440
    if days:
        return f"{days}d {hours % 24:02}h"
    if hours:
        return f"{hours}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def _branch_line(branch: BranchView) -> list[Span]:
    state: str = branch["status"]
    if branch["merged_into"]:
        state += f" into {short(branch['merged_into'], 40)}"
    if branch["closed_by"]:
        state += f" by {branch['closed_by']}"
    size = f"{counted(branch['step_count'], 'step')}, {branch['live_step_count']:,} live"
    return [
        (f"branch {short(branch['branch_id'], 60)}", "strong"),
        (f"  {state}", STYLE_OF_STATUS[branch["status"]]),
        (f" · {size}", "quiet"),
    ]


def _step_nodes(
    history: History, steps: list[Step], forks: dict[str, list[Node]]
) -> Iterator[Node]:
    """A long run of steps in which no branch starts or ends shows only its first and last."""

    def node(step: Step) -> Node:
        return Node(step_summary(card_of(history, step.id)), forks.get(step.id, []))

    for junction, group in groupby(steps, lambda s: bool(s.id in forks or s.merges or s.abandons)):
        run = list(group)
        if junction or len(run) <= _LONGEST_PLAIN_RUN:
            yield from map(node, run)
            continue
        hidden = run[2:-2]
        flagged = [step.id for step in hidden if step.id in history.needs_recheck]
        gap: list[Span] = [(f"… {counted(len(hidden), 'more step')}", "quiet")]
        if flagged:
            gap.append((f", recheck {few(flagged)}", "caution"))
        yield from (*map(node, run[:2]), Node(gap, []), *map(node, run[-2:]))


def _changes(old: str, new: str) -> Iterator[Span]:
    """The differences, marked as `git diff --word-diff` does, so that they need no colour."""
    edits = small_edits(old, new)
    if not edits:
        yield new, "plain"
    for same, removed, added in edits:
        if len(same) > 3 * _CONTEXT_CHARS:
            yield same[:_CONTEXT_CHARS], "plain"
            yield f"[… {len(same) - 2 * _CONTEXT_CHARS:,} characters unchanged …]", "quiet"
            same = same[-_CONTEXT_CHARS:]
        yield same, "plain"
        changed = [text for text in (removed, added) if text]
        if changed and all(text[0] == " " and text.strip() for text in changed):
            yield " ", "plain"
            removed, added = removed[1:], added[1:]
        if removed:
            yield f"[-{removed}-]", "bad"
        if added:
            yield f"{{+{added}+}}", "good"
