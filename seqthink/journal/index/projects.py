"""The index's tables of projects, and which of them is the project that this process serves."""

import sqlite3
from collections.abc import Sequence
from hashlib import sha256

from seqthink.workspace.project import Project

# The word index has a `members` table too, so that a search never needs the catalog's lock.
MEMBERS = """
CREATE TABLE IF NOT EXISTS members (
    session_id TEXT, project INTEGER, PRIMARY KEY (session_id, project)
) WITHOUT ROWID;
"""
SCHEMA = f"CREATE TABLE IF NOT EXISTS projects (id INTEGER PRIMARY KEY, path TEXT); {MEMBERS}"


def add(db: sqlite3.Connection, paths: Sequence[str]) -> list[int]:
    """The ids of a session's projects. Sessions without any are grouped under the path ""."""
    # An id is a hash, so that it is the same in both index files and after a rebuild.
    rows = [(int(sha256(path.encode()).hexdigest()[:15], 16), path) for path in paths or [""]]
    db.executemany("INSERT OR IGNORE INTO projects VALUES (?, ?)", rows)
    return [project_id for project_id, _ in rows]


def set_members(db: sqlite3.Connection, session_id: str, project_ids: Sequence[int]) -> None:
    db.execute("DELETE FROM members WHERE session_id = ?", (session_id,))
    db.executemany("INSERT INTO members VALUES (?, ?)", ((session_id, p) for p in project_ids))


def ids_of(db: sqlite3.Connection, project: Project | None) -> list[int]:
    rows = db.execute("SELECT id FROM projects WHERE path = ?", (project.key if project else "",))
    return [project_id for (project_id,) in rows]


def membership(column: str, project_ids: Sequence[int] | None) -> str:
    """An SQL test: the session in that column is in one of these projects. None means any."""
    if project_ids is None:
        return "1"
    listed = ", ".join(map(str, project_ids))
    return (
        f"EXISTS (SELECT 1 FROM members m WHERE m.session_id = {column} AND project IN ({listed}))"
    )
