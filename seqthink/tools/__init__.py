"""The tools, and what runs them. Each toolset is a module here with a `tools(settings)` function.

A tool only translates: its arguments into steps, and views into its result.
"""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from seqthink.domain.errors import JournalError, quoted

if TYPE_CHECKING:
    from seqthink.tools.context import Settings
    from seqthink.tools.toolbox import Tool

# `extended` comes after `sequential`, so that with both its fuller schema is the one offered.
TOOLSETS = ("notes", "staged", "sequential", "extended", "thinkseq")


def toolset_names(listed: str) -> list[str]:
    """The names in a comma-separated list. One of the form `module:name` is a custom toolset."""
    given = [name for name in map(str.strip, listed.split(",")) if name]
    custom = [name for name in given if ":" in name]
    names = {name.lower() for name in given if name not in custom}
    unknown = sorted(names - {*TOOLSETS, "all"})
    if unknown or not given:
        raise JournalError(
            "INVALID_INPUT",
            f"{quoted(unknown[0] if unknown else listed)} is not a toolset. "
            f"Use all, or some of: {', '.join(TOOLSETS)}.",
        )
    return [name for name in TOOLSETS if name in names or "all" in names] + custom


def tools_of(names: Sequence[str], settings: "Settings") -> list["Tool"]:
    from seqthink.tools.common import RESUME

    by_name = {tool.name: tool for name in names for tool in _toolset(name, settings)}
    return [*by_name.values(), RESUME]


def _toolset(name: str, settings: "Settings") -> list["Tool"]:
    if name in TOOLSETS:
        return list(import_module(f"seqthink.tools.{name}").tools(settings))
    try:
        return list(resolve_name(name))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise JournalError(
            "INVALID_INPUT",
            f"the toolset {quoted(name)} cannot be loaded ({error}). "
            "Give module:name, a list of tools in a module that Python can import.",
        ) from error
