"""What reflogs have said about each session's work. Git forgets that, so it is no mere cache.

Any reader may add to it, and takes no lock. If two do at once, the next one learns the rest again.
"""

import json
from contextlib import suppress
from typing import Any

from seqthink.storage.files import read_file, write_atomically
from seqthink.storage.store import TRACES, Store


def read_traces(store: Store, session_id: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(read_file(store.disk, store.traces_path(session_id))))
    return {}


def keep_trace(store: Store, session_id: str, name: str, trace: dict[str, Any]) -> None:
    """A store that cannot be written keeps nothing."""
    with suppress(OSError):
        store.disk.make_folder(store.path(TRACES))
        content = json.dumps(
            read_traces(store, session_id) | {name: trace}, ensure_ascii=False
        ).encode()
        write_atomically(store.disk, store.traces_path(session_id), [content])
