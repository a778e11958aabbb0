"""Finding the dead ends of other sessions that a new step may repeat."""

import sqlite3
import time
from collections.abc import Sequence

from seqthink.domain import across
from seqthink.domain.history import History
from seqthink.domain.references import session_of
from seqthink.journal.index.candidates import Candidates
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.index.graph import StoredGraph
from seqthink.views.similarity import RESEMBLES_ELSEWHERE, stems

# "There are none" is trusted this long, so that a burst of writes does not ask the index each time.
_TRUSTED_SECONDS = 1.0


class DeadEnds:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._none_outside: tuple[str, float] = ("", 0.0)  # a session, and when that was so

    def are_none_outside(self, session_id: str) -> bool:
        known_for, since = self._none_outside
        return known_for == session_id and time.monotonic() - since < _TRUSTED_SECONDS

    def like(self, texts: Sequence[str], but: str) -> History | None:
        """Steps that share enough words with one of the texts, and may be ruled out."""

        def question(db: sqlite3.Connection) -> History | None:
            candidates = Candidates(db, self._catalog.project_ids(db, False, look=False))
            if not candidates.has_doubted(but):
                self._none_outside = (but, time.monotonic())
                return None
            # Two texts with a cosine of c share at least c * c of the words of each.
            found = (
                candidates.sharing(stems(t), RESEMBLES_ELSEWHERE**2, doubted=True) for t in texts
            )
            ids = {each.id for some in found for each in some if session_of(each.id) != but}
            return across.history_of(across.with_context(StoredGraph(db), ids))

        self._none_outside = ("", 0.0)
        return None if self._catalog.has_no_store() else self._catalog.ask(question, but=but)
