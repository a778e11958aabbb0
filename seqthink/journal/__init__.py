"""The only write path, and the public Python API on top of it."""

from seqthink.journal.api import Journal

__all__ = ["Journal"]
