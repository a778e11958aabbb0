"""The steps that cite some lines, as Markdown for a pull request. It is redacted."""

from collections.abc import Mapping, Sequence

from seqthink.domain.references import session_of
from seqthink.exporting.markdown_text import code, inline
from seqthink.journal import Citation
from seqthink.views.redaction import without_secrets
from seqthink.views.resume import place_label
from seqthink.views.status import recheck_reasons
from seqthink.views.text import by_person, counted, from_repository

_TEXT_CHARS = 400
_GROUNDS = 3


def to_markdown(found: Sequence[Citation], titles: Mapping[str, str], what: str) -> str:
    """`what` says in words which lines they cite."""
    by_step: dict[str, list[Citation]] = {}
    for citation in found:
        by_step.setdefault(citation.step.id, []).append(citation)
    if not by_step:
        return f"No recorded step bears on {inline(what)}.\n"
    lines = [f"### {counted(len(by_step), 'recorded step')} on {inline(what)}", ""]
    for citations in by_step.values():
        lines += _entry(citations, titles)
    return "\n".join(lines) + "\n"


def _entry(citations: list[Citation], titles: Mapping[str, str]) -> list[str]:
    step, history, _ = citations[0]
    status, by = history.status(step.id)
    kind = step.kind.replace("_", " ")
    label = kind if by is None else f"{status} {kind}"
    places = ", ".join(code(without_secrets(place_label(each.place))) for each in citations)
    lines = [f"- **{label.capitalize()}** at {places}: {_text(step.text)}"]
    if by is not None:
        lines.append(f"  - {status.capitalize()} by: {_text(history.by_id[by].text)}")
    elif history.is_flagged(step.id):
        lines.append(f"  - **Needs a recheck**: {inline(recheck_reasons(history, step.id)[0])}")
    grounds = [history.by_id[id_] for id_ in step.based_on if id_ in history.by_id]
    if by is None:
        for ground in grounds[:_GROUNDS]:
            remark = "" if history.is_live(ground.id) else f" ({history.status(ground.id).status})"
            lines.append(f"  - Because{remark}: {_text(ground.text)}")
    title = _text(titles.get(session_of(step.id), ""))
    who = f" {inline(by_person(step.person))}" if step.person else ""
    if step.shared_by is not None:
        who += f" ({inline(from_repository(step.shared_by))})"
    return [*lines, f"  - {code(step.id)}{who}, from {step.at[:10]}: {title}"]


def _text(text: str) -> str:
    return inline(without_secrets(text), _TEXT_CHARS)
