"""Which of the repositories that a store's logs name are this project.

No one fact tells. A path changes and is reused, a remote is renamed or absent, and a first commit
is shared by everything begun from one template and unknown to a shallow clone.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from seqthink.domain.typed import NotRequired, TypedDict

# Patterns stay strings until their first use, because compiling them slows every hook.
_URL = r"(?s)([A-Za-z][A-Za-z0-9+.-]*)://(?:.*@)?([^/?#]+)([^?#]*).*"
_SCP_LIKE = r"(?:[^/]*@)?([\w.-]{2,}):(?!//)(.+)"
# Covers ssh.github.com and altssh.gitlab.com, and ssh aliases such as github.com-work.
_PUBLIC_HOST = r"(?:[\w-]+\.)*(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)(?:[-_][\w-]+)?"
_SELF_HOSTED = ("github", "gitlab", "forgejo", "gitea", "codeberg")


class ProjectMark(TypedDict):
    """Where a write came from. Stored whenever it differs from the write before."""

    path: str
    branch: NotRequired[str]
    detached: NotRequired[str]  # in place of `branch`: the work tree, if that is on none
    remote: NotRequired[str]
    local_remote: NotRequired[str]  # in place of `remote`, if that is a folder
    first_commit: NotRequired[str]
    created: NotRequired[str]  # when the clone was made, in nanoseconds since 1970
    inode: NotRequired[str]  # of the file whose time gave `created`


class Remote(NamedTuple):
    scheme: str
    host: str
    port: str  # with its colon, or empty
    path: str  # with its first slash

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}{self.path}"

    @property
    def repository(self) -> str:
        return self.path.strip("/").removesuffix(".git")

    @property
    def public_host(self) -> str | None:
        found = re.fullmatch(_PUBLIC_HOST, self.host.lower())
        return found[1] if found else None

    @property
    def forge(self) -> str | None:
        """The software that serves the repository's pages, if the host's name tells."""
        if self.public_host:
            return self.public_host.partition(".")[0]
        host = self.host.lower()
        # An ssh host that does not end like a domain is an alias, which a browser does not know.
        if not self.scheme.startswith("http") and not re.search(r"\.[a-z]+$", host):
            return None
        return next((name for name in _SELF_HOSTED if name in host), None)

    @property
    def address(self) -> str:
        """The same text for every way to reach one repository, over ssh or https."""
        host = self.public_host or re.sub(r"^(ssh|altssh|www)\.", "", self.host.lower())
        # Azure DevOps and Bitbucket Data Center spell the path differently for each protocol.
        path = re.sub(r"^(v3|scm)/(?=.*/)|(?<=/)_git/", "", self.repository.lower())
        return f"{host}/{path}"


def parse_remote(url: str) -> Remote | None:
    """The URL without its credentials and query. None for a folder on this machine."""
    if found := re.fullmatch(_URL, url):
        scheme, place, path = found.groups()
        host = re.sub(r":\d*$", "", place)
        scheme = "ssh" if "ssh" in scheme.lower().split("+") else scheme.lower()
        return None if scheme == "file" else Remote(scheme, host, place[len(host) :], path)
    # A remote helper's URL, such as hg::https://…, could hide credentials anywhere.
    if "::" not in url and (found := re.fullmatch(_SCP_LIKE, url)):
        return Remote("ssh", found[1], "", "/" + found[2].lstrip("/"))
    return None


class Identity(NamedTuple):
    """What a mark says about its repository. What it does not say is empty."""

    path: str
    origin: str = ""  # the remote's address, the same over ssh and https
    first_commit: str = ""
    # These two tell one clone from all others, and survive a move within a file system.
    created: str = ""
    inode: str = ""


def identity_of(mark: ProjectMark) -> Identity:
    remote = parse_remote(mark.get("remote", ""))
    return Identity(
        mark["path"],
        remote.address if remote else mark.get("local_remote", ""),
        mark.get("first_commit", ""),
        mark.get("created", ""),
        mark.get("inode", ""),
    )


def line_of_work(mark: ProjectMark) -> str | None:
    """Its git branch, or else its detached work tree. No branch is named like an absolute path."""
    return mark.get("branch") or mark.get("detached")


def same_project(here: Sequence[Identity], known: Sequence[Identity]) -> set[Identity]:
    """Those of `known` that are this project. `known` is in order of last use, the oldest first.

    `here` is this clone as it is now, and then any clones on this machine that it was made from.
    """
    clones = _clones(known)
    ours = set(here)
    for clone in clones:
        if any(_same_clone(mine, theirs) for mine in here for theirs in clone):
            ours.update(clone)
    _add_other_clones(ours, clones)
    # Another clone may have a new remote by now. What it wrote under ours stays ours.
    ours.update(each for each in known if each.origin and each.origin == here[0].origin)
    ours.update(_known_by_path(here, ours, known))
    return ours.intersection(known)


def by_last_use(uses: Mapping[Identity, str]) -> list[Identity]:
    return sorted(uses, key=lambda each: (uses[each], each))


def _clones(known: Iterable[Identity]) -> list[list[Identity]]:
    """The identities that each clone has had, the oldest first."""
    clones: dict[tuple[str, ...], list[Identity]] = {}
    for each in known:
        clones.setdefault((each.created, each.inode) if each.created else each, []).append(each)
    return list(clones.values())


def _same_clone(mine: Identity, theirs: Identity) -> bool:
    if not mine.created or mine.created != theirs.created:
        return False
    # Some network and container mounts number their files anew each time.
    first_commits = {mine.first_commit, theirs.first_commit} - {""}
    return mine.inode == theirs.inode or (mine.path == theirs.path and len(first_commits) < 2)


def _add_other_clones(ours: set[Identity], clones: list[list[Identity]]) -> None:
    """Add each clone whose latest remote we have had, or that has none and shares our history.

    Only its latest remote counts, or two applications would be joined by their template's.
    """
    while True:
        origins = {each.origin for each in ours} - {""}
        first_commits = {each.first_commit for each in ours} - {""}
        related = [c for c in clones if any(each.first_commit in first_commits for each in c)]
        if not origins:
            # With no remote of our own, we go by our relatives' if they agree on one.
            theirs = set(map(_latest_origin, related)) - {""}
            origins = theirs if len(theirs) == 1 else set()
        before = len(ours)
        ours.update(*(clone for clone in clones if _latest_origin(clone) in origins))
        ours.update(*(clone for clone in related if not _latest_origin(clone)))
        if len(ours) == before:
            return


def _latest_origin(clone: list[Identity]) -> str:
    return next((each.origin for each in reversed(clone) if each.origin), "")


def _known_by_path(
    here: Sequence[Identity], ours: set[Identity], known: Sequence[Identity]
) -> Iterable[Identity]:
    """Marks that name no clone, such as a plain folder's and those of older logs.

    One is ours if we were at its path afterwards, and nothing that it says speaks against it.
    """
    first_commits = {each.first_commit for each in ours}
    names = {_name(each.origin) for each in ours}
    later_paths = {each.path for each in here}
    for each in reversed(known):
        if each in ours:
            later_paths.add(each.path)
        elif each.created or each.path not in later_paths:
            continue
        elif each.first_commit:
            if each.first_commit in first_commits:
                yield each
        elif not each.origin or _name(each.origin) in names:
            yield each


def _name(origin: str) -> str:
    """A repository keeps its name when it gets another owner or host."""
    return origin.rpartition("/")[2]
