"""The catalog's tables.

A `key` names one version of a session: its log in the store, or one set of shared files by their
content. Every row belongs to one key. Which keys count is each reader's own choice, in `scope`.
"""

from collections.abc import Callable
from sqlite3 import Connection
from typing import Protocol, TypeVar

T = TypeVar("T")

NAME = "catalog-10"
SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (
    key INTEGER PRIMARY KEY, id TEXT, stamp TEXT, checksum INTEGER, indexed_at INTEGER,
    status TEXT, version INTEGER, created_at TEXT, written_at TEXT, ordered_at TEXT,
    step_count INTEGER, project TEXT, branch TEXT, line TEXT, damaged INTEGER, shared_by TEXT,
    opened_by TEXT, stands_at INTEGER, completed INTEGER, incomplete INTEGER,
    names_open_work INTEGER, last_step INTEGER, shared_through INTEGER, is_auto_shared INTEGER,
    lineage TEXT, copied INTEGER, last_copied TEXT, latest_at TEXT, problems BLOB,
    title TEXT, redacted_title TEXT, folded_title TEXT, title_words BLOB,
    searched_title TEXT, outcome TEXT
);
CREATE INDEX IF NOT EXISTS sessions_by_id ON sessions (id, stamp);
CREATE INDEX IF NOT EXISTS sessions_by_time ON sessions (ordered_at, id);
CREATE INDEX IF NOT EXISTS sessions_with_problems ON sessions (key) WHERE problems IS NOT NULL;
CREATE TABLE IF NOT EXISTS members (
    key INTEGER, project TEXT, used_at TEXT, PRIMARY KEY (key, project)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS members_by_project ON members (project, used_at);
CREATE TABLE IF NOT EXISTS requests (
    key INTEGER, digest TEXT, caller TEXT, PRIMARY KEY (key, digest)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS requests_by_digest ON requests (digest);
CREATE TABLE IF NOT EXISTS visits (
    key INTEGER, caller TEXT, at TEXT, PRIMARY KEY (key, caller)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS continuations (
    key INTEGER, home TEXT, last_step INTEGER, PRIMARY KEY (key, home)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS continuations_by_home ON continuations (home);

CREATE TABLE IF NOT EXISTS steps (
    key INTEGER, ordinal INTEGER, id TEXT, kind TEXT, at TEXT, pinned INTEGER, branch TEXT,
    words BLOB, record BLOB
);
CREATE UNIQUE INDEX IF NOT EXISTS steps_by_session ON steps (key, ordinal, kind);
CREATE INDEX IF NOT EXISTS steps_by_id ON steps (id, key, kind, at, pinned, branch);
CREATE INDEX IF NOT EXISTS steps_by_branch ON steps (branch) WHERE branch IS NOT NULL;
CREATE INDEX IF NOT EXISTS dead_ends ON steps (kind) WHERE kind = 'dead_end';
CREATE INDEX IF NOT EXISTS pinned_steps ON steps (at) WHERE pinned;
CREATE INDEX IF NOT EXISTS commitments ON steps (at, key, id, words)
    WHERE kind IN ('constraint', 'decision');
CREATE TABLE IF NOT EXISTS links (
    key INTEGER, source TEXT, name TEXT, target TEXT, crosses INTEGER,
    PRIMARY KEY (key, source, name, target)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_target ON links (target, name);
CREATE INDEX IF NOT EXISTS crossing_links ON links (target, name) WHERE crosses;
CREATE INDEX IF NOT EXISTS doubts ON links (target) WHERE name IN ('refutes', 'closes_branch');
CREATE TABLE IF NOT EXISTS citations (
    key INTEGER, step TEXT, path TEXT, first INTEGER, last INTEGER, watched INTEGER, commit_id TEXT,
    PRIMARY KEY (key, step, path, first, last, watched)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS citations_by_path ON citations (path, watched);
-- A few hashes of each citation's lines, which lead from a file to the code that moved into it.
CREATE TABLE IF NOT EXISTS line_hashes (
    hash TEXT, path TEXT, key INTEGER, step TEXT, PRIMARY KEY (hash, path, key, step)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS line_hashes_by_key ON line_hashes (key);
CREATE TABLE IF NOT EXISTS stretches (
    key INTEGER, number INTEGER, record BLOB, PRIMARY KEY (key, number)
) WITHOUT ROWID;

-- Which key a session's files had when a work tree last read them. It saves hashing them again.
CREATE TABLE IF NOT EXISTS seen_files (
    tree BLOB, session_id TEXT, stamp TEXT, key INTEGER, PRIMARY KEY (tree, session_id)
) WITHOUT ROWID
"""
FACT_TABLES = ("members", "requests", "visits", "continuations")
STEP_TABLES = ("steps", "links", "stretches", "citations", "line_hashes")
SEEN_FILES = """SELECT session_id, s.stamp, key FROM seen_files s JOIN sessions USING (key)
    WHERE tree = ?"""

# How a key counts for one reader. Of shadowed files only the problems count: the store has the
# session's log, or none of them can be read. A log that `scope` does not list is elsewhere.
SHADOWED, ELSEWHERE, HERE = range(3)
SCOPE = "CREATE TEMP TABLE IF NOT EXISTS scope (key INTEGER PRIMARY KEY, level INTEGER)"


class Query(Protocol):
    """Runs a function on the catalog, as one reader sees it."""

    def __call__(self, question: Callable[[Connection], T], /) -> T: ...


def in_scope(table: str, level: int = ELSEWHERE) -> str:
    """An SQL test: the reader sees that table's row. With `HERE`, it is also this project's."""
    listed = f"EXISTS (SELECT 1 FROM scope WHERE scope.key = {table}.key AND level >= {level})"
    return listed if level == HERE else f"({is_log(table)} OR {listed})"


def is_log(table: str) -> str:
    """An SQL test. The keys of shared files are negative."""
    return f"{table}.key > 0"
