"""How a source is shown to a reader on another machine: its label, and a link that cannot rot."""

import re
from typing import NamedTuple
from urllib.parse import quote

from seqthink.domain.events import ProjectMark
from seqthink.domain.steps import Fingerprint, Source
from seqthink.views.resume import source_label

_REMOTE = re.compile(
    r"(https?|ssh|git)://(?:[^/]*@)?([a-z0-9.-]+)(:\d+)?/((?:[\w~.-]+/)+[\w.-]+?)(?:\.git)?/?",
    re.ASCII | re.IGNORECASE,
)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
# By a word in the host's name: the route to a file, to its first line, and to its last.
_FORGES = {
    "github": ("blob", "#L{}", "-L{}"),
    "gitlab": ("-/blob", "#L{}", "-{}"),
    "bitbucket": ("src", "#lines-{}", ":{}"),
    "codeberg": ("src/commit", "#L{}", "-L{}"),
    "forgejo": ("src/commit", "#L{}", "-L{}"),
    "gitea": ("src/commit", "#L{}", "-L{}"),
}


class Citation(NamedTuple):
    label: str
    url: str | None
    commit: str | None  # shortened
    excerpt: str | None


def cite(source: Source, project: ProjectMark | None) -> Citation:
    mark = source.get("fingerprint")
    if mark is None:
        return Citation(source_label(source), None, None, source.get("excerpt"))
    lines = [int(line) for line in dict.fromkeys(mark.get("lines", ()))]
    # The fingerprint's path is relative, wherever the work tree was.
    locator = "-".join(map(str, lines)) or source.get("locator", "")
    label = source_label({"uri": mark["path"], "locator": locator})
    commit = mark.get("commit", "")
    if not _COMMIT.fullmatch(commit):
        return Citation(label, None, None, source.get("excerpt"))
    # A remote may have been added only after the file was cited.
    url = _permalink(mark.get("remote") or (project or mark).get("remote", ""), mark, lines)
    return Citation(label, url, commit[:7], source.get("excerpt"))


def _permalink(remote: str, mark: Fingerprint, lines: list[int]) -> str | None:
    found = _REMOTE.fullmatch(remote)
    if found is None or ".." in mark["path"].split("/"):
        return None
    scheme, host, port, repository = found.groups("")
    forge = next((name for name in _FORGES if name in host.lower()), None)
    if forge is None:
        return None
    route, *anchors = _FORGES[forge]
    site = f"{scheme}://{host}{port}" if scheme.startswith("http") else f"https://{host}"
    anchor = "".join(form.format(line) for form, line in zip(anchors, lines, strict=False))
    if anchor and mark["path"].endswith((".md", ".rst")):
        anchor = f"?plain=1{anchor}"  # a rendered page has no line numbers
    return f"{site}/{repository}/{route}/{mark['commit']}/{quote(mark['path'])}{anchor}"
