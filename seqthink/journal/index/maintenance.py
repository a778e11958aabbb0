"""What concerns the whole index at once: removing a session's text, and checking for damage."""

from seqthink.domain.errors import JournalError, as_storage_errors, storage_error
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.index.vectors import purge_vectors
from seqthink.journal.index.words import WordIndex
from seqthink.storage.store import Store


class IndexMaintenance:
    def __init__(self, store: Store, catalog: Catalog, words: WordIndex) -> None:
        self._store, self._catalog, self._words = store, catalog, words

    def purge(self, *session_ids: str, shared_too: bool = False) -> None:
        """Call it once the log is deleted or rewritten. When it returns, no old text is left.

        `shared_too` also drops what came from any work tree's shared files.
        """
        try:
            purge_vectors(self._store, session_ids, shared_too)
            self._words.purge(session_ids, shared_too)
            # This is last, since a change here is what refills the words.
            self._catalog.purge(session_ids, shared_too)
        except (OSError, MemoryError) as error:
            raise JournalError(
                "STORAGE_ERROR",
                "the text has left the log, but stays in the index until this call is repeated: "
                + storage_error(error).message,
            ) from error

    def rely_on_hints(self) -> None:
        """For a hook that runs after every tool: it leaves the sweep of all logs to others."""
        self._catalog.put_off_sweep()

    def check(self) -> bool:
        """Rebuild whatever may be damaged. False if damage was found."""
        if self._catalog.has_no_store():
            return True
        with as_storage_errors():
            self._words.discard()  # checking it would cost as much as building it again
        return self._catalog.check()
