"""Keeping what `--auto-share` wrote with its work, while git does not know the file yet.

Git leaves such a file in place at a checkout, and the next `git add -A` would commit it to the
wrong branch. So it waits in the store's cache while its work is not here.
"""

import os
from contextlib import suppress
from hashlib import sha256

from seqthink.domain.errors import JournalError
from seqthink.domain.references import session_in_name
from seqthink.domain.statuses import holds
from seqthink.read.view import View
from seqthink.repo.shared_folder import SharedFolder
from seqthink.storage.store import SET_ASIDE


def follow_the_work(view: View) -> None:
    """For the start of a conversation."""
    store = view.reader.store
    if not (view.project and store.on_file_system):
        return
    folder, tree = SharedFolder(view.project.root), sha256(os.fsencode(view.project.root))
    prefix = f"{SET_ASIDE}{tree.hexdigest()[:12]}-"

    def is_here(session_id: str) -> bool:
        summary = view.sessions.named(session_id)
        found = holding.of_session(session_id, summary.step_count) if summary and holding else {}
        return summary is not None and all(map(holds, found.values()))

    with suppress(OSError, JournalError):
        own = view.sessions.auto_shared()
        if not own or not (holding := view.holding):
            return
        import shutil

        for name in store.disk.names(store.path("cache")):
            if name.startswith(prefix) and is_here(session_in_name(name[len(prefix) :]) or ""):
                folder.prepare()
                shutil.move(
                    store.path("cache", name), os.path.join(folder.path, name[len(prefix) :])
                )
        for session_id, names in folder.listing().names.items():
            new = set(names) - holding.committed_files if session_id in own else ()
            for name in folder.untracked(new) if new and not is_here(session_id) else ():
                shutil.move(os.path.join(folder.path, name), store.path("cache", prefix + name))
