"""The names for writing a toolset of your own. docs/extending.md shows how."""

from seqthink.toolkit.arguments import Arguments, NoteText
from seqthink.toolkit.context import Context
from seqthink.toolkit.tool import Result, Tool

__all__ = ["Arguments", "Context", "NoteText", "Result", "Tool"]
