"""The migration that a server runs as it starts. With nothing to do, it costs a few stats."""

import os
from contextlib import suppress
from hashlib import sha256

import orjson

from seqthink.journal import Journal
from seqthink.migrations.generations import DEFAULT_FOLDER, file_states, generations_in
from seqthink.storage.store import Store, default_root


def migrate_on_start(journal: Journal) -> list[str]:
    """Migrate what the replaced tool left, and return the lines of a report. It never raises."""
    lines = []
    for folder in _folders(journal.store):
        try:
            lines += _migrate_folder(journal, folder)
        except Exception as error:  # whatever an old file holds, the server must start
            lines.append(f"The store in {folder} was not migrated: {error}")
    return lines


def _folders(store: Store) -> list[str]:
    if not store.on_file_system:
        return []
    if store.root != os.path.abspath(default_root()):
        return [store.root]
    return [store.root, os.path.expanduser(DEFAULT_FOLDER)]


def _migrate_folder(journal: Journal, folder: str) -> list[str]:
    files = generations_in(folder)
    if not files:
        return []
    # The stamp only saves time: without it, the logs say what has been migrated or deleted.
    states = file_states([*files, f"{files[0]}-wal"])
    digest = sha256(os.fsencode(folder) + orjson.dumps(states)).hexdigest()[:16]
    stamp = journal.store.path("cache", f"migrated-{digest}")
    if journal.store.disk.stat(stamp):
        return []

    from seqthink.importing.migrating import migrate

    report = migrate(journal, folder, keep_deleted=True)
    if not report.errors:
        with suppress(OSError):
            journal.store.create()
            journal.store.disk.open(stamp, write=True).close()
    summary = [report.summary()] if report.having("migrated") else []
    return summary + report.warnings + report.errors
