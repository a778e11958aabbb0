"""Picking the part of a step's text that is worth showing."""

import re

from seqthink.views.text import one_line
from seqthink.views.words import STOPWORDS, words

_SENTENCE_END = re.compile(r"[.!?](?!\S)")
_LEAD = 40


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
