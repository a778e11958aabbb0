"""TOML, changed in place by tomlkit and read back by another parser."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

import tomlkit

from seqthink.setup.client import SERVER_NAME

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def parse(text: str) -> Any:
    return tomllib.loads(text, parse_float=str)  # as text, so that `nan` equals itself


def rewrites(text: str, wanted: dict[str, Any]) -> Iterator[str]:
    """Texts that may mean `wanted`, the tidiest first. The caller checks each by parsing it.

    Among dotted keys, tomlkit can put a table's header above keys that do not belong to it.
    A table at the end of the file takes in nothing.
    """
    with suppress(tomlkit.exceptions.TOMLKitError, ValueError):
        yield _edited(text, wanted)
    others = deepcopy(wanted)
    for key, table in others.items():
        if isinstance(table, dict) and SERVER_NAME in table:
            ours = tomlkit.dumps({key: {SERVER_NAME: table.pop(SERVER_NAME)}})
            with suppress(tomlkit.exceptions.TOMLKitError, ValueError):
                yield f"{_edited(text, others).rstrip()}\n\n{ours}".lstrip("\n")


def _edited(text: str, wanted: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    _update(document, parse(text), wanted)
    edited = tomlkit.dumps(document)
    # The blank line that set a removed table apart goes with it.
    return edited if text.endswith("\n\n") else edited.rstrip("\n") + "\n"


def _update(table: Any, before: dict[str, Any], wanted: dict[str, Any]) -> None:
    for key in before.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            _update(table[key], before[key], value)
        elif value != before.get(key):
            table[key] = value
