"""Watching the files that steps cite, and following cited lines through edits and renames."""

from seqthink.workspace.sources.citations import parse_source
from seqthink.workspace.sources.locator import Locator
from seqthink.workspace.sources.spots import Spot, spot_named
from seqthink.workspace.sources.touching import Touched
from seqthink.workspace.sources.vanished import successors, vanished_among
from seqthink.workspace.sources.watching import Citing, find_drift, fingerprint, renewals

__all__ = [
    "Citing",
    "Locator",
    "Spot",
    "Touched",
    "find_drift",
    "fingerprint",
    "parse_source",
    "renewals",
    "spot_named",
    "successors",
    "vanished_among",
]
