"""What a client's tool was asked and what it answered, in one form for all clients."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from seqthink.hooks.events import Json, list_at, object_at
from seqthink.repo.sources.citations import Lines

CLAUDE_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")

_READS = ("Read", "read_file", "view", "read")
_REWRITES = ("Write", "write_file", "write", "create", "insert")
_EDITS = (*CLAUDE_EDITS, *_REWRITES, "replace", "edit", "str_replace")
_PATCHES = ("apply_patch", "patch")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_REPLACEMENT_KEYS = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
)
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?"
_OWN_TOOL = r"(?:mcp_+)?(?:plugin_seqthink_)?seqthink[_-]"


class Read(NamedTuple):
    path: str  # absolute, here and in an edit
    lines: Lines | None


class Edit(NamedTuple):
    path: str
    replaced: Sequence[tuple[str, str]] = ()  # old and new texts, if the tool tells them


class Touch(NamedTuple):
    """A file tool gives reads or edits. Of any other tool, only the texts are known."""

    folder: str = ""  # where relative paths start
    reads: Sequence[Read] = ()
    edits: Sequence[Edit] = ()
    request: str = ""  # the tool's name and its arguments, such as a shell command
    output: str = ""
    prompt: str | None = None  # of the person


def of_prompt(prompt: object, folder: str) -> Touch:
    return Touch(folder, prompt=prompt if isinstance(prompt, str) else "")


def of_tool(
    name: object, arguments: Json, result: object, folder: str, failed: bool = False
) -> Touch:
    """`result` is what the model was given, as text or as JSON with the text in it."""
    if not isinstance(name, str) or re.match(_OWN_TOOL, name):
        return Touch(folder)
    if name == "str_replace_editor":
        name = _text_at(arguments, "command")
    if name in (*_READS, *_EDITS, *_PATCHES) and failed:
        return Touch(folder)
    if name in (*_READS, *_EDITS):
        if not (path := _text_at(arguments, *_PATH_KEYS)):
            return Touch(folder)
        path = os.path.join(folder, path)
        if name in _READS:
            return Touch(folder, reads=[Read(path, _range_read(arguments, result))])
        edit = Edit(path, [*_replacements(arguments)])
        has_lines = edit.replaced or name in _REWRITES  # a notebook's cell has none
        return Touch(folder, reads=[] if has_lines else [Read(path, None)], edits=[edit])
    request = "\n".join(_texts_in(arguments))
    folder = os.path.join(folder, _text_at(arguments, "workdir", "dir_path"))
    if name in _PATCHES:
        return Touch(folder, edits=[*_patched(request, folder)])
    output = "\n".join(_texts_in(result))
    return Touch(folder, request=f"{name}\n{request}", output=output)


def _text_at(fields: Json, *keys: str) -> str:
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | Mapping):
        for part in value if isinstance(value, list) else value.values():
            yield from _texts_in(part)


def _range_read(arguments: Json, result: object) -> Lines | None:
    # Claude Code says what it gave, which is less than was asked if the file is long.
    given = object_at(result, "file") if isinstance(result, Mapping) else {}
    ends = [*list_at(arguments, "view_range"), None, None]
    first = _number(given.get("startLine"), *map(arguments.get, ("offset", "start_line")), ends[0])
    count = _number(given.get("numLines"), arguments.get("limit"))
    last = (first or 1) + count - 1 if count else _number(arguments.get("end_line"), ends[1])
    return (first or 1, last or sys.maxsize) if first or last else None


def _number(*values: object) -> int | None:
    """The first that can be a line's number. Copilot CLI has -1 for the end of the file."""
    return next((int(v) for v in map(str, values) if re.fullmatch(r"[1-9][0-9]{0,9}", v)), None)


def _replacements(arguments: Json) -> Iterator[tuple[str, str]]:
    for each in list_at(arguments, "edits") or [arguments]:
        for old, new in _REPLACEMENT_KEYS:
            if isinstance(each, Mapping) and _text_at(each, old):
                yield each[old], _text_at(each, new)


def _patched(patch: str, folder: str) -> Iterator[Edit]:
    """The format of Codex's `apply_patch`, which other clients have taken over."""
    _, *parts = re.split(_PATCHED_FILE, patch.replace("\r\n", "\n") + "\n")
    for path, moved_to, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        hunks = [hunk.split("\n") for hunk in re.split(r"(?m)^@@.*\n", body.split("\n***")[0])]
        replaced = [(_side(hunk, "-"), _side(hunk, "+")) for hunk in hunks if any(hunk)]
        yield Edit(os.path.join(folder, (moved_to or path).strip()), replaced)


def _side(hunk: list[str], sign: str) -> str:
    return "\n".join(line[1:] for line in hunk if line[:1] in ("", " ", sign)).strip("\n")
