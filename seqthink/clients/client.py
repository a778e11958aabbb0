"""What seqthink needs to know about a coding client."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from seqthink.domain.callers import Identity
from seqthink.journal import Journal

THIS_PROJECT = "<this project>"

Json = Mapping[str, Any]


class Client(NamedTuple):
    # For `seqthink setup`.
    file: str = ""  # in the project, or starting with ~. Empty if `setup` cannot do it.
    key: str = "mcpServers"
    more_keys: Json = MappingProxyType({})  # that the server's entry needs
    project: str | None = None  # for `--project`, if the client may start servers somewhere else
    knows_no_project: bool = False
    other_name: str | None = None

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


def caller_id(conversation: str, sub_agent: str | None) -> str:
    """A client's hook and its calls must arrive at the same id."""
    return conversation if sub_agent in (None, conversation) else f"{conversation}/{sub_agent}"
