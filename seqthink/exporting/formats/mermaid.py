"""The steps and their links as a Mermaid flowchart."""

import heapq
import re
from collections.abc import Iterator

from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.statuses import RULED_OUT
from seqthink.domain.steps import LINKS, MAIN, Step
from seqthink.exporting.wording import kind_of
from seqthink.views.text import counted, one_line

# Mermaid refuses more than 500 edges or 50,000 characters. These limits keep any chart below both.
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
    return to_mermaid(session.history)


def to_mermaid(history: History, max_steps: int = _MAX_STEPS) -> str:
    steps = _most_telling(history, max_steps)
    lines = ["flowchart TD"]
    styles = [_style(history, step) for step in steps]
    for step, style in zip(steps, styles, strict=True):
        lines.append(f'  s{step.ordinal}["{_label(history, step)}"]' + (style and f":::{style}"))
    edges = list(_edges(steps))
    lines += edges[-_MAX_EDGES:]
    left_out = {"step": len(history.steps) - len(steps), "link": len(edges) - _MAX_EDGES}
    if missing := [counted(count, noun) for noun, count in left_out.items() if count > 0]:
        lines.append(f'  more(["Not drawn: {" and ".join(missing)}"])')
    if not steps:
        lines.append('  none(["No steps"])')
    lines += [f"  classDef {name} {style}" for name, style in _STYLES.items() if name in styles]
    return "\n".join(lines) + "\n"


def _most_telling(history: History, limit: int) -> list[Step]:
    """The first step, then the newest decisions and dead ends, each with its grounds."""
    live = history.live
    telling = [*history.needs_recheck.values(), *live["decision"].values(), *history.ruled_out]
    newest = heapq.nlargest(limit, telling, key=lambda step: step.ordinal)
    ids = [step.id for step in history.steps[:1]]
    for step in newest:
        ids += [step.id, history.status(step.id).by or "", *step.based_on[:3]]
    ids += [step.id for step in reversed(history.steps[-limit:])]
    known = [history.by_id[id_] for id_ in dict.fromkeys(ids) if id_ in history.by_id]
    return sorted(known[:limit], key=lambda step: step.ordinal)


def _label(history: History, step: Step) -> str:
    status = "recheck" if step.id in history.needs_recheck else history.status(step.id).status
    head = f"{step.id} {kind_of(step)}"
    if step.branch != MAIN:
        head += f" on {one_line(step.branch, 20)}"
    if status != "live":
        head += f", {status}"
    return f"{_inert(head)}<br/>{_inert(one_line(step.text, _LABEL_CHARS))}"


def _inert(text: str) -> str:
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", _AFTER_DECODING.sub("\u200b", text))


def _style(history: History, step: Step) -> str:
    if step.id in history.needs_recheck:
        return "recheck"
    if not history.is_live(step.id):
        return "ruledOut" if history.status(step.id).status in RULED_OUT else "retired"
    return "decision" if step.kind == "decision" else ""


def _edges(steps: list[Step]) -> Iterator[str]:
    """Arrows run from the earlier step to the later, so that the chart reads downwards."""
    shown = {step.id: step.ordinal for step in steps}
    linked = {target for step in steps for _, target in step.links()}
    latest: dict[str, Step] = {}
    for step in steps:
        links = [(field, id_) for field, id_ in step.links() if id_ in shown]
        for name, verb in ((step.merges, "merged"), (step.abandons, "abandoned")):
            if name in latest:
                yield f"  s{latest[name].ordinal} -. {verb} by .-> s{step.ordinal}"
        for field, target in links:
            arrow = "-->" if field == "based_on" else f"-. {LINKS[field].verbs[1]} .->"
            yield f"  s{shown[target]} {arrow} s{step.ordinal}"
        # A numbered thought, or a step that no link touches, simply follows the one before.
        follows = not step.based_on if step.number else not links and step.id not in linked
        before = latest.get(step.branch)
        if before and follows and all(before.id != t for _, t in links):
            adjacent = step.position == before.position + 1
            yield f"  s{before.ordinal} {'---' if adjacent else '-. … .-'} s{step.ordinal}"
        latest[step.branch] = step
