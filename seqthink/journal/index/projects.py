"""The index's tables of projects, and which of them is the project that this process serves."""

import sqlite3
from collections.abc import Mapping, Sequence
from hashlib import sha256

from seqthink.domain.projects import Identity, by_last_use, same_project

# The word index has a `members` table too, so that a search never needs the catalog's lock.
MEMBERS = """
CREATE TABLE IF NOT EXISTS members (
    session_id TEXT, project INTEGER, PRIMARY KEY (session_id, project)
) WITHOUT ROWID;
"""
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS projects (
    id INTEGER PRIMARY KEY, used_at TEXT, {", ".join(f"{name} TEXT" for name in Identity._fields)}
);
{MEMBERS}
CREATE INDEX IF NOT EXISTS members_by_project ON members (project);
"""
_NO_PROJECT = Identity("")  # groups the sessions that have none


def record(db: sqlite3.Connection, session_id: str, uses: Mapping[Identity, str] | None) -> None:
    """Store a session's projects in the catalog. None if it is gone, or too damaged to tell."""
    uses = {} if uses is None else uses or {_NO_PROJECT: ""}
    before = db.execute(
        "SELECT project FROM members WHERE session_id = ?", (session_id,)
    ).fetchall()
    db.executemany(
        f"INSERT INTO projects VALUES (?, ?{', ?' * len(Identity._fields)}) "
        "ON CONFLICT (id) DO UPDATE SET used_at = max(used_at, excluded.used_at)",
        ((_id_of(each), at, *each) for each, at in uses.items()),
    )
    set_members(db, session_id, list(map(_id_of, uses)))
    unused = "NOT EXISTS (SELECT 1 FROM members WHERE project = id)"
    db.executemany(f"DELETE FROM projects WHERE id = ? AND {unused}", before)


def set_members(db: sqlite3.Connection, session_id: str, project_ids: Sequence[int]) -> None:
    db.execute("DELETE FROM members WHERE session_id = ?", (session_id,))
    db.executemany("INSERT INTO members VALUES (?, ?)", ((session_id, p) for p in project_ids))


def last_uses(db: sqlite3.Connection) -> dict[Identity, str]:
    rows = db.execute(f"SELECT used_at, {', '.join(Identity._fields)} FROM projects")
    return {Identity(*fields): used_at for used_at, *fields in rows}


def verify(db: sqlite3.Connection) -> None:
    """Raises the error on which `Database` starts over. An id is its row's checksum."""
    for id_, *fields in db.execute(f"SELECT id, {', '.join(Identity._fields)} FROM projects"):
        if id_ != _id_of(Identity(*map(str, fields))):
            raise sqlite3.DatabaseError("a project's row does not match its id")


def ids_of(db: sqlite3.Connection, ours: Sequence[Identity] | None) -> list[int]:
    if ours is None:
        return [_id_of(_NO_PROJECT)]
    return sorted(map(_id_of, same_project(ours, by_last_use(last_uses(db)))))


def _id_of(identity: Identity) -> int:
    """A hash, so that it is the same in both index files and after a rebuild."""
    return int(sha256("\0".join(identity).encode()).hexdigest()[:15], 16)


def membership(column: str, project_ids: Sequence[int] | None) -> str:
    """An SQL test: the session in that column is in one of these projects. None means any."""
    if project_ids is None:
        return "1"
    listed = ", ".join(map(str, project_ids))
    return (
        f"EXISTS (SELECT 1 FROM members m WHERE m.session_id = {column} AND project IN ({listed}))"
    )
