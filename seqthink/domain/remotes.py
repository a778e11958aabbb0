"""A git remote's URL: how it is stored, compared, and found on the web."""

import re
from typing import NamedTuple

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(?:.*@)?([^/?#]+)([^?#]*).*", re.IGNORECASE | re.DOTALL)
_SCP_LIKE = re.compile(r"(?:[^/]*@)?([\w.-]{2,}):(?!//)(.+)")
# Covers ssh.github.com and altssh.gitlab.com, and ssh aliases such as github.com-work.
_PUBLIC_HOST = re.compile(
    r"(?:[\w-]+\.)*(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)(?:[-_][\w-]+)?"
)
_SELF_HOSTED = ("github", "gitlab", "forgejo", "gitea", "codeberg")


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
        found = _PUBLIC_HOST.fullmatch(self.host.lower())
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
    if found := _URL.fullmatch(url):
        scheme, place, path = found.groups()
        host = re.sub(r":\d*$", "", place)
        scheme = "ssh" if "ssh" in scheme.lower().split("+") else scheme.lower()
        return None if scheme == "file" else Remote(scheme, host, place[len(host) :], path)
    # A remote helper's URL, such as hg::https://…, could hide credentials anywhere.
    if "::" not in url and (found := _SCP_LIKE.fullmatch(url)):
        return Remote("ssh", found[1], "", "/" + found[2].lstrip("/"))
    return None
