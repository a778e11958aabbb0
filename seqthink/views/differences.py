"""What changed between two texts, word by word, in bounded time."""

import re
from difflib import Match, SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

# A word or punctuation mark, with the space before it. In Thai or Chinese, a single character.
_TOKEN = re.compile(r"\s*(?:[^\W\u0e00-\u0eff\u2e80-\u9fff]+|\S)|\s+")
_COMPARISONS = 2_000_000
_LONG_TEXT_TOKENS = 1000


class Difference(NamedTuple):
    """A stretch that both texts share, and the change that follows it."""

    same: str
    removed: str
    added: str


class _BoundedMatcher(SequenceMatcher[str]):
    """difflib takes cubic time at worst. Text left when the budget is spent counts as replaced."""

    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new, autojunk=len(new) > _LONG_TEXT_TOKENS)
        self._costs = [0, *accumulate(1 + len(self.b2j.get(token, ())) for token in old)]
        self._budget = _COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._costs[-1 if ahi is None else ahi] - self._costs[alo]
        if cost > self._budget:
            return Match(alo, blo, 0)
        self._budget -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def small_edits(old: str, new: str) -> list[Difference]:
    """The differences if the texts share most of their words, and otherwise none.

    What a rewritten text shares with the old one is chance, so both are better read whole.
    """
    found = word_differences(old, new)
    shared = sum(_word_count(difference.same) for difference in found)
    return found if shared > (_word_count(old) + _word_count(new)) / 4 else []


def word_differences(old: str, new: str) -> list[Difference]:
    """Joining each `same` and `removed` gives the old text; `same` and `added`, the new."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    matcher = _BoundedMatcher(before[head : len(before) - tail], after[head : len(after) - tail])
    blocks = [(head + a, head + b, size) for a, b, size in matcher.get_matching_blocks()[:-1]]
    blocks = [(0, 0, head), *blocks, (len(before) - tail, len(after) - tail, tail)]
    return [
        Difference(
            "".join(before[a : a + size]),
            "".join(before[a + size : next_a]),
            "".join(after[b + size : next_b]),
        )
        for (a, b, size), (next_a, next_b, _) in pairwise([*blocks, (len(before), len(after), 0)])
    ]


def _word_count(text: str) -> int:
    return sum(token[-1].isalnum() for token in _TOKEN.findall(text))


def _shared_start(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))
