"""Where a repository was cloned from, after git's includes and `insteadOf` and ssh's aliases."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from seqthink.domain.remotes import Remote, parse_remote
from seqthink.workspace.checkout import Checkout, read
from seqthink.workspace.git import ask_git, run_program

_REMOTE_SECTION = re.compile(r'^\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*(.+)', re.MULTILINE)


class Origin(NamedTuple):
    """The remote `origin`, or else the first remote."""

    url: str = ""  # without credentials
    folder: str = ""  # in place of the URL, for a remote on this machine


def settings_files(checkout: Checkout) -> list[str]:
    """The files that the answer may depend on, whether they exist or not."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [
        os.path.join(checkout.common_dir, "config"),
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
        os.path.join(xdg, "git", "config"),
        _ssh_settings(),
    ]


def ask_origin(checkout: Checkout) -> tuple[Origin, list[str]] | None:
    """The origin and the repository's settings files, or None if git gives no answer."""
    options = ("--local", "--includes", "--show-origin", "--list", "-z")
    listed = ask_git(checkout.root, "config", *options)
    if listed is None:
        return None
    parts = os.fsdecode(listed).split("\0")
    files = {os.path.join(checkout.root, part.removeprefix("file:")) for part in parts[:-1:2]}
    settings = (re.fullmatch(r"remote\.(.+)\.url\n(.+)", part) for part in parts[1::2])
    name, written = _choose([(found[1], found[2]) for found in settings if found])
    if not written:
        return Origin(), sorted(files)
    expanded = os.fsdecode(ask_git(checkout.root, "remote", "get-url", "--", name) or b"").strip()
    return _origin(checkout, expanded or written, written), sorted(files)


def read_origin(checkout: Checkout) -> Origin:
    """For where git is missing or distrusts the folder: the URL as plainly written."""
    _, written = _choose(_REMOTE_SECTION.findall(read(checkout.common_dir, "config", 1 << 22)))
    written = re.sub(r"\s+[#;].*", "", written).strip().strip('"').replace("\\\\", "\\")
    return _origin(checkout, written, written) if written else Origin()


def _choose(remotes: list[tuple[str, str]]) -> tuple[str, str]:
    first = remotes[0] if remotes else ("", "")
    return next((each for each in remotes if each[0] == "origin"), first)


def _origin(checkout: Checkout, expanded: str, written: str) -> Origin:
    remote = parse_remote(expanded)
    if remote:
        remote = _without_alias(remote, checkout.root)
    # `insteadOf` may spell out a short name, but may also divert a forge's URL to a mirror.
    if not (remote and remote.forge) and (plain := parse_remote(written)) and plain.forge:
        remote = plain
    if remote:
        return Origin(url=os.fsencode(remote.url).decode(errors="replace"))
    if expanded.startswith("file://"):
        expanded = re.sub(r"^file://(localhost)?(/(?=\w:))?", "", unquote(expanded))
    elif "::" in expanded or "://" in expanded:
        return Origin()
    return Origin(
        folder=os.path.realpath(os.path.join(checkout.path, os.path.expanduser(expanded)))
    )


def _without_alias(remote: Remote, folder: str) -> Remote:
    if remote.scheme != "ssh" or remote.public_host or not os.path.isfile(_ssh_settings()):
        return remote
    if not re.fullmatch(r"\w[\w.-]*", remote.host):
        return remote
    # -G prints the settings for a host, and connects to nothing.
    options = ["-G", "-F", _ssh_settings(), "-o", "CanonicalizeHostname=no"]
    printed = run_program("ssh", [*options, remote.host], folder) or b""
    found = re.search(r"^hostname ([\w.-]+)\s*$", printed.decode(errors="replace"), re.MULTILINE)
    real = remote._replace(host=found[1]) if found else remote
    # A real name may be mapped to an address, which makes a worse link.
    return real if real.forge or "." not in remote.host else remote


def _ssh_settings() -> str:
    return os.path.join(os.path.expanduser("~"), ".ssh", "config")
