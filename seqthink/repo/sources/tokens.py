"""A file's tokens without its layout, so that what a formatter does is no change.

Fingerprints keep hashes of these tokens for good. So the rules cannot come from a lexer library,
whose tokens differ between its versions, and changing one marks stored citations as changed.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

_INDENT, _DEDENT = b"\t>", b"\t<"


class _Syntax(NamedTuple):
    suffixes: str
    comment: bytes
    string: bytes
    code: bytes = rb"[\w$\x80-\xff]+|&&|\|\||<<|>>|\?[?.]|[=!<>]=+|=>|\S"


_NOTHING = rb"(?!)"
_SLASHES = rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_TRIPLE = b"|".join(
    rb'"""[^"\\]*(?:(?:\\.?|"(?!""))[^"\\]*)*(?:"""|\Z)'.replace(b'"', quote)
    for quote in (b'"', b"'")
)
_REGEX = rb"(?<![\w)\]<])(?<![\w)\]] )/(?:[^/\\\n[]|\\.|\[(?:[^]\\\n]|\\.){0,99}]){1,500}/"
_PYTHON = _Syntax(
    "py pyi pyw pyx bzl yaml yml nim coffee gd", rb"#[^\n]*", rb"u?(?:%b|%b)" % (_TRIPLE, _QUOTED)
)
_SCRIPT = _Syntax(
    "js jsx mjs cjs ts tsx mts cts json jsonc css scss less dart",
    _SLASHES,
    rb"%b|`(?:[^`\\]|\\.)*`|%b" % (_QUOTED, _REGEX),
)
_COMPILED = _Syntax(
    "c h cc cpp cxx hpp hh m mm cs java kt kts scala swift go rs zig proto",
    _SLASHES,
    rb"""\br#+".*?(?:"#+|\Z)|(?:\br|@)"[^"]*"|%b|"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.\w*)'"""
    % _TRIPLE,
)
# In these two, `a=b` is not `a = b`.
_SHELL = _Syntax("sh bash zsh", _NOTHING, _QUOTED, code=rb"[^\s\"'\\]+|\S")
_PROSE = _Syntax("md markdown rst txt adoc", _NOTHING, _NOTHING, code=rb"\S+")
_OTHER = _Syntax("", _NOTHING, rb"%b|%b" % (_TRIPLE, _QUOTED))

_CLOSERS = {b")", b"]", b"}"}
_OPERATOR = rb"[-+*/%&|^<>=!?.(\[{]|(?:and|or|in|is|not|as|instanceof)$"
# Operators from the loosest to the tightest. Those that begin with `_` are Python's alone.
_LEVELS = (
    b"= => : ; , return throw yield _elif _while _for _import _assert _with _del _lambda",
    b"? _if _else",
    b"& | ^ << >> ?? as",
    b"|| _or",
    b"&& _and",
    b"_not",
    b"== != === !== < > <= >= instanceof _in _is",
    b"+ -",
    b"* / %",
)
_DISPUTED = 2  # languages disagree on how tightly the operators of this level bind
_TIGHTEST = len(_LEVELS)


class Tokens:
    """Text in strings and comments is cut into words, each with a mark for where it stands."""

    def __init__(self, data: bytes, path: str) -> None:
        syntax = _syntax_of(path)
        tokens = list(_lex(data, syntax))
        dropped = _optional_punctuation(tokens, syntax)
        kept = [token for index, token in enumerate(tokens) if index not in dropped]
        self.words = [word for word, _ in kept]
        self.lines = [line for _, line in kept]

    def between(self, first: int, last: int, *, is_block: bool) -> range:
        """The tokens of some lines. How deep a whole block is indented is no part of it."""
        start, end = bisect_left(self.lines, first), bisect_left(self.lines, last + 1)
        while is_block and start < end and self.words[start] in (_INDENT, _DEDENT):
            start += 1
        return range(start, end)

    def ends_a_statement(self, end: int) -> bool:
        """Whether the tokens from this one on stand on a later line, and continue nothing."""
        return end == len(self.words) or (
            self.lines[end - 1] < self.lines[end] and not re.match(_OPERATOR, self.words[end])
        )


def continued_lines(data: bytes, path: str) -> tuple[set[int], set[int]]:
    """The later lines of comments and of strings that have several. Their indentation is free."""
    lines: tuple[set[int], set[int]] = set(), set()
    if not any(opening in data for opening in (b'"""', b"'''", b"`", b'#"', b"/*")):
        return lines
    syntax, line, offset = _syntax_of(path), 1, 0
    for found in re.finditer(rb"(?s)%b|(?<!\\)(%b)" % (syntax.comment, syntax.string), data):
        if b"\n" in found[0]:
            line += data.count(b"\n", offset, found.start())
            offset = found.start()
            lines[bool(found[1])].update(range(line + 1, line + 1 + found[0].count(b"\n")))
    return lines


def is_like_c(path: str) -> bool:
    return _syntax_of(path) is _COMPILED


def _syntax_of(path: str) -> _Syntax:
    suffix = path.rpartition(".")[2].lower()
    known = (_PYTHON, _SCRIPT, _COMPILED, _SHELL, _PROSE)
    return next((each for each in known if suffix in each.suffixes.split()), _OTHER)


def _lex(data: bytes, syntax: _Syntax) -> Iterator[tuple[bytes, int]]:
    pattern = rb"(?s)(\\?\n[ \t]*)|(%b)|(?<!\\)(%b)|(%b)" % syntax[1:]
    line, depth, indents = 0, 0, [0]
    indent = None  # of a line that begins a statement, until its first token
    for line_break, comment, string, code in re.findall(pattern, b"\n" + data):
        if line_break:
            line += 1
            if syntax is _PYTHON and not depth and line_break[:1] == b"\n":
                indent = len(line_break.expandtabs()) - 1
            continue
        is_docstring = indent is not None and string.endswith((b'"""', b"'''"))
        if indent is not None and not comment:
            while indent < indents[-1]:
                indents.pop()
                yield _DEDENT, line
            if indent > indents[-1]:
                indents.append(indent)
                yield _INDENT, line
            indent = None
        if comment or string:
            prose = comment or (is_docstring and string.lstrip(b"u")[3:-3])
            for offset, words in enumerate(_words_of(prose) if prose else _pieces(string, syntax)):
                yield from ((word, line + offset) for word in words)
            line += (comment or string).count(b"\n")
        else:
            depth = max(0, depth + (code in (b"(", b"[", b"{")) - (code in _CLOSERS))
            yield code.lower() if code[:1].isdigit() else code, line


def _words_of(comment: bytes) -> Iterator[list[bytes]]:
    """Line by line. A formatter may wrap a comment, and begin each new line with `*` or `//`."""
    for text in comment.removesuffix(b"*/").split(b"\n"):
        yield [b"#" + word for word in text.lstrip(b" \t#/*").split()]


def _pieces(string: bytes, syntax: _Syntax) -> Iterator[list[bytes]]:
    """Line by line, with every space. A formatter may split a long string between two words."""
    string = string.removeprefix(b"u")
    quote, width = string[:1], 3 if string.startswith((b'"""', b"'''")) else 1
    text = string[width:].removesuffix(quote * width)
    # Elsewhere the kind of quote decides on escapes and variables, or makes a character.
    is_free = syntax in (_PYTHON, _SCRIPT) or not re.search(rb"[$\\`]|#\{|^.$", text)
    if is_free and quote in b"\"'":
        quote = b'"'
        if b"\\" in text:
            text = re.sub(rb"""\\(["'])|(\\.)""", rb"\1\2", text)
    for part in re.findall(rb"[^\n]*\n|[^\n]+", text) or [b""]:
        yield [quote + piece for piece in re.findall(rb"[\w\x80-\xff]+ ?|\W ?", part) or [b""]]


def _optional_punctuation(tokens: list[tuple[bytes, int]], syntax: _Syntax) -> set[int]:
    """Where the trailing commas are, and the other signs that a formatter adds or removes."""
    code = [(b"", 0, -1), *((w, n, i) for i, (w, n) in enumerate(tokens) if w[:1] != b"#")]
    code.append((b"}", 0, -1))
    levels = {
        word.removeprefix(b"_"): level
        for level, words in enumerate(_LEVELS)
        for word in words.split()
        if syntax is _PYTHON or word[:1] != b"_"
    }
    beside = {word: level for word, level in levels.items() if level != _DISPUTED}
    dropped: set[int] = set()
    opened, commas, loosest = [0], [0], [_TIGHTEST]  # for each bracket that is open
    for at, (word, line, index) in enumerate(code[:-1]):
        if word == b",":
            is_trailing = code[at + 1][0] in _CLOSERS
            commas[-1] += syntax is _PYTHON or not is_trailing
            if is_trailing:
                dropped.add(index)
        elif word == b";" and syntax in (_PYTHON, _SCRIPT) and code[opened[-1]][0] != b"(":
            dropped.add(index)
        elif word == b"+" and code[at - 1][0][:1] == code[at + 1][0][:1] == b'"':
            dropped.add(index)  # it joins the halves of a string
        elif word in (b"(", b"[", b"{"):
            opened.append(at)
            commas.append(0)
            loosest.append(_TIGHTEST)
        elif word in levels:
            loosest[-1] = min(loosest[-1], levels[word])
        elif word in _CLOSERS and len(opened) > 1:
            start, items, inner = opened.pop(), commas.pop(), loosest.pop()
            if word != b")" or syntax not in (_PYTHON, _SCRIPT, _COMPILED) or at == start + 1:
                continue
            before, (after, its_line, _) = code[start - 1][0], code[at + 1]
            is_outermost = len(opened) == 1 or syntax is not _PYTHON
            is_last = its_line > line and is_outermost and not re.match(_OPERATOR, after)
            outer = max(
                0 if before in (b"(", b"[") else beside.get(before, _TIGHTEST),
                0 if is_last or after in _CLOSERS else beside.get(after, _TIGHTEST),
            )
            # A tuple needs its parentheses if it has one item, or stands among other things.
            is_single = syntax is _PYTHON and items == 1 and code[at - 1][0] == b","
            is_inside = outer or len(opened) > 1 or b"," in (before, after)
            is_tuple = items and before != b"import" and (is_single or is_inside)
            if after == b"=>":
                is_optional = not items and at <= start + 3  # a lone parameter
            else:
                is_optional = not is_tuple and (outer == 0 or inner > outer)
            if is_optional:
                dropped.update((code[start][2], index))
                loosest[-1] = min(loosest[-1], inner)
    return dropped
