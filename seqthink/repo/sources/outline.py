"""The blocks of a file, such as classes and functions, read from indentation in any language."""

import re
from bisect import bisect_left
from functools import cached_property

_DEEPEST_SCOPE = 6
_COMMENT = (b"#", b"//", b"/*", b"* ", b"*/", b"-- ")
_BRACKETS = (b")", b"]", b"}", b"</")
_CLOSING_LINES = (b"{", b"end", b"fi", b"done", b"esac")
# Comments and short strings are matched only so that the quotes inside them are passed over.
_STRINGS = (
    rb'(?s)("""|\'\'\')(?:[^\\"\']+|\\.?|(?!\1)["\'])*(?:\1|\Z)'
    rb'|"(?:[^"\\\n]+|\\.)*"?|\'(?:[^\'\\\n]+|\\.)*\'?|#[^\n]*'
)
_CONTROL_FLOW = (
    rb"\s*(?:async )?"
    rb"(?:if|elif|else|unless|for|while|do|try|except|catch|finally|with|switch|case)\b"
)
# Go's receiver, as in `func (s *Server) Start()`, stands before the name.
_BEFORE_THE_ARGUMENTS = rb"(?:\s*func \([^)]*\))?([^(=:{<\[]*)"


class Outline:
    """A block is a head line and the deeper lines below it. Lines are counted from 1."""

    def __init__(self, data: bytes, lines: list[bytes]) -> None:
        self._data, self._lines = data, lines
        self._heads_left_of: dict[int, list[int]] = {}

    def indent(self, line: int) -> int:
        text = self._lines[line - 1]
        return len(text) - len(text.lstrip())

    def name(self, line: int) -> bytes:
        """The word that a line defines or begins with: `run` in `async def run(self):`."""
        text = self._lines[line - 1][:500]
        found = re.match(_BEFORE_THE_ARGUMENTS, text)
        words = found[1].split() if found else []
        return words[-1] if words else text

    def is_head(self, line: int) -> bool:
        """Whether a statement begins on this line. A decorator belongs to the head below it."""
        text = self._lines[line - 1].strip()
        return self._is_code(line) and not text.startswith(b"@") and not _closes(text)

    def is_control_flow(self, line: int) -> bool:
        """Whether a head is an `if`, a loop or the like, whose name says little."""
        return re.match(_CONTROL_FLOW, self._lines[line - 1]) is not None

    def head_in(self, first: int, last: int) -> int | None:
        """The line that a range is about: its first, after any decorators and comments."""
        code = [n for n in range(first, min(last, first + 50) + 1) if self._is_code(n)]
        heads = (n for n in code if self.is_head(n) and self.indent(n) == self.indent(code[0]))
        return next(heads, None)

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
        return text not in (b"", b"*") and not (
            text.startswith(_COMMENT) or line in self._in_strings
        )

    @cached_property
    def _in_strings(self) -> set[int]:
        """The later lines of triple-quoted strings, whose indentation means nothing."""
        lines: set[int] = set()
        if b'"""' not in self._data and b"'''" not in self._data:
            return lines
        line, offset = 1, 0
        for found in re.finditer(_STRINGS, self._data):
            if found[1] and found[0].endswith(found[1]):
                line += self._data.count(b"\n", offset, found.start())
                offset = found.start()
                lines.update(range(line + 1, line + 1 + found[0].count(b"\n")))
        return lines


def _closes(text: bytes) -> bool:
    return text.startswith(_BRACKETS) or text in _CLOSING_LINES
