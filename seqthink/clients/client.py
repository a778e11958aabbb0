"""What seqthink needs to know about a coding client."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from seqthink.domain.callers import Identity
from seqthink.journal import Journal

SERVER_NAME = "seqthink"

Json = Mapping[str, Any]


class UnmergeableError(Exception):
    """A settings file cannot take seqthink's entries. The text says why."""


class Client(NamedTuple):
    # For `seqthink setup`.
    file: str = ""  # in the project, or starting with ~. Empty if `setup` cannot do it.
    key: str = "mcpServers"
    more_keys: Json = MappingProxyType({})  # that the server's entry needs
    project: str | None = None  # for `--project`, if the client may start servers somewhere else
    knows_no_project: bool = False
    other_name: str | None = None
    was_pinned: bool = False  # seqthink 1.0 gave its entry the path of one work tree
    inherits_environment: bool = False  # its servers see the variables of the person's shell
    admit: Callable[[dict[str, Any]], str | None] | None = None  # onto a list of allowed servers
    # Why it would not start the server, given a way to read each of its files.
    obstacles: Callable[[Callable[[str], Json]], Iterator[str]] | None = None

    # For the server, to tell who is calling.
    identify: Callable[[Journal, Json], Identity | None] | None = None  # from a call's `_meta`
    conversation_variable: str | None = None  # set in the server's environment

    # For `seqthink hook`: the reply to an event, if there is anything to say.
    answer_hook: Callable[[Journal, Json], Json | None] | None = None


def id_in(fields: Json, key: str) -> str | None:
    """An id that a client sent, as text that a log can hold."""
    value = fields.get(key)
    text = str(value).strip()[:200] if type(value) in (str, int, float) else ""
    return text.encode(errors="replace").decode() or None


def list_at(fields: object, *keys: str) -> list[Any]:
    """The list under these keys, or an empty one if anything else is there."""
    for key in keys:
        fields = fields.get(key) if isinstance(fields, Mapping) else None
    return fields if isinstance(fields, list) else []


def caller_id(conversation: str, sub_agent: str | None) -> str:
    """A client's hook and its calls must arrive at the same id."""
    return conversation if sub_agent in (None, conversation) else f"{conversation}/{sub_agent}"
