"""How the catalog names a session and a project, and how it notices a garbled row."""

import json
import sqlite3
from hashlib import sha256
from zlib import crc32

from seqthink.domain.projects import Identity
from seqthink.storage.disk import Stat

NO_PROJECT = Identity("")  # stands for the project of the sessions that have none

_CHECKED = """SELECT id, status, ordered_at, line, step_count, completed,
    (SELECT group_concat(project) FROM members WHERE key = ?1) FROM sessions WHERE key = ?1"""


def log_key(session_id: str) -> int:
    return int(sha256(session_id.encode()).hexdigest()[:15], 16) + 1


def files_key(digest: str) -> int:
    return -int(digest[:15], 16) - 1


def project_name(identity: Identity) -> str:
    return json.dumps(identity, ensure_ascii=False, separators=(",", ":"))


def stamp_of(stat: Stat) -> str:
    """A text that changes whenever that log does."""
    return f"{stat.size} {stat.modified}"


def checksum(db: sqlite3.Connection, key: int) -> int:
    """Of the columns by which a session is chosen for a resume."""
    return crc32(ascii(db.execute(_CHECKED, [key]).fetchone()).encode())


def is_intact(db: sqlite3.Connection, key: int) -> bool:
    stored = db.execute("SELECT checksum FROM sessions WHERE key = ?", [key]).fetchone()
    return stored is None or stored[0] == checksum(db, key)
