"""The steps that cite some lines, or that a change bears on, as Markdown for a pull request."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from seqthink.domain.card import Card
from seqthink.domain.references import session_of
from seqthink.domain.text import by_person, counted
from seqthink.exporting.markdown_text import code, inline
from seqthink.views.brief_lines import few
from seqthink.views.diff import HOW_TO_SETTLE, UNCHECKED, Diff, Finding

_TEXT_CHARS = 400
_GROUNDS, _PLACES = 3, 5
_COMMENT_CHARS = 60_000  # GitHub takes 65,536


def to_markdown(found: Sequence[Card], titles: Mapping[str, str], what: str) -> str:
    """`what` says in words which lines they cite."""
    by_step: dict[str, list[Card]] = {}
    for card in found:
        by_step.setdefault(card.id, []).append(card)
    if not by_step:
        return f"No recorded step bears on {inline(what)}.\n"
    lines = [f"### {counted(len(by_step), 'recorded step')} on {inline(what)}", ""]
    for cards in by_step.values():
        lines += _entry(cards, titles, _grounds(cards[0]))
    return "\n".join(lines) + "\n"


def diff_to_markdown(diff: Diff, base: str) -> str:
    if not (diff.findings or diff.unchecked):
        return f"No recorded step bears on the lines changed since {inline(base)}.\n"
    sections = {
        name: [_entry(f.places or [f.card], diff.titles, _remarks(f)) for f in findings]
        for name, findings in diff.sections().items()
    }
    if diff.unchecked:
        sections[UNCHECKED] = [
            [f"- {code(path)}: {inline(reason)}."] for path, reason in diff.unchecked.items()
        ]
    verdict = f"**{diff.verdict()}** " if diff.fails else ""
    blocks = [f"### Recorded steps and the change since {code(base)}", verdict + diff.summary()]
    for name, entries in sections.items():
        blocks += [f"#### {name}", _within(_COMMENT_CHARS // len(sections), entries)]
    if any(each.is_unanswered for each in diff.findings):
        blocks.append(HOW_TO_SETTLE)
    return "\n\n".join(blocks) + "\n"


def _within(room: int, entries: list[list[str]]) -> str:
    texts = ["\n".join(lines) for lines in entries]
    shown = sum(used <= room for used in accumulate(map(len, texts)))
    rest = f"- And {len(texts) - shown:,} more, which `seqthink why --diff` lists."
    return "\n".join(texts[:shown] + [rest] * (shown < len(texts)))


def _remarks(finding: Finding) -> list[str]:
    deeds = (
        inline(deed) + (f": {inline(text, _TEXT_CHARS)}" if text else ".")
        for deed, text in finding.deeds()
    )
    problems = [f"**{finding.problem}**"] if finding.fails else []
    return [*_grounds(finding.card), *deeds, *problems]


def _entry(cards: Sequence[Card], titles: Mapping[str, str], remarks: list[str]) -> list[str]:
    card, step = cards[0], cards[0].step
    label = card.kind if card.is_live else f"{card.status} {card.kind}"
    places = [code(each.place.label) for each in cards if each.place]
    where = f" at {few(places, _PLACES)}" if places else ""
    title = inline(titles.get(session_of(step.id), ""), _TEXT_CHARS)
    who = f" {inline(by_person(step.person))}" if step.person else ""
    who += "".join(f" ({inline(remark)})" for remark in (card.origin, card.whereabouts) if remark)
    details = [*remarks, f"{code(step.id)}{who}, from {step.at[:10]}: {title}"]
    return [f"- **{label.capitalize()}**{where}: {_text(card)}", *(f"  - {d}" for d in details)]


def _grounds(card: Card) -> list[str]:
    lines = [f"{card.status.capitalize()} by: {_text(card.closer)}"] if card.closer else []
    if card.recheck:
        lines.append(f"**Needs a recheck**: {inline(card.recheck[0])}")
    for ground in card.grounds[:_GROUNDS] if card.is_live else ():
        lines.append(f"Because{'' if ground.is_live else f' ({ground.status})'}: {_text(ground)}")
    return lines


def _text(card: Card) -> str:
    return inline(card.step.text, _TEXT_CHARS)
