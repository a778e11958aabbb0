"""The `worklog.sqlite3` of mcp-sequential-thinking 0.7 and its snapshots, read from a copy.

Even a read-only connection creates files beside a database that has a write-ahead log.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

from seqthink.domain.errors import JournalError, bad_file, quoted
from seqthink.domain.snapshot import Snapshot
from seqthink.files import parse_json
from seqthink.migrations.generations import file_states
from seqthink.migrations.worklog import read_session

_SCHEMA_VERSION = 1
_PARTS = ("", "-wal", "-journal")
_COPY_TRIES = 5
_MACHINE_FAULTS = ("disk I/O error", "unable to open database file", "database or disk is full")
_STEPS = """
SELECT step.id, step.content, step.kind, step.branch_id, step.position, step.created_at,
    step.parent_id AS parent_step_id, step.supersedes_id AS supersedes_step_id,
    branch.origin_id AS branch_from_step_id, step.sources, step.legacy
FROM steps AS step
LEFT JOIN branches AS branch ON branch.session_id = step.session_id AND branch.id = step.branch_id
WHERE step.session_id = ? ORDER BY step.rowid
"""


def is_database(opening: bytes) -> bool:
    return opening.startswith(b"SQLite format 3\0")


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        version = self._rows("PRAGMA user_version")[0]["user_version"]
        if version > _SCHEMA_VERSION:
            raise JournalError(
                "UNSUPPORTED_SCHEMA",
                f"the database has schema {version}, and only {_SCHEMA_VERSION} is known. "
                "Upgrade seqthink.",
            )
        self._has_tables = bool(version or self._rows("SELECT 1 FROM sqlite_master LIMIT 1"))

    def session_ids(self) -> list[str]:
        query = "SELECT CAST(id AS TEXT) AS id FROM sessions ORDER BY rowid"
        return [row["id"] for row in self._rows(query)] if self._has_tables else []

    def session(self, session_id: str) -> Snapshot:
        query = (
            "SELECT id AS session_id, title, version AS session_version, created_at, completion "
            "FROM sessions WHERE id = ?"
        )
        found = self._rows(query, session_id)
        if not found:
            raise bad_file(f"the database has lost the row of {quoted(session_id)}.")
        fields = found[0] | {"steps": [], "thoughts": []}
        fields["completion"] = _parsed(fields["completion"])
        for row in self._rows(_STEPS, session_id):
            if thought := _parsed(row.pop("legacy")):
                fields["thoughts"].append(thought)
            else:
                fields["steps"].append(row | {"sources": _parsed(row["sources"]) or []})
        return read_session(fields)

    def took_in(self, checksum: str) -> bool:
        """Whether 0.7 migrated the older store that has this SHA-256."""
        return bool(self._rows("SELECT 1 FROM migrations WHERE checksum = ?", checksum))

    def _rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        try:
            return [dict(row) for row in self._connection.execute(query, values)]
        except sqlite3.Error as error:
            if str(error) in _MACHINE_FAULTS:
                raise JournalError(
                    "STORAGE_ERROR", f"the database cannot be read ({error}). Mend that, and retry."
                ) from None
            raise bad_file(
                f"the database is damaged or is not a worklog ({quoted(str(error), 100)}). "
                "Migrate a snapshot of it."
            ) from None


@contextmanager
def copied_database(path: str) -> Iterator[Database]:
    with TemporaryDirectory(prefix="seqthink-") as scratch:
        copy = os.path.join(scratch, "worklog.sqlite3")
        _copy_at_rest(os.path.realpath(path), copy)
        with closing(sqlite3.connect(copy)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield Database(connection)


def _copy_at_rest(path: str, copy: str) -> None:
    """Copy a database and its write-ahead log. If either changes meanwhile, copy both again."""
    parts = [path + suffix for suffix in _PARTS]
    for _ in range(_COPY_TRIES):
        before = file_states(parts)
        for suffix in _PARTS:
            with suppress(FileNotFoundError):
                os.unlink(copy + suffix)
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy + suffix)
        if file_states(parts) == before:
            return
    raise JournalError(
        "STORAGE_BUSY", "the database keeps changing. Stop the server that writes it, and retry."
    )


def _parsed(column: object) -> Any:
    return parse_json(column.encode()) if isinstance(column, str) else column
