"""Watching the files that steps cite, and following cited lines through edits and renames."""

from seqthink.repo.sources.citations import parse_source
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.spots import Spot, spot_named
from seqthink.repo.sources.touching import Touched
from seqthink.repo.sources.vanished import successors, vanished_among
from seqthink.repo.sources.watching import Citing, find_drift, fingerprint, renewals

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
