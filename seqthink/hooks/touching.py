"""Which files a client's tool read or edited."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

_READERS = frozenset(
    {"cat", "sed", "head", "tail", "nl", "less", "bat", "awk", "grep", "rg", "get-content", "type"}
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"
_COMMAND_CHARS = 4000  # a longer one holds a script or a file's content


class Touch(NamedTuple):
    paths: tuple[str, ...] = ()  # absolute
    edited: bool = False


def of_file(path: object, folder: str, *, edited: bool) -> Touch:
    return Touch((os.path.join(folder, path),), edited) if isinstance(path, str) else Touch()


def of_patch(patch: object, folder: str) -> Touch:
    names = re.findall(_PATCHED, patch) if isinstance(patch, str) else []
    return Touch(tuple(os.path.join(folder, name) for name in names), bool(names))


def of_command(command: object, folder: str) -> Touch:
    """The files that a shell command shows. What it does not name plainly is passed over."""
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str):
        return Touch()
    if (patched := of_patch(command, folder)).paths:
        return patched
    paths: list[str] = []
    edited = False
    for program, *words in _simple_commands(command[:_COMMAND_CHARS]):
        name = os.path.basename(program).lower()
        if name == "cd" and words:
            folder = os.path.join(folder, os.path.expanduser(words[-1]))
        elif name in _SHELLS and len(words) == 2 and words[0] in ("-c", "-lc"):
            inner = of_command(words[1], folder)
            paths += inner.paths
            edited |= inner.edited
        elif name in _READERS:
            files = list(filter(os.path.isfile, (os.path.join(folder, word) for word in words)))
            paths += files
            edited |= bool(files) and name == "sed" and any(word[:2] == "-i" for word in words)
    return Touch(tuple(paths), edited)


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    lexer.escape = "" if os.name == "nt" else "\\"
    words: list[str] = []
    try:
        for word in lexer:
            if word == "<<":  # what follows is a document, not commands
                break
            if word and not word.strip(";&|()\n"):
                if words:
                    yield words
                words = []
            else:
                words.append(word)
    except ValueError:  # a quote is left open
        return
    if words:
        yield words
