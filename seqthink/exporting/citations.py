"""How a source is shown to a reader on another machine: its label, and a link to its commit."""

import re
from typing import NamedTuple
from urllib.parse import quote

from seqthink.domain.events import ProjectMark
from seqthink.domain.remotes import parse_remote
from seqthink.domain.steps import Fingerprint, Source
from seqthink.views.resume import source_label

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
# A remote may come from an imported file, and must not be able to break out of a link.
_SAFE_URL = re.compile(
    r"(https?|ssh|git)://[\w.-]+(:\d+)?(/[\w~-][\w~.-]*)(/[\w~.-]+)+/?", re.ASCII
)
# Forges show these files rendered, without line numbers, unless the link asks for the source.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".csv", ".tsv")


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
    locator = "-".join(map(str, lines)) or source.get("locator", "")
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
