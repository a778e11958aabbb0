"""What the word index holds for a text, and the FTS5 expressions that a query becomes.

A word is held as its stem, and also whole where that differs. With stems alone, `deploy` would
not find the start of "deployment", because its stem is `deploi`.
"""

import posixpath
import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, filterfalse
from operator import itemgetter

from seqthink.domain.errors import JournalError
from seqthink.views.words import STOPWORDS, is_unspaced, searchable_words, words
from seqthink.workspace.sources import parse_source

_QUERY_WORDS = 24
_SHORTEST_START = 3
_REMEMBERED_PIECES = 100_000
_SPACE_FOR_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
# No word starts with these signs, so no search for words finds a path's term.
_WHOLE_PATH, _END_OF_PATH = "§", "¶"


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
        terms, waiting, new = [""] * len(texts), [], set[str]()
        for number, text in enumerate(texts):
            try:
                terms[number] = self._joined(pieces := _pieces(text))
            except KeyError:  # new pieces are learned together, because each question costs time
                waiting.append(number)
                # Keeping only the new ones packs them in memory, where they are found faster.
                new.update(filterfalse(self._known.__contains__, pieces))
        self._learn(new)
        for number in waiting:
            terms[number] = self._joined(_pieces(texts[number]))
        return terms

    def _joined(self, pieces: list[str]) -> str:
        """The stems come first and in order, so that a phrase can be found."""
        # For many keys, `itemgetter` is the quickest way. For a single one it gives no tuple.
        known = self._known
        terms = itemgetter(*pieces)(known) if len(pieces) > 1 else map(known.__getitem__, pieces)
        parts = " ".join(terms).split("\n")
        return " ".join(parts[::2] + parts[1::2])

    def _learn(self, pieces: set[str]) -> None:
        found = {piece: searchable_words(piece) for piece in pieces}
        stem = self._stemmer.stems(chain.from_iterable(found.values()))
        for piece, every in found.items():
            count = len(words(piece)) if len(every) > 1 else 1
            stems = [stem[word] for word in every]
            others = " ".join(stems[count:] + [word for word in every if word != stem[word]])
            terms = " ".join(stems[:count]) + (others and f"\n{others}\n")
            self._known[piece] = piece if terms == piece else terms  # one string is read faster


def _pieces(text: str) -> list[str]:
    return text.encode().translate(_SPACE_FOR_PUNCTUATION).decode().split()


@lru_cache(maxsize=1024)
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
