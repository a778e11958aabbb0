"""Copies of logs that a sync service or a file manager has left beside them.

    Syncthing   k7f3q9xw2m.sync-conflict-20260131-093000-ABCDEFG.jsonl
    Dropbox     k7f3q9xw2m (Ana's conflicted copy 2026-01-31).jsonl
    iCloud      k7f3q9xw2m 2.jsonl
    OneDrive    k7f3q9xw2m-LAPTOP.jsonl

No such file is read as a log. It may hold steps that the log lacks, so none is removed either.
"""

import re
from contextlib import closing, suppress
from typing import NamedTuple

from seqthink.domain.references import is_session_id
from seqthink.storage.store import CALLS, SESSIONS, Store

_HEADER = re.compile(rb'"session":\{"id":"([a-z0-9_-]+)"')
_HEADER_BYTES = 4096
_LEADING_ID = re.compile(r"[a-z0-9_-]*")


class Copy(NamedTuple):
    file: str  # within the store, such as "sessions/k7f3q9xw2m 2.jsonl"
    session_id: str | None  # None for a copy of the call log


def copies_in(store: Store) -> list[Copy]:
    copies = []
    for folder in (SESSIONS, CALLS):
        for name in sorted(store.disk.names(store.path(folder))):
            # Hidden files are other programs' own, and a .tmp file is an interrupted write.
            if ".jsonl" not in name or name.startswith(".") or name.endswith(".tmp"):
                continue
            stem = name.removesuffix(".jsonl")
            if not is_session_id(stem):
                copies.append(Copy(f"{folder}/{name}", _owner(store, folder, name)))
            elif folder == SESSIONS and "-" in stem:  # an id and "-laptop" make a valid id too
                owner = _owner(store, folder, name)
                if stem.startswith(f"{owner}-"):
                    copies.append(Copy(f"{folder}/{name}", owner))
    return copies


def _owner(store: Store, folder: str, name: str) -> str | None:
    """The session that the first line names or, failing that, the start of the file's name."""
    if folder == CALLS:
        return None
    with suppress(OSError), closing(store.disk.open(store.path(folder, name))) as file:
        if header := _HEADER.search(file.read(0, _HEADER_BYTES)):
            return header[1].decode()
    return _LEADING_ID.findall(name)[0].rstrip("-") or name
