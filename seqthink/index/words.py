"""The word index, on SQLite's FTS5.

Only a search fills it, from the catalog, and that can take long. So it has a file and a lock of its
own, and nothing but a search waits for it.

A word is held as its stem, and also whole where that differs. With stems alone, `deploy` would
not find the start of "deployment", because its stem is `deploi`.
"""

import posixpath
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from hashlib import blake2b
from itertools import chain, repeat, takewhile
from typing import NamedTuple

from seqthink.cancellation import stop_if_cancelled
from seqthink.domain.errors import JournalError
from seqthink.domain.steps import Step
from seqthink.index.database import LISTED, Database, batched_transactions, listed
from seqthink.index.graph import stored_step
from seqthink.index.keys import log_key
from seqthink.index.schema import ELSEWHERE, HERE, Query, in_scope
from seqthink.repo.sources import parse_source
from seqthink.storage.store import Store
from seqthink.views.resume import source_label
from seqthink.views.words import STOPWORDS, is_unspaced, searchable_words, words

TITLE, OUTCOME = "title", "outcome"  # they stand in place of a step's id and kind

# FTS5 keeps no text here, so a row's words cannot be taken out. Without its entry, it is not found.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS progress (
    key INTEGER PRIMARY KEY, stamp TEXT, lineage TEXT, last_step INTEGER, last_at TEXT
);
CREATE TABLE IF NOT EXISTS entries (
    row INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER, session_id TEXT, entry_id TEXT, kind TEXT
);
CREATE INDEX IF NOT EXISTS entries_by_key ON entries (key, kind);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, content='', tokenize='ascii');
-- With the default buffer of 1 MiB, FTS5 spends 40% of its time on merging.
INSERT INTO words (words, rank) VALUES ('hashsize', 16777216)
"""
_STEPS_AT_ONCE = 1000
# Ranking costs time for each match, so a very common word is ranked among its latest matches.
_RANKED_MATCHES = 1000

_QUERY_WORDS = 24
_SHORTEST_START = 3
_REMEMBERED_PIECES = 100_000
_SPACE_FOR_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
# No word starts with these signs, so no search for words finds a path's term.
_WHOLE_PATH, _END_OF_PATH = "§", "¶"


class Match(NamedTuple):
    session_id: str
    step_id: str  # or `TITLE` or `OUTCOME`


class _Entry(NamedTuple):
    id: str
    kind: str
    text: str
    paths: tuple[str, ...] = ()  # of the files that it cites


class WordIndex:
    def __init__(self, store: Store) -> None:
        self._database = Database(store, "words-4", _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def discard(self) -> None:
        self._database.discard()

    def purge(self, session_ids: Collection[str], shared_too: bool) -> None:
        """If it has any of their words, it starts over. Call it after the catalog's `purge`."""

        def removal(db: sqlite3.Connection) -> None:
            query = f"SELECT 1 FROM progress WHERE key IN {LISTED} OR (? AND key < 0)"
            if db.execute(query, (listed(map(log_key, session_ids)), shared_too)).fetchone():
                db.execute("INSERT INTO words (words) VALUES ('delete-all')")
                db.execute("DELETE FROM entries")
                db.execute("DELETE FROM progress")

        self._database.purge(removal)

    def find(
        self,
        catalog: Query,
        query: str,
        kind: str | None,
        all_projects: bool,
        limit: int,
        root: str | None,
    ) -> list[Match]:
        """The best first. `root` is the work tree, in case the query is an absolute path."""
        searched = f"""SELECT key, coalesce(stamp, '') FROM sessions WHERE lineage IS NOT NULL
            AND {in_scope("sessions", ELSEWHERE if all_projects else HERE)} ORDER BY ordered_at"""

        def search(db: sqlite3.Connection) -> list[Match]:
            _catch_up(db, catalog, stamps, Terms(stemmer))
            matches: dict[Match, None] = {}
            for expression in expressions(query, stemmer, root):
                matches |= dict.fromkeys(_ranked(db, expression, kind, stamps)[:limit])
                if len(matches) >= limit:
                    break
            return list(matches)[:limit]

        stamps: dict[int, str] = catalog(lambda db: dict(db.execute(searched)))
        if not stamps:
            return []
        with closing(Stemmer()) as stemmer:
            return self._database.run(search)


def _catch_up(
    db: sqlite3.Connection, catalog: Query, stamps: dict[int, str], terms: "Terms"
) -> None:
    """It ends inside a transaction that sees every session, even if one was purged meanwhile."""
    entered: set[int] = set()
    while True:
        db.execute("BEGIN")
        done = dict(db.execute("SELECT key, stamp FROM progress WHERE stamp IS NOT NULL"))
        pending = [
            k for k in stamps if k not in done or (done[k] != stamps[k] and k not in entered)
        ]
        if not pending:
            return
        db.commit()
        entered.update(pending)
        pending.reverse()
        for _ in batched_transactions(db, takewhile(bool, repeat(pending))):
            stop_if_cancelled()  # the next search goes on from the last commit
            if _enter_some(db, catalog, pending[-1], terms):
                pending.pop()


def _enter_some(db: sqlite3.Connection, catalog: Query, key: int, terms: "Terms") -> bool:
    """Add some of what a session has gained. True once nothing is left."""
    query = "SELECT lineage, last_step, last_at FROM progress WHERE key = ?"
    known, last_step, last_at = db.execute(query, [key]).fetchone() or (None, 0, None)

    def read(source: sqlite3.Connection) -> tuple[tuple[str, ...], bool, list[Step]]:
        columns = "id, coalesce(stamp, ''), lineage, searched_title, outcome"
        row = source.execute(f"SELECT {columns} FROM sessions WHERE key = ?", [key]).fetchone()
        last = source.execute(
            "SELECT at FROM steps WHERE key = ? AND ordinal = ?", (key, last_step)
        )
        goes_on = bool(row) and row[2] == known and (last.fetchone() or [None])[0] == last_at
        steps = source.execute(
            "SELECT record FROM steps WHERE key = ? AND ordinal > ? ORDER BY ordinal LIMIT ?",
            (key, last_step if goes_on else 0, _STEPS_AT_ONCE),
        )
        return row or ("",) * 5, goes_on, [stored_step(record) for (record,) in steps]

    (session_id, stamp, lineage, title, outcome), goes_on, steps = catalog(read)
    entries = list(map(_entry_of, steps))
    if not goes_on:  # its history was cleared, repaired or rewritten
        db.execute("DELETE FROM entries WHERE key = ?", [key])
        entries.insert(0, _Entry(TITLE, TITLE, title or ""))
        last_step, last_at = 0, None
    if is_done := len(steps) < _STEPS_AT_ONCE:
        db.execute("DELETE FROM entries WHERE key = ? AND kind = ?", (key, OUTCOME))
        if outcome:
            entries.append(_Entry(OUTCOME, OUTCOME, outcome))
    for entry, own in zip(entries, terms.of([entry.text for entry in entries]), strict=True):
        row = db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", (key, session_id, *entry[:2])
        )
        searched = " ".join([own, *map(path_terms, entry.paths)])
        db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (row.lastrowid, searched))
    if steps:
        last_step, last_at = steps[-1].ordinal, steps[-1].at
    progress = key, stamp if is_done else None, lineage, last_step, last_at
    db.execute("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)", progress)
    return is_done


def _entry_of(step: Step) -> _Entry:
    text = " ".join([step.text, *step.tags, *map(source_label, step.sources)])
    paths = (s["fingerprint"]["path"] if "fingerprint" in s else s["uri"] for s in step.sources)
    return _Entry(step.id.rpartition(":")[2], step.kind, text, tuple(paths))


def _ranked(
    db: sqlite3.Connection, expression: str, kind: str | None, keys: Collection[int]
) -> list[Match]:
    """By BM25, and then the latest first."""
    found = db.execute(
        f"""SELECT bm25(words), -row, session_id, entry_id
            FROM words CROSS JOIN entries ON row = words.rowid
            WHERE words MATCH ? AND kind = coalesce(?, kind) AND +key IN {LISTED}
            ORDER BY words.rowid DESC LIMIT {_RANKED_MATCHES}""",
        (expression, kind, listed(keys)),
    )
    return [Match(*match[2:]) for match in sorted(found)]


class Stemmer:
    """SQLite's Porter stemmer, which is reached by passing words through a table in memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        try:
            self._db.executescript("""
                CREATE VIRTUAL TABLE words USING fts5 (text, content='', tokenize='porter ascii');
                CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance);
            """)
        except sqlite3.OperationalError as error:
            self._db.close()
            raise JournalError(
                "STORAGE_ERROR",
                f"search needs FTS5, which this Python's SQLite {sqlite3.sqlite_version} lacks "
                f"({error}). Everything else works. To search, use a Python that has it.",
            ) from error

    def close(self) -> None:
        self._db.close()

    def stems(self, given: Iterable[str]) -> dict[str, str]:
        stems = {word: word for word in given}
        english = [word for word in stems if word.isascii()]
        try:
            self._db.execute("INSERT INTO words VALUES (?)", (" ".join(english),))
            for offset, stem in self._db.execute("SELECT offset, term FROM stems"):
                stems[english[offset]] = stem
        finally:
            self._db.rollback()
        return stems


class Terms:
    """Most of a text's pieces have been seen before, so each is split and stemmed only once."""

    def __init__(self, stemmer: Stemmer) -> None:
        self._stemmer = stemmer
        # A piece's stems, and between newlines its whole words and the parts of an identifier.
        self._known: dict[str, str] = {}

    def of(self, texts: Sequence[str]) -> list[str]:
        if len(self._known) > _REMEMBERED_PIECES:
            self._known.clear()
        pieces = list(map(_pieces, texts))
        # New pieces are learned together, because each question to the stemmer costs time.
        self._learn({piece for each in pieces for piece in each if piece not in self._known})
        return list(map(self._joined, pieces))

    def _joined(self, pieces: list[str]) -> str:
        """The stems come first and in order, so that a phrase can be found."""
        parts = " ".join([self._known[piece] for piece in pieces]).split("\n")
        return " ".join(parts[::2] + parts[1::2])

    def _learn(self, pieces: set[str]) -> None:
        found = {piece: searchable_words(piece) for piece in pieces}
        stem = self._stemmer.stems(chain.from_iterable(found.values()))
        for piece, every in found.items():
            count = len(words(piece)) if len(every) > 1 else 1
            stems = [stem[word] for word in every]
            others = " ".join(stems[count:] + [word for word in every if word != stem[word]])
            self._known[piece] = " ".join(stems[:count]) + (others and f"\n{others}\n")


def _pieces(text: str) -> list[str]:
    return text.encode().translate(_SPACE_FOR_PUNCTUATION).decode().split()


def path_terms(path: str) -> str:
    """For a cited file: its path, and each end of it, so that `config.py` finds `src/config.py`."""
    path = _plain_path(path)
    terms = [_path_term(_WHOLE_PATH, path)]
    while path := path.partition("/")[2]:
        terms.append(_path_term(_END_OF_PATH, path))
    return " ".join(terms)


def expressions(query: str, stemmer: Stemmer, root: str | None) -> list[str]:
    """From the best kind of match to the weakest. `root` is the work tree, for an absolute path."""
    path = _plain_path(parse_source(query.strip().strip("`'\""))["uri"])
    path = path.removeprefix(f"{_plain_path(root)}/") if root else path
    asked = words(query)[:_QUERY_WORDS]
    telling = list(dict.fromkeys([word for word in asked if word not in STOPWORDS] or asked))
    parts = [word for word in searchable_words(query)[:_QUERY_WORDS] if word not in STOPWORDS]
    stem = stemmer.stems(asked + parts)

    # A word holds only letters and digits, so in quotes it cannot be read as query syntax.
    def whole(word: str) -> str:
        return f'"{word}"*' if len(word) == 1 and is_unspaced(word) else f'"{stem[word]}"'

    def start(word: str) -> str:
        return f'({whole(word)} OR "{word}"*)' if len(word) >= _SHORTEST_START else whole(word)

    tiers = (
        f'"{_path_term(_WHOLE_PATH, path)}"',
        f'"{_path_term(_END_OF_PATH, path)}"',
        " + ".join(map(whole, asked)),
        " AND ".join(map(whole, telling)),
        " AND ".join(map(start, telling)),
        " OR ".join(map(whole, dict.fromkeys(telling + parts))),
        " OR ".join(map(start, telling)),
    )
    return list(dict.fromkeys(filter(None, tiers)))


def _plain_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _path_term(sign: str, path: str) -> str:
    return sign + blake2b(path.encode(errors="replace"), digest_size=8).hexdigest()
