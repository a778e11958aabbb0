"""One version of a file: its numbered lines, their short hashes, and the blocks that they form."""

import re
import zlib
from array import array
from binascii import b2a_base64
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import compress, count, filterfalse, islice, pairwise

from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.tokens import Tokens, continued_lines, is_like_c

HASH_CHARS = 3
MOST_COPIES = 200
TELLING_CHARS = 20  # shorter lines, such as `)` or `return`, turn up by chance
_SAMPLED_LINES = 16
_SEARCHED_BYTES = 8 * 1024 * 1024  # bounds the work on a long citation among equal lines
_IGNORED = b" \t\r\f'\",;"  # what a formatter changes
_TOKENIZED_BYTES = 512 * 1024

_DEEPEST_SCOPE = 6
_COMMENT = (b"#", b"//", b"/*", b"* ", b"*/", b"-- ")
_BRACKETS = (b")", b"]", b"}", b"</")
_CLOSING_LINES = (b"{", b"end", b"fi", b"done", b"esac")
_CONTROL_FLOW = (
    rb"\s*(?:async )?"
    rb"(?:if|elif|else|unless|for|while|do|try|except|catch|finally|with|switch|case)\b"
)
_ANNOTATIONS = rb"\s*(?:@[\w.]+(?:\([^()]*\))? +)+(?=\w)"  # as in `@Override public void run()`
_RECEIVER = rb"func \((?:\w+ )?\*?(\w+)[^)]*\)"  # as in `func (s *Server) Start()`
_NAME = (
    rb"(?:\w+ )*(?:class|interface|trait|type) (\w+)"
    rb"|.*?\bfunction\*? (\w+)"
    rb"|[\w.]+\([\"'`](.+?)[\"'`], .*{$"  # as in `it("works", () => {`
    # Else all before the arguments or the value, with types such as `List<T>` and `int[]`.
    rb"|(?:func \([^)]*\))?((?:[^(=:{<\[]+|<[^(={]*>(?= \w)|\[](?= \w))*)"
)


def short_hash(line: bytes) -> str:
    return _spelled(zlib.crc32(line.translate(None, _IGNORED)))


def split_hashes(joined: str, limit: int) -> list[str]:
    """The first hashes of a stored field. The limit matters for fingerprints from strangers."""
    return re.findall("." * HASH_CHARS, joined[: limit * HASH_CHARS])


class Text:
    """Lines are counted from 1. Everything beyond splitting them is computed at its first use."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        self.data = data.replace(b"\r\n", b"\n").removesuffix(b"\n")
        self.lines = self.data.split(b"\n")

    def __len__(self) -> int:
        return len(self.lines)

    def part(self, lines: Lines | None) -> bytes:
        return b"\n".join(self.lines[lines[0] - 1 : lines[1]]) if lines else self.data

    def digest(self, lines: Lines | None) -> str:
        return sha256(self.part(lines)).hexdigest()

    def anchor(self, line: int) -> int:
        return zlib.crc32(self.lines[line - 1])

    def hashes(self, numbers: Iterable[int]) -> list[str]:
        return [short_hash(self.lines[number - 1]) for number in numbers]

    @cached_property
    def tokens(self) -> Tokens:
        """A larger file is data that nobody formats, and has none."""
        return Tokens(self.data if len(self.data) <= _TOKENIZED_BYTES else b"", self.path)

    @cached_property
    def token_hashes(self) -> list[str]:
        hashes = {word: _spelled(zlib.crc32(word)) for word in set(self.tokens.words)}
        return [hashes[word] for word in self.tokens.words]

    @cached_property
    def outline(self) -> "Outline":
        return Outline(self)

    @cached_property
    def filled(self) -> Sequence[int]:
        """The numbers of the lines that are not blank."""
        return array("I", compress(count(1), map(bytes.strip, self.lines)))

    def filled_in(self, lines: Lines) -> Sequence[int]:
        return self.filled[bisect_left(self.filled, lines[0]) : bisect_right(self.filled, lines[1])]

    def filled_above(self, line: int, limit: int) -> Sequence[int]:
        end = bisect_left(self.filled, line)
        return self.filled[max(0, end - limit) : end]

    def filled_below(self, line: int, limit: int) -> Sequence[int]:
        start = bisect_right(self.filled, line)
        return self.filled[start : start + limit]

    @cached_property
    def by_hash(self) -> dict[str, list[int]]:
        """The numbers of the filled lines that have each short hash."""
        hashes = {line: short_hash(line) for line in set(self.lines)}
        found = defaultdict(list)
        for number in self.filled:
            found[hashes[self.lines[number - 1]]].append(number)
        return dict(found)

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The numbers of the head lines whose name has each short hash."""
        found = defaultdict(list)
        for number in filter(self.outline.is_head, self.filled):
            found[short_hash(self.outline.name(number))].append(number)
        return dict(found)

    @cached_property
    def sample(self) -> list[str]:
        """The lowest line hashes, which two versions of a file mostly share (a MinHash).

        Comments and imports are left out, because unrelated files share those too.
        """
        lines = sorted(set(self.data.translate(None, _IGNORED).split(b"\n")), key=zlib.crc32)
        shared = (b"#", b"//", b"/*", b"*", b"import", b"from", b"using", b"package")
        telling = (line for line in lines if len(line) > 8 and not line.startswith(shared))
        lowest = [*islice(telling, _SAMPLED_LINES)] or islice(filter(None, lines), _SAMPLED_LINES)
        return list(map(_spelled, map(zlib.crc32, lowest)))

    @cached_property
    def keys(self) -> set[str]:
        """All that `lookup_keys` may give for a citation of this text, without common lines."""
        lines = [*filter(bytes.strip, self.lines)]
        bare = [line.translate(None, _IGNORED) for line in lines]
        hashes = list(map(_spelled, map(zlib.crc32, bare)))
        pairs = zip(pairwise(hashes), pairwise(map(len, bare)), strict=True)
        indents = [len(line) - len(line.lstrip()) for line in lines]
        steps = zip(lines, pairwise(indents), bare[1:], strict=False)
        heads = {line for line, (own, next_), below in steps if own < next_ or below == b"{"}
        is_control_flow = re.compile(_CONTROL_FLOW).match
        return {
            self.digest(None)[:12],
            *(f"s{found}" for found in self.sample),
            *(f"n{short_hash(_name_in(head))}" for head in filterfalse(is_control_flow, heads)),
            *(one + other for (one, other), sizes in pairs if sum(sizes) >= TELLING_CHARS),
            *(f"a{zlib.crc32(line)}" for line in lines if len(line.strip()) >= TELLING_CHARS / 2),
        }

    def share_of(self, sample: Sequence[str]) -> float:
        """How much of another version's sample is in this text, from 0 to 1."""
        return sum(found in self.by_hash for found in sample) / max(1, len(sample))

    def copies_of(self, lines: Lines) -> int:
        """How often these lines stand in the text, up to a limit."""
        wanted = b"\n%b\n" % self.part(lines)
        limit = min(MOST_COPIES, max(2, _SEARCHED_BYTES // len(wanted)))
        copies, offset = 0, -1
        while copies < limit and (offset := self._framed.find(wanted, offset + 1)) >= 0:
            copies += 1
        return copies

    def places_of(self, digest: str, anchor: int | None, former: Lines) -> list[Lines]:
        """Where lines with this digest stand, the nearest to their former place first."""
        first, last = former
        places, searched = [], 0
        for start in nearest(self.starts_with(anchor), first, MOST_COPIES):
            part = self.part((start, start + last - first))
            if sha256(part).hexdigest() == digest and start + last - first <= len(self):
                places.append((start, start + last - first))
            if (searched := searched + len(part)) > _SEARCHED_BYTES:
                break
        return places

    def starts_with(self, anchor: int | None) -> Sequence[int]:
        return self._by_anchor.get(anchor, ()) if anchor is not None else ()

    @cached_property
    def _by_anchor(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for number, anchor in enumerate(map(zlib.crc32, self.lines), 1):
            found[anchor].append(number)
        return found

    @cached_property
    def _framed(self) -> bytes:
        return b"\n%b\n" % self.data


class Outline:
    """A block is a head line and the deeper lines below it. That holds in any language."""

    def __init__(self, text: Text) -> None:
        self._lines, self._is_like_c = text.lines, is_like_c(text.path)
        self._in_comments, self._in_strings = continued_lines(text.data, text.path)
        self._heads_left_of: dict[int, list[int]] = {}

    def indent(self, line: int) -> int:
        text = self._lines[line - 1]
        return len(text) - len(text.lstrip())

    def name(self, line: int) -> bytes:
        return _name_in(self._lines[line - 1])

    def receiver(self, line: int) -> list[bytes]:
        """The type of a Go method, which stands where other languages have a class around it."""
        found = re.match(_RECEIVER, self._lines[line - 1])
        return [found[1]] if found else []

    def is_head(self, line: int) -> bool:
        """Whether a statement begins on this line. A decorator belongs to the head below it."""
        text = self._lines[line - 1].strip()
        is_decorator = text.startswith(b"@") and not re.match(_ANNOTATIONS, text)
        return self._is_code(line) and not is_decorator and not _closes(text)

    def is_control_flow(self, line: int) -> bool:
        """Whether a head is an `if`, a loop or the like, whose name says little."""
        return re.match(_CONTROL_FLOW, self._lines[line - 1]) is not None

    def head_in(self, first: int, last: int) -> int | None:
        """The line that a range is about: its first, after any decorators and comments."""
        code = [n for n in range(first, min(last, first + 50) + 1) if self._is_code(n)]
        heads = (n for n in code if self.is_head(n) and self.indent(n) == self.indent(code[0]))
        head = next(heads, None)
        # In C, a function's type may stand on a line of its own.
        is_type = head and head < last and re.fullmatch(rb"\w[\w *]*", self._lines[head - 1])
        return next(heads, head) if is_type and self._is_like_c else head

    def end_of(self, head: int, limit: int | None = None) -> int:
        """The last line of a block. The search stops once it has passed the limit."""
        depth, end = self.indent(head), head
        for line in range(head + 1, len(self._lines) + 1):
            if line in self._in_strings:
                end = line
            elif self._is_code(line):
                text, indent = self._lines[line - 1].strip(), self.indent(line)
                if indent < depth or (indent == depth and not _closes(text)):
                    break
                end = line
            if limit is not None and end > limit:
                break
        return end

    def is_block(self, head: int, last: int) -> bool:
        """Whether the block of this head has several lines, and ends where a range does."""
        end = self.end_of(head, last)
        return head < end <= last and not any(map(self._is_code, range(end + 1, last + 1)))

    def scope(self, line: int) -> list[int]:
        """The heads of the blocks around a line, the innermost first."""
        heads: list[int] = []
        while len(heads) < _DEEPEST_SCOPE and (depth := self.indent(line)):
            shallower = self._shallower(depth)
            if not (place := bisect_left(shallower, line)):
                break
            heads.append(line := shallower[place - 1])
        return heads

    def _shallower(self, depth: int) -> list[int]:
        if depth not in self._heads_left_of:
            self._heads_left_of[depth] = [
                number
                for number, text in enumerate(self._lines, 1)
                if text[:depth].strip() and self.is_head(number)
            ]
        return self._heads_left_of[depth]

    def _is_code(self, line: int) -> bool:
        text = self._lines[line - 1].strip()
        is_label = (
            self._is_like_c and text.endswith(b":") and text[:-1].replace(b"_", b"").isalnum()
        )
        is_continued = line in self._in_comments or line in self._in_strings
        return not (text in (b"", b"*") or text.startswith(_COMMENT) or is_label or is_continued)


def _name_in(line: bytes) -> bytes:
    """The word that a line defines or begins with: `run` in `async def run(self):`."""
    text = line[:500].strip()
    if text.startswith(b"@"):
        text = re.sub(b"^" + _ANNOTATIONS, b"", text)
    found = re.match(_NAME, text)
    *declared, signature = found.groups(b"") if found else (b"",)
    return b"".join(declared) or (signature.split() or [line[:500]])[-1]


def _closes(text: bytes) -> bool:
    return text.startswith(_BRACKETS) or text in _CLOSING_LINES


def nearest(numbers: Sequence[int], line: int, limit: int) -> list[int]:
    """Those of the sorted numbers that are nearest to a line, the nearest first."""
    middle = bisect_left(numbers, line)
    around = numbers[max(0, middle - limit) : middle + limit]
    return sorted(around, key=lambda number: abs(number - line))[:limit]


def _spelled(crc: int) -> str:
    return b2a_base64(crc.to_bytes(4, "little"))[:HASH_CHARS].decode()
