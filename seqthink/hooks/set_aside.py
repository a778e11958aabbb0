"""Keeping what `--auto-share` wrote with its work, while git does not know the file yet.

Git leaves such a file in place at a checkout, and the next `git add -A` would commit it to the
wrong branch. So it waits in the store while its work is not here.
"""

import json
import os
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from seqthink.domain.errors import JournalError
from seqthink.domain.references import session_in_name
from seqthink.domain.statuses import holds
from seqthink.read.view import View
from seqthink.repo.shared_folder import SharedFolder
from seqthink.storage.store import SET_ASIDE

if TYPE_CHECKING:
    from seqthink.read.holding import Holding


def follow_the_work(view: View) -> None:
    """For the start of a conversation, after a checkout or a commit, and before a share."""
    store = view.reader.store
    with suppress(OSError, JournalError):
        own = view.sessions.auto_shared() if store.on_file_system else ()
        aside = store.disk.names(store.path(SET_ASIDE))
        if not ((own or aside) and view.project and (holding := view.holding)):
            return
        import shutil

        folder = SharedFolder(view.project.root)
        prefix = sha256(os.fsencode(folder.root)).hexdigest()[:12] + "-"  # names the work tree
        for waiting in aside:  # bring back the files whose work is here again
            name, path = waiting.removeprefix(prefix), store.path(SET_ASIDE, waiting)
            if name != waiting and session_in_name(name) and _is_work_here(holding, path):
                folder.prepare()
                shutil.move(path, os.path.join(folder.path, name))

        names = [n for id_, names in folder.listing().names.items() if id_ in own for n in names]
        new = set(names) - holding.committed_files if names else ()
        astray = [n for n in new if not _is_work_here(holding, os.path.join(folder.path, n))]
        for name in folder.untracked(astray):
            store.disk.make_folder(store.path(SET_ASIDE))
            shutil.move(os.path.join(folder.path, name), store.path(SET_ASIDE, prefix + name))


def _is_work_here(holding: "Holding", path: str) -> bool:
    with suppress(ValueError, LookupError, TypeError), open(path, "rb") as file:
        draft = json.load(file)
        steps = [f"{draft['session']}:{step['id']}" for step in draft["steps"]]
        return all(map(holds, holding.of(steps).values()))
    return True  # a person has edited it
