"""Recognising an exported log that a program such as `jq` or an editor has written out again."""

import json
import re

from seqthink.domain.errors import JournalError

_FIRST_LINE = re.compile(r'\{"seq":1,.*,"prev":"0{64}","hash":"[0-9a-f]{64}"\}')


def refuse_if_reformatted(opening: bytes, *, looks_like_log: bool) -> None:
    """Such a file is valid JSON and no damaged log, so the usual advice to repair would mislead."""
    text = opening.decode(errors="replace").lstrip()
    try:
        event, end = json.JSONDecoder().raw_decode(text.removeprefix("[").lstrip())
    except (ValueError, RecursionError):
        return
    if not isinstance(event, dict) or event.get("seq") != 1 or "hash" not in event:
        return
    if event.get("prev") == "0" * 64 and not _FIRST_LINE.fullmatch(text[:end]):
        raise JournalError(
            "SESSION_CORRUPT" if looks_like_log else "INVALID_INPUT",
            "the file is a seqthink log that was reformatted: its keys were reordered, or its "
            "spacing or lines changed. Its hashes cover the exact bytes, so it cannot be verified. "
            "Use the file as it was exported, or a .json export, which may be reformatted.",
            line=1,
        )
