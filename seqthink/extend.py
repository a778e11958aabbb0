"""The names for writing a toolset of your own. docs/python-api.md shows how."""

from seqthink.tools.arguments import Arguments, NoteText
from seqthink.tools.context import Context
from seqthink.tools.toolbox import Result, Tool

__all__ = ["Arguments", "Context", "NoteText", "Result", "Tool"]
