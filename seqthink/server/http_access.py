"""Who may reach the HTTP server: its address, the names it answers to, and its token."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Iterable
from typing import NamedTuple

from mcp.server.transport_security import TransportSecuritySettings

from seqthink.domain.errors import JournalError, quoted
from seqthink.journal import Journal

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HOST_NAME = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?", re.ASCII)
_FITS_A_HEADER = re.compile(r"[!-~]+")


class Token(NamedTuple):
    secret: str
    shown_as: str  # where it is kept, or the secret itself if it is kept nowhere


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise JournalError(
            "INVALID_INPUT",
            f"cannot listen on {in_url(host)}:{port} ({cause}). "
            "Choose another --host or --port; --port 0 picks a free one.",
        ) from None
    # asyncio leaves Nagle's algorithm on for a socket made this way, which costs 40 ms a reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def security_settings(host: str, further_names: Iterable[str]) -> TransportSecuritySettings:
    """The Host and Origin values to accept. A name without a port stands for any port."""
    names = [*_LOOPBACK_NAMES, in_url(host)]
    for name in further_names:
        if not _HOST_NAME.fullmatch(name):
            raise JournalError(
                "INVALID_INPUT",
                f"--allowed-host takes a name such as notes.example or notes.example:8443, "
                f"not {quoted(name)}.",
            )
        names.append(name)
    hosts = [pattern for name in names for pattern in (name, f"{name}:*")]
    origins = [f"{scheme}://{pattern}" for scheme in ("http", "https") for pattern in hosts]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def token_for(journal: Journal) -> Token:
    if given := os.environ.get("SEQTHINK_TOKEN"):
        return _checked(Token(given.strip(), "$SEQTHINK_TOKEN"))
    fresh = secrets.token_urlsafe(32)
    if not journal.folder.on_disk:
        return Token(fresh, fresh)
    kept, path = journal.folder.token(fresh)
    return _checked(Token(kept.strip(), f"the file {path}"))


def _checked(token: Token) -> Token:
    if not _FITS_A_HEADER.fullmatch(token.secret):
        raise JournalError(
            "INVALID_INPUT",
            f"{token.shown_as} must hold one word of printable ASCII. "
            "Change it, or remove it to have a token generated.",
        )
    return token
