"""The migration that a server runs as it starts. With nothing to do, it costs a few stats."""

import os
from hashlib import sha256

import orjson

from seqthink.admin.folder import StoreFolder
from seqthink.api import Journal
from seqthink.migrations.generations import DEFAULT_FOLDER, file_states, generations_in


def migrate_on_start(journal: Journal) -> list[str]:
    """Migrate any store of mcp-sequential-thinking, and return a report. It never raises."""
    if not journal.store.on_file_system:
        return []
    old_default = (
        [os.path.expanduser(DEFAULT_FOLDER)] if StoreFolder(journal.store).is_default() else []
    )
    lines = []
    for folder in (journal.store.root, *old_default):
        try:
            lines += _migrate_folder(journal, folder)
        except Exception as error:  # whatever an old file holds, the server must start
            lines.append(f"The store in {folder} was not migrated: {error}")
    return lines


def _migrate_folder(journal: Journal, folder: str) -> list[str]:
    files = generations_in(folder)
    if not files:
        return []
    # The stamp only saves time: without it, the logs say what has been migrated or deleted.
    states = file_states([*files, f"{files[0]}-wal"])
    digest = sha256(os.fsencode(folder) + orjson.dumps(states)).hexdigest()[:16]
    stamp = f"migrated-{digest}"
    if StoreFolder(journal.store).has_stamp(stamp):
        return []

    from seqthink.importing.migrating import migrate

    report = migrate(journal, folder, keep_deleted=True)
    if not report.errors:
        StoreFolder(journal.store).add_stamp(stamp)
    summary = [report.summary()] if report.having("migrated") else []
    return summary + report.warnings + report.errors
