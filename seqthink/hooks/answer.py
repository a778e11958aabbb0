"""Answering one hook event, from stdin to stdout."""

import json
import os
import sys
from contextlib import closing, suppress

from seqthink.hooks.dialects import DIALECTS
from seqthink.hooks.events import folder_in, read_event
from seqthink.read.view import Reader
from seqthink.storage.location import store_root
from seqthink.storage.store import Store


def answer_event(
    client: str, store: str | None = None, project: str | None = None, no_shared: bool = False
) -> None:
    with suppress(Exception):  # whatever is wrong here, the client must be able to go on
        event = read_event()
        # The hook must arrive at its server's project, and Codex's server gets no variables.
        named = os.environ.get("CLAUDE_PROJECT_DIR") if client != "codex" else None
        folder = project or named or folder_in(event) or "."
        with closing(Reader(Store(store_root(store)), folder, shared=not no_shared)) as reader:
            if reply := DIALECTS[client](reader, event):
                sys.stdout.buffer.write(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
                sys.stdout.flush()


def answer_plain_command(words: list[str]) -> bool:
    """Answer if these are arguments as `setup` writes them. The full parser takes any others."""
    client, *rest = [word for word in words if word != "--no-shared"] or [""]
    options = dict(zip(rest[::2], rest[1::2], strict=False))
    if client not in DIALECTS or len(rest) % 2 or options.keys() - {"--store", "--project"}:
        return False
    answer_event(client, options.get("--store"), options.get("--project"), "--no-shared" in words)
    return True
