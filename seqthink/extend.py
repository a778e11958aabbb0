"""The names for writing a toolset of your own. docs/extending.md shows how."""

from seqthink.toolkit.arguments import Arguments, NoteText
from seqthink.toolkit.tool import Context, Result, Tool

__all__ = ["Arguments", "Context", "NoteText", "Result", "Tool"]
