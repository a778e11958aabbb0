"""The migration that a server runs as it starts. With nothing to do, it costs a few stats."""

import os
from hashlib import sha256

import orjson

from seqthink.journal import Journal
from seqthink.migrations.generations import DEFAULT_FOLDER, file_states, generations_in


def migrate_on_start(journal: Journal) -> list[str]:
    """Migrate any store of mcp-sequential-thinking, and return a report. It never raises."""
    if not journal.folder.on_disk:
        return []
    old_default = [os.path.expanduser(DEFAULT_FOLDER)] if journal.folder.is_default() else []
    lines = []
    for folder in (journal.folder.root, *old_default):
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
    if journal.folder.has_stamp(stamp):
        return []

    from seqthink.importing.migrating import migrate

    report = migrate(journal, folder, keep_deleted=True)
    if not report.errors:
        journal.folder.add_stamp(stamp)
    summary = [report.summary()] if report.having("migrated") else []
    return summary + report.warnings + report.errors
