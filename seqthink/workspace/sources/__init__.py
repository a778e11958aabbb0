"""Watching the files that steps cite, and following cited lines through edits and renames."""

from seqthink.workspace.sources.citations import parse_source
from seqthink.workspace.sources.locator import Locator, Place
from seqthink.workspace.sources.touching import Touched
from seqthink.workspace.sources.watching import Citing, find_drift, fingerprint

__all__ = ["Citing", "Locator", "Place", "Touched", "find_drift", "fingerprint", "parse_source"]
