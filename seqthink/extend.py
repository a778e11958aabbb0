"""The names for writing a toolset of your own. docs/extending.md shows how."""

from seqthink.toolsets.arguments import Arguments, NoteText
from seqthink.toolsets.tool import Context, Result, Tool

__all__ = ["Arguments", "Context", "NoteText", "Result", "Tool"]
