"""The words and colours for a step, a time or a session, the same in every command."""

from collections.abc import Sequence
from datetime import datetime

from seqthink.cli.display.screen import Screen, Span, Style
from seqthink.domain.card import (
    Card,
)
from seqthink.domain.events import Recovery, TextErased
from seqthink.domain.session import Session
from seqthink.domain.steps import Author, Source, Step
from seqthink.domain.text import by_person, counted, one_line, span_label
from seqthink.repo.project import Project
from seqthink.views.inert import inert
from seqthink.views.resume import source_label

STYLE_OF_STATUS: dict[str, Style] = {
    "live": "good",
    "open": "good",
    "merged": "name",
    "resolved": "quiet",
    "superseded": "quiet",
    "retracted": "quiet",
    "abandoned": "bad",
    "refuted": "bad",
}


def short(text: str, limit: int = 100) -> str:
    """The start of a name or a step's text, on one line."""
    if len(text) <= limit and text.isprintable():
        return text
    return one_line(" ".join(map(inert, text[: 4 * limit].split())), limit)


def few(names: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def local_time(stored: str) -> str:
    try:
        return datetime.fromisoformat(stored).astimezone().isoformat(" ", "seconds")[:19]
    except (ValueError, OverflowError, OSError):  # a year that this zone cannot express
        return stored


def work_tree(project: Project) -> str:
    """The folder in use. Logs name a repository by one path, whichever work tree wrote them."""
    if project.root == project.path:
        return project.key
    return f"{short(project.root, 4096)} (a work tree of {project.key})"


def zone_note() -> str:
    return f"times in {datetime.now().astimezone().tzname()}"


def step_name(step: Step) -> list[Span]:
    return [(step.id, "strong"), (f" {step.kind}", "name"), *signature(step.person)]


def signature(person: Author | None) -> list[Span]:
    return [(f" {by_person(person)}", "person")] if person else []


def verdict(card: Card) -> Span:
    """Such as "refuted by s5", or "recheck: rests on s2, refuted by s5"."""
    if card.is_live and not (card.holds or card.is_ruled_out):
        return card.whereabouts or "", "caution"
    if card.recheck:
        status = "" if card.is_live else f"{card.status}, "
        return f"{status}recheck: {'; '.join(card.recheck)}", "caution"
    if card.confirmed_by:
        return f"confirmed by {card.confirmed_by}", "good"
    if card.is_ruled_out and card.is_live:
        return "ruled out", STYLE_OF_STATUS["refuted"]
    by = f" by {card.closed_by}" if card.closed_by else ""
    return card.status + by, STYLE_OF_STATUS[card.status]


def step_summary(card: Card, limit: int = 100) -> list[Span]:
    """Its id, its kind, its status unless it is simply live, and the start of its text."""
    words, style = verdict(card)
    spans = step_name(card.step)
    if words != "live":
        spans.append((f" [{words}]", style))
    return [*spans, (f"  {short(card.step.text, limit)}", "plain" if card.is_live else "quiet")]


def citation(source: Source) -> str:
    commit = source["fingerprint"].get("commit") if "fingerprint" in source else None
    return source_label(source) + (f" at {commit[:10]}" if commit else "")


def losses(recovery: Recovery) -> list[str]:
    """What a recovery or a repair set aside, in sentences."""
    place = f"quarantine/{recovery.get('file')}"
    if "bad_lines" not in recovery:
        size = counted(recovery.get("bytes", 0), "byte")
        return [f"Moved {size} of a write that was never acknowledged to {place}."]
    bad = [str(number) for number in recovery["bad_lines"]]
    gaps = [span_label(gap) for gap in recovery.get("missing", ())]
    sentences = []
    if bad:
        sentences.append(f"Damaged lines of the original: {few(bad)}.")
    if gaps:
        sentences.append(f"Events lost, by their old numbers: {few(gaps)}.")
    return [*sentences, f"The original is kept as {place}."]


def erased_parts(event: TextErased) -> str:
    """Such as "lines 3, 7 (s2)"."""
    lines = [str(number) for number in event.changed_lines]
    steps = f" ({short(few(event.erased_steps))})" if event.erased_steps else ""
    return f"{'line' if len(lines) == 1 else 'lines'} {few(lines)}{steps}"


def torn_tail(size: int) -> str:
    return (
        f"The log ends in {counted(size, 'byte')} of a write that was never acknowledged. "
        "Nothing is lost: the next write sets them aside."
    )


def heading(screen: Screen, session: Session, *facts: str) -> None:
    screen.line(
        ("session ", "quiet"),
        (session.id, "name"),
        "  ",
        (short(session.title, 500), "strong"),
        hang="  ",
    )
    if session.origin:
        facts = (*facts, session.origin)
    if facts:
        screen.line((" · ".join(facts), "quiet"))
