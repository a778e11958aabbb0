"""The steps and their links as a Mermaid flowchart."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence

from seqthink.domain.card import (
    Card,
    card_of,
)
from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import LINKS, MAIN, Step
from seqthink.domain.text import counted, one_line
from seqthink.exporting.wording import linked_with, marks_of, origin_of
from seqthink.views.numbering import concludes

# Mermaid refuses more than 500 edges or 50,000 characters.
_MAX_CHARS = 49_000
_MAX_STEPS = 80
_MAX_EDGES = 250
_LABEL_CHARS = 60

# Besides punctuation: what would make a link or a `direction` statement even between quotes.
_SYNTAX = re.compile(r"[!\"#$%&*:;<>@\[\\\]_`{|}~\ufeff]|(?<=direction) |(?<=www)\.", re.IGNORECASE)
# Mermaid looks for icons, maths, \n and its entity markers after it has decoded a label, so
# escaping does not help. A zero-width space is put inside them instead.
_AFTER_DECODING = re.compile(r"(?<=:)(?=fa-)|(?<=\$)(?=\$)|(?<=\\)(?=n)|(?<=[\ufb02¶])(?=[°ß])")
_STYLES = {
    "decision": "fill:#dbeafe,stroke:#2563eb,color:#172554",
    "recheck": "fill:#fef3c7,stroke:#d97706,color:#451a03",
    "ruledOut": "fill:#fee2e2,stroke:#dc2626,color:#450a0a,stroke-dasharray:4",
    "retired": "fill:#f3f4f6,stroke:#9ca3af,color:#4b5563",
}


def render(session: Session, redactions: int = 0) -> str:
    chart = to_mermaid(session.history)
    origin = _inert(", ".join(origin_of(session)))
    return f'{chart}  origin>"{origin}"]\n' if origin else chart


def to_mermaid(history: History, max_steps: int = _MAX_STEPS) -> str:
    drawable = {step.id for step in (*history.steps, *linked_with(history))}
    ordered = [step for step in history.all_steps if step.id in drawable]
    steps = _most_telling(history, ordered, max_steps)
    nodes = {s.id: f"other{n}" if s.is_foreign else f"s{s.ordinal}" for n, s in enumerate(steps)}
    lines = ["flowchart TD"]
    cards = [card_of(history, step.id) for step in steps]
    styles = list(map(_style, cards))
    for step, card, style in zip(steps, cards, styles, strict=True):
        shape = '[["{}"]]' if step.is_foreign else '(["{}"])' if step.person else '["{}"]'
        node = nodes[step.id] + shape.format(_label(card))
        lines.append(f"  {node}:::{style}" if style else f"  {node}")
    edges = list(_edges(history, steps, nodes))
    lines += edges[-_MAX_EDGES:]
    left_out = {"step": len(ordered) - len(steps), "link": len(edges) - _MAX_EDGES}
    if missing := [counted(count, noun) for noun, count in left_out.items() if count > 0]:
        lines.append(f'  more(["Not drawn: {" and ".join(missing)}"])')
    if not steps:
        lines.append('  none(["No steps"])')
    lines += [f"  classDef {name} {style}" for name, style in _STYLES.items() if name in styles]
    chart = "\n".join(lines) + "\n"
    return chart if len(chart) <= _MAX_CHARS else to_mermaid(history, len(steps) * 3 // 4)


def _most_telling(history: History, ordered: Sequence[Step], limit: int) -> list[Step]:
    """The first step, then the newest that a reviewer needs most, each with its grounds."""
    telling = [*history.needs_recheck.values(), *history.live["decision"].values()]
    telling += [*history.ruled_out, *(s for s in history.steps if s.pinned or s.person)]
    newest = heapq.nlargest(limit, telling, key=lambda step: step.ordinal)
    ids = [step.id for step in history.steps[:1]]
    for step in newest:
        ids += [step.id, history.status(step.id).by or "", *step.based_on[:3]]
    ids += [step.id for step in reversed(ordered[-limit:])]
    places = {step.id: place for place, step in enumerate(ordered)}
    known = [places[id_] for id_ in dict.fromkeys(ids) if id_ in places]
    return [ordered[place] for place in sorted(known[:limit])]


def _label(card: Card) -> str:
    step, status = card.step, "recheck" if card.recheck else card.status
    head = f"{step.id} {card.kind}"
    if step.branch != MAIN:
        head += f" on {one_line(step.branch, 20)}"
    remarks = ["conclusion"] if concludes(step) else []
    remarks += marks_of(card)
    if status != "live":
        remarks.append(status)
    head = ", ".join([head, *remarks])
    return f"{_inert(head)}<br/>{_inert(one_line(step.text, _LABEL_CHARS))}"


def _inert(text: str) -> str:
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", _AFTER_DECODING.sub("\u200b", text))


def _style(card: Card) -> str:
    if card.recheck:
        return "recheck"
    if card.is_ruled_out or not card.is_live:
        return "ruledOut" if card.is_ruled_out else "retired"
    return "decision" if card.step.kind == "decision" else ""


def _edges(history: History, steps: list[Step], nodes: Mapping[str, str]) -> Iterator[str]:
    """Arrows run from the earlier step to the later, so that the chart reads downwards."""
    linked = {target for step in steps for _, target in step.links()}
    latest: dict[str | None, Step] = {}  # on each of the session's own branches
    for step in steps:
        node, is_retracted = nodes[step.id], history.status(step.id).status == "retracted"
        links = [] if is_retracted else [link for link in step.links() if link[1] in nodes]
        for name, verb in ((step.merges, "merged"), (step.abandons, "abandoned")):
            if name in latest and not is_retracted and not step.is_foreign:
                yield f"  {nodes[latest[name].id]} -. {verb} by .-> {node}"
        for field, target in links:
            arrow = "-->" if field == "based_on" else f"-. {LINKS[field].verbs[1]} .->"
            yield f"  {nodes[target]} {arrow} {node}"
        if step.is_foreign:
            continue
        # A numbered thought, or a step that no link touches, simply follows the one before.
        follows = not step.based_on if step.number else not links and step.id not in linked
        before = latest.get(step.branch)
        if before and follows and all(before.id != t for _, t in links):
            adjacent = step.position == before.position + 1
            yield f"  {nodes[before.id]} {'---' if adjacent else '-. … .-'} {node}"
        latest[step.branch] = step
