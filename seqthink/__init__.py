"""A thinking journal for coding agents. docs/python-api.md describes the public names."""

from seqthink._version import __version__
from seqthink.domain.errors import JournalError
from seqthink.domain.steps import Step
from seqthink.journal import Journal

__all__ = ["Journal", "JournalError", "Step", "__version__"]
