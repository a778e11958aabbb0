"""Splitting text of any script into words, and picking the part of it that is worth showing."""

import re
import unicodedata

from seqthink.domain.text import one_line

# Scripts written without spaces: kana, Han, Hangul, Thai, Lao, Myanmar and Khmer.
_UNSPACED = (
    "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
    "\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
)
# `\w` leaves out vowel signs, which would cut Indic words apart.
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_RUNS = f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])+)"
_ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]"
_CAMEL_HUMP = "(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_CAMEL_WORD = "[A-Za-z0-9]*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z])[A-Za-z0-9]*"
_ASCII_WORDS = bytes(
    ord(char.lower()) if char.isascii() and char.isalnum() else 32 for char in map(chr, range(256))
)

_STOPWORD_LIST = """a about after all also an and any are as at be because been before but by can
could did do does for from had has have how i if in into is it its let may me more must my need no
not now of on one only or our s should so some t than that the their them then there these they
this those to too us was we were what when where which while who why will with would you your"""
STOPWORDS = frozenset(_STOPWORD_LIST.split())

_SENTENCE_END = re.compile(r"[.!?](?!\S)")
_LEAD = 40


def words(text: str) -> list[str]:
    """Lower-case words without accents. An unspaced script gives overlapping pairs."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text.casefold()))
    found: list[str] = []
    for unspaced, word in re.findall(_RUNS, unicodedata.normalize("NFC", bare)):
        if word:
            found.append(word)
        else:
            # The last character becomes a word by itself, so that a prefix search finds it.
            found.extend(unspaced[start : start + 2] for start in range(len(unspaced)))
    return found


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(f"[{_UNSPACED}]", word) is not None


def searchable_words(text: str) -> list[str]:
    """`words`, and also the parts of each camelCase identifier."""
    if text[1:].islower():
        return words(text)
    identifiers = re.findall(f"(?<![A-Za-z0-9]){_CAMEL_WORD}", text)
    return words(text) + words(re.sub(_CAMEL_HUMP, " ", " ".join(identifiers)))


def content_words(text: str) -> set[str]:
    return set(words(text)) - STOPWORDS


def first_sentence(text: str, limit: int = 100) -> str:
    """The first sentence if it ends within the limit, else that many characters."""
    end = _SENTENCE_END.search(text[: limit + 1])
    if end and end.end() <= limit:
        return text[: end.end()]
    return text if len(text) <= limit else text[:limit] + "…"


def excerpt_around(text: str, query: str, limit: int = 200) -> str:
    """One line that starts just before the first word of the query found in the text."""
    lowered = text.lower()
    asked = [query.lower(), *(word for word in words(query) if word not in STOPWORDS)]
    found = next((at for word in asked if (at := lowered.find(word)) >= 0), 0)
    if len(text) <= limit or found < limit // 2:
        return one_line(text, limit)
    start = text.find(" ", found - _LEAD, found) + 1 or found - _LEAD
    return "…" + one_line(text[start:], limit - 1)
