"""Lexical similarity between steps, from an index whose cost per step is bounded."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from zlib import crc32

from seqthink.domain.history import History
from seqthink.domain.statuses import is_ruled_out
from seqthink.domain.steps import Step
from seqthink.views.words import content_words

_COMPARED_CHARS = 4000
# The index keeps only the latest few steps for each word. That makes common words cheap, while
# rare words, which say the most about similarity, still find very old steps.
_STEPS_PER_WORD = 6
_CANDIDATES = 5
_BYTES_PER_WORD, _BYTES_PER_STEP = 100, 700  # measured with tracemalloc
_RELATED = 0.3
_RESEMBLES = 0.6
# Higher, because a whole project has many more dead ends to resemble by chance.
RESEMBLES_ELSEWHERE = 0.7
_STEM_CHARS = 5
_SIGNATURE_BYTES = 128
_TASK_WORDS = """add allow bug change check create debug fail fails fix implement improve
investigate issue make new refactor remove support task test tests update use work"""


def stems(text: str) -> set[str]:
    """The start of each word that carries meaning, so that "caches" matches "cached"."""
    found = content_words(text[:_COMPARED_CHARS])
    return {word[:_STEM_CHARS] if word.isalpha() else word for word in found}


def signature(found: Iterable[str]) -> bytes:
    """A Bloom filter of stems. Comparing two takes no text, so a project's can all be scanned."""
    bits = bytearray(_SIGNATURE_BYTES)
    for stem in found:
        code = crc32(stem.encode())
        bits[code % _SIGNATURE_BYTES] |= 1 << (code >> 29)
    return bytes(bits)


def overlap_with(wanted: Collection[str]) -> Callable[[bytes], int]:
    """A function that tells from a text's signature how many of these stems it holds at most."""
    own = int.from_bytes(signature(wanted), "little")
    merged = len(wanted) - own.bit_count()  # stems whose bit another one of them has too
    return lambda other: (own & int.from_bytes(other, "little")).bit_count() + merged


def topic_of(title: str) -> set[str]:
    """Its stems, without the verbs with which any task may begin."""
    return stems(title) - stems(_TASK_WORDS)


def _says_the_same(one: set[str], other: set[str]) -> bool:
    needed = RESEMBLES_ELSEWHERE * math.sqrt(len(one) * len(other))
    return needed > 0 and len(one & other) >= needed


class SimilarSteps:
    """A projection that finds earlier steps by the words they share (cosine similarity)."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._words: list[tuple[str, ...]] = []
        self._places: dict[str, tuple[int, ...]] = {}

    def __len__(self) -> int:
        return len(self._steps)

    def __sizeof__(self) -> int:
        return _BYTES_PER_WORD * len(self._places) + _BYTES_PER_STEP * len(self._steps)

    def add(self, step: Step) -> None:
        place = len(self._steps)
        found = tuple(map(sys.intern, self._compared(step.text)))
        self._steps.append(step)
        self._words.append(found)
        places, latest = self._places, (place,)
        for word in found:
            places[word] = latest + places.get(word, ())[: _STEPS_PER_WORD - 1]

    def like(self, text: str, at_least: float = _RELATED) -> list[tuple[Step, float]]:
        """Steps similar to this text, with their scores, the closest first."""
        return self._like(self._compared(text), at_least)

    def like_latest(self) -> list[tuple[Step, float]]:
        return self._like(set(self._words[-1]), _RELATED, but=len(self._steps) - 1)

    def _compared(self, text: str) -> set[str]:
        return content_words(text[:_COMPARED_CHARS])

    def _like(self, own: set[str], at_least: float, but: int = -1) -> list[tuple[Step, float]]:
        known = list(filter(None, map(self._places.get, own)))
        # Try rare words first, because a common word only leads to the most recent steps.
        hits = Counter(chain.from_iterable([p for p in known if len(p) < _STEPS_PER_WORD]))
        del hits[but]
        if len(hits) < _CANDIDATES:
            hits = Counter(chain.from_iterable(known))
            del hits[but]
        scored = []
        # The inner sort lets the later step win a tie. The order of `hits` varies between runs.
        for place in sorted(sorted(hits), key=hits.__getitem__)[-_CANDIDATES:]:
            shared = len(own.intersection(self._words[place]))
            score = shared / math.sqrt(len(own) * len(self._words[place]))
            if score >= at_least:
                scored.append((score, place))
        return [(self._steps[place], score) for score, place in sorted(scored, reverse=True)]


class _SimilarClaims(SimilarSteps):
    def _compared(self, text: str) -> set[str]:
        return stems(text)


class _RuledOutSteps:
    """Keeps the index of ruled-out steps with a history. `resemblance_warnings` fills it."""

    def __init__(self) -> None:
        self.index = _SimilarClaims()
        self.source: list[Step] = []  # the list that the index was filled from

    def __sizeof__(self) -> int:
        return self.index.__sizeof__()

    def add(self, step: Step) -> None:
        """Does nothing, because a new step has not been ruled out."""


def resemblance_warnings(
    history: History, steps: Sequence[Step], elsewhere: History | None = None
) -> list[str]:
    """A warning for each new step that says again what was already ruled out.

    `elsewhere` has steps of other sessions that may be such dead ends.
    """
    if not (elsewhere or history.ruled_out):
        return []
    warnings = []
    for step in steps:
        fallen = [(history, each) for each in _dead_ends_like(history, step)]
        if elsewhere:
            claim = stems(step.text)
            dead = (
                s
                for s in reversed(elsewhere.others)
                if is_ruled_out(s, elsewhere.status(s.id).status)
            )
            fallen += [
                (elsewhere, each) for each in dead if _says_the_same(claim, stems(each.text))
            ]
        for where, dead_end in fallen:
            builds_on_it = dead_end.kind == "dead_end" and dead_end.id in (
                *step.based_on,
                step.supersedes,
            )
            if not (dead_end.id in step.refutes or builds_on_it):
                status, by = where.status(dead_end.id)
                fate = f"was {status} by {by}" if by else "was tried and failed"
                warnings.append(f"{step.id} resembles {dead_end.id}, which {fate}.")
                break
    return warnings


def _dead_ends_like(history: History, step: Step) -> list[Step]:
    if not history.ruled_out:
        return []
    kept = history.projection(_RuledOutSteps)
    if kept.source is not history.ruled_out:  # a retraction has made a new list
        kept.index, kept.source = _SimilarClaims(), history.ruled_out
    for fallen in history.ruled_out[len(kept.index) :]:
        kept.index.add(fallen)
    return [fallen for fallen, _ in kept.index.like(step.text, _RESEMBLES)]
