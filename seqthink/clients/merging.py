"""Adding seqthink to a client's settings file without disturbing the rest."""

import json
import re
from pathlib import Path
from typing import Any

import tomlkit

SERVER_NAME = "seqthink"


class UnmergeableError(Exception):
    """Rewriting the file would lose something. The text says what."""


def merged(path: Path, text: str, key: str, entry: dict[str, Any]) -> str:
    """The file's text with our entry in it. That entry's other keys and flags stay."""
    is_toml = path.suffix == ".toml"
    document = _parsed_toml(text) if is_toml else _parsed_json(text)
    table = document
    for name in (key, SERVER_NAME):
        if not isinstance(table, dict):
            break
        if name not in table:
            table[name] = tomlkit.table(is_super_table=name == key) if is_toml else {}
        table = table[name]
    if not isinstance(table, dict):
        raise UnmergeableError(f"its {key} is not a table of servers")
    if "url" in table:
        raise UnmergeableError("its seqthink entry is an HTTP server")
    table.update(entry | {"args": entry["args"] + _other_flags(table.get("args"), entry["args"])})
    if is_toml:
        return tomlkit.dumps(document)
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    written = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def _other_flags(earlier: object, given: list[str]) -> list[str]:
    """The server's flags in an earlier entry, less those that are given anew."""
    words = [str(word) for word in earlier] if isinstance(earlier, list) else []
    if SERVER_NAME in words:  # what precedes it is a launcher's
        words = words[len(words) - words[::-1].index(SERVER_NAME) :]
    kept, keeping = [], False
    for word in words:
        if word.startswith("-"):
            keeping = word.partition("=")[0] not in given
        if keeping:
            kept.append(word)
    return kept


def _parsed_toml(text: str) -> Any:
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise UnmergeableError(f"it is not valid TOML ({error})") from None


def _parsed_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    except json.JSONDecodeError as error:
        if text[error.pos : error.pos + 2] in ("//", "/*"):
            raise UnmergeableError("it has comments, which a rewrite would drop") from None
        raise UnmergeableError(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise UnmergeableError("it repeats a key, and a rewrite would keep only one")
    return fields
