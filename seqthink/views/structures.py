"""The views that are lists of entries, by name. Each takes a history and a range of entries."""

from collections.abc import Callable, Sequence
from typing import Any

from seqthink.domain.history import History
from seqthink.views.branches import branch_map
from seqthink.views.revisions import revision_chains
from seqthink.views.timeline import timeline

STRUCTURES: dict[str, Callable[[History, int, int | None], Sequence[Any]]] = {
    "timeline": timeline,
    "branches": branch_map,
    "revisions": revision_chains,
}
