"""Watching the files that steps cite, and following cited lines through edits and renames."""

from seqthink.workspace.sources.citations import parse_source
from seqthink.workspace.sources.locator import Locator
from seqthink.workspace.sources.spots import Spot, spot_named
from seqthink.workspace.sources.touching import Touched
from seqthink.workspace.sources.vanished import has_vanished, successors
from seqthink.workspace.sources.watching import Citing, find_drift, fingerprint, renewals

__all__ = [
    "Citing",
    "Locator",
    "Spot",
    "Touched",
    "find_drift",
    "fingerprint",
    "has_vanished",
    "parse_source",
    "renewals",
    "spot_named",
    "successors",
]
