"""Watching the files that steps cite, and following cited lines through edits and moves."""

from seqthink.repo.sources.citations import parse_source
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.resolving import Spot, spot_named
from seqthink.repo.sources.sketch import lookup_keys
from seqthink.repo.sources.watching import Citing, find_drift, fingerprint, renewals

__all__ = [
    "Citing",
    "Locator",
    "Spot",
    "find_drift",
    "fingerprint",
    "lookup_keys",
    "parse_source",
    "renewals",
    "spot_named",
]
