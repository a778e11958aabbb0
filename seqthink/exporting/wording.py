"""What the Markdown, HTML and Mermaid exports share: labels, sources, and which steps to show."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from seqthink.domain.card import (
    Card,
    recheck_causes,
)
from seqthink.domain.history import History
from seqthink.domain.projects import ProjectMark, parse_remote
from seqthink.domain.session import Session
from seqthink.domain.steps import Fingerprint, Source, Step
from seqthink.domain.text import span_label
from seqthink.views.resume import source_label
from seqthink.views.structures import revision_chains

ELSEWHERE = "From other sessions"
RETRACTED = "Retracted"
RETRACTED_MEANS = "These were recorded by mistake. Their links do not count."

COMPLETION_LISTS = {
    "assumptions": "Assumptions",
    "rejected_options": "Rejected options",
    "risks": "Risks",
    "open_questions": "Open questions",
    "next_actions": "Next actions",
}

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
# A remote may come from an imported file, and must not be able to break out of a link.
_SAFE_URL = re.compile(
    r"(https?|ssh|git)://[\w.-]+(:\d+)?(/[\w~-][\w~.-]*)(/[\w~.-]+)+/?", re.ASCII
)
# Forges show these files rendered, without line numbers, unless the link asks for the source.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".csv", ".tsv")


def marks_of(card: Card) -> list[str]:
    """What a reader should know of a step wherever it is shown."""
    return ["pinned"] * card.step.pinned + card.provenance


def origin_of(session: Session) -> list[str]:
    """Where the session came from, unless it began in this store."""
    facts = [session.origin] if session.origin else []
    if session.parent:
        parent, last = session.parent
        facts.append(f"continues {parent} from s{last}")
    return facts


def labelled_lists(step: Step) -> dict[str, list[str]]:
    lists = {"Tags": step.tags, "Axioms": step.axioms, "Challenges": step.challenged}
    return {label: list(items) for label, items in lists.items() if items}


class _Forge(NamedTuple):
    route: str
    as_source: str
    first_line: str
    last_line: str


_GITEA = _Forge("src/commit", "?display=source", "#L{}", "-L{}")
_FORGES = {
    "github": _Forge("blob", "?plain=1", "#L{}", "-L{}"),
    "gitlab": _Forge("-/blob", "?plain=1", "#L{}", "-{}"),
    "bitbucket": _Forge("src", "", "#lines-{}", ":{}"),
    "codeberg": _GITEA,
    "forgejo": _GITEA,
    "gitea": _GITEA,
}


class ShownSource(NamedTuple):
    label: str
    url: str | None
    commit: str | None  # shortened
    excerpt: str | None


def cite(source: Source, project: ProjectMark | None) -> ShownSource:
    mark = source.get("fingerprint")
    if mark is None:
        return ShownSource(source_label(source), None, None, source.get("excerpt"))
    lines = [int(line) for line in dict.fromkeys(mark.get("lines", ()))]
    # The fingerprint's path is relative, wherever the work tree was.
    locator = span_label(lines) or source.get("locator", "")
    label = source_label({"uri": mark["path"], "locator": locator})
    commit = mark.get("commit", "")
    if not _COMMIT.fullmatch(commit):
        return ShownSource(label, None, None, source.get("excerpt"))
    # A remote may have been added only after the file was cited.
    url = _permalink(mark.get("remote") or (project or mark).get("remote", ""), mark, lines)
    return ShownSource(label, url, commit[:7], source.get("excerpt"))


def _permalink(url: str, mark: Fingerprint, lines: list[int]) -> str | None:
    remote = parse_remote(url)
    if not (remote and remote.forge and _SAFE_URL.fullmatch(remote.url)):
        return None
    if ".." in mark["path"].split("/"):
        return None
    if remote.public_host or not remote.scheme.startswith("http"):
        site = f"https://{remote.public_host or remote.host}"
    else:
        site = f"{remote.scheme}://{remote.host}{remote.port}"
    forge = _FORGES[remote.forge]
    forms = (forge.first_line, forge.last_line)
    anchor = "".join(form.format(line) for form, line in zip(forms, lines, strict=False))
    if anchor and mark["path"].lower().endswith(_RENDERED):
        anchor = forge.as_source + anchor
    file = f"{mark['commit']}/{quote(mark['path'])}"
    return f"{site}/{remote.repository}/{forge.route}/{file}{anchor}"


def steps_elsewhere(session: Session) -> list[Step]:
    """Those that it links to or cites in its outcome, and those that revise or judge its steps."""
    return linked_with(session.history, (session.completion or {}).get("evidence_step_ids", ()))


def linked_with(history: History, cited: Iterable[str] = ()) -> list[Step]:
    if not history.others:
        return []
    linked = {*history.outward, *cited}
    for step in history.others:
        if any(":" not in target for _, target in step.links()):
            linked.add(step.id)
    linked.update(step["id"] for chain in revision_chains(history) for step in chain["steps"])
    shown = {*linked, *(step.id for step in history.steps)} & history.by_id.keys()
    causes = {cause for id_ in shown for cause in recheck_causes(history, id_)}
    closers = {history.status(id_).by for id_ in shown | causes}
    wanted = linked | causes | closers
    return [step for step in history.others if step.id in wanted]
