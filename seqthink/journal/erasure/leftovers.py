"""Finding an erased text in files that seqthink must not change, such as exports.

Each format escapes and wraps text in its own way, so only letters and digits are compared.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator

from seqthink.views.redaction import MARK, redact

_ESCAPED_CHARACTER = re.compile(r"\\+u([0-9a-fA-F]{4})")
_LINE_BREAK_OR_ENTITY = re.compile(r"\\+[nrt]|<br/?>|#\d+;")
_NO_LETTER = re.compile(r"[\W_]+")
# A summary or a diagram has only the start of a long text.
_START_CHARS = 40
_TELLING_PIECE = 16


def files_holding(paths: Iterable[str], texts: Iterable[str]) -> list[str]:
    """Those that hold one of the texts, or that cannot be read and so might."""
    wanted = [(text, _letters(text)[:_START_CHARS]) for text in texts]

    def holds(path: str) -> bool:
        try:
            with open(path, "rb") as file:
                content = file.read().decode(errors="replace")
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        letters = _letters(content)
        return any(start in letters if start else text in content for text, start in wanted)

    return list(filter(holds, paths)) if wanted else []


def pieces_around_secrets(text: str) -> list[str]:
    """What a redacted file still has of the text."""
    return [part for part in redact(text)[0].split(MARK) if len(_letters(part)) >= _TELLING_PIECE]


def files_under(folder: str, but: Container[str] = ()) -> Iterator[str]:
    """Regular files, in order. Links are not followed, since a stranger may have made them."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if os.path.join(parent, name) not in but)
        for path in (os.path.join(parent, name) for name in sorted(names)):
            if path not in but and os.path.isfile(path) and not os.path.islink(path):
                yield path


def _letters(text: str) -> str:
    text = _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), text)
    return _NO_LETTER.sub("", _LINE_BREAK_OR_ENTITY.sub("", text))
