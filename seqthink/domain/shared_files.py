"""The format of the files under .seqthink/shared/. docs/formats.md describes it.

A file is JSON that is laid out for a reviewer: first what was thought, then what only a replay
needs. Its name holds a hash of its values and not of its bytes, so it still verifies after git
has changed its line ends, or a formatter its layout. The hash shows an edit, but not who wrote the
file, so an edited one is read like any other.
"""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from seqthink.domain.errors import bad_file
from seqthink.domain.events import Completion
from seqthink.domain.references import session_in_name
from seqthink.domain.steps import Fingerprint, Source, Step

FORMAT, FORMAT_VERSION = "seqthink-shared", 1

_READ_BY_PEOPLE = ("session", "title", "shared_by", "git_branch", "continues", "outcome")
_STEP_BOOKKEEPING = ("at", "version", "position", "original_id", "settles")


class SharedFile(NamedTuple):
    """A session as it stood at one share, with only the steps that were new then."""

    session: str
    title: str
    shared_by: str
    shared_at: str
    created_at: str
    written_at: str
    version: int
    opened_by: str
    first_step: int  # its home had cleared the steps before this number
    step_count: int  # of its own steps, in this file and the earlier ones
    steps: Sequence[Step] = ()  # a link to an inherited step is a reference to its home
    git_branch: str | None = None
    continues: dict[str, int] | None = None
    outcome: Completion | None = None
    commit: str | None = None
    fingerprints: dict[str, list[Fingerprint | None]] | None = None  # as they were renewed
    option_sources: Sequence[Sequence[Source]] | None = None  # of the outcome's rejected options
    follows: str | None = None  # the name of the file before it
    last_step: int | None = None  # its rejected options are numbered on from this unshared step


def encoded(file: SharedFile) -> tuple[str, str]:
    """Its name and its text."""
    fields = {name: value for name, value in file._asdict().items() if value is not None}
    steps = [_split(step) for step in fields.pop("steps")]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **{name: fields.pop(name) for name in _READ_BY_PEOPLE if name in fields},
        "steps": [readable for readable, _ in steps],
        "for_replay": fields | {"steps": [bookkeeping for _, bookkeeping in steps]},
    }
    return _name_of(document), _laid_out(document, levels=3) + "\n"


def decoded(name: str, document: Any) -> SharedFile:
    """The types of its values are still unchecked."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise bad_file("it is no shared session")
    if document.get("format_version") != FORMAT_VERSION:
        raise bad_file("it is in a format that this version does not know. Upgrade seqthink")
    try:
        if document["session"] != session_in_name(name):
            raise bad_file("it holds another session than its name says")
        # Nothing under `for_replay` may stand in for a value that a reviewer would have read.
        hidden = {k: v for k, v in document["for_replay"].items() if k not in _READ_BY_PEOPLE}
        shown = {key: document[key] for key in _READ_BY_PEOPLE if key in document}
        steps = zip(document["steps"], hidden.pop("steps"), strict=True)
        return SharedFile(**shown, **hidden, steps=[_joined(*halves) for halves in steps])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise bad_file("it lacks a field, or has one that this version does not know") from None


def name_after_edit(name: str, document: Any) -> str | None:
    """The name that a checked file should have, or None if its values are as they were shared."""
    # jq and JavaScript save 60.0 as 60.
    as_written = [
        step | {"confidence": float(step["confidence"])}
        if step.get("confidence") is not None
        else step
        for step in document["steps"]
    ]
    names = _name_of(document), _name_of(document | {"steps": as_written})
    return None if name in names else names[0]


def _name_of(document: Mapping[str, Any]) -> str:
    digest = sha256(orjson.dumps(document, option=orjson.OPT_SORT_KEYS)).hexdigest()
    return f"{document['session']}.v{document['for_replay']['version']}.{digest[:20]}.json"


def _split(step: Step) -> tuple[dict[str, Any], dict[str, Any]]:
    readable = {"id": step.id, "kind": step.kind} | step._replace(continues=None).record()
    bookkeeping = {name: readable.pop(name) for name in _STEP_BOOKKEEPING if name in readable}
    if step.sources:
        sources: list[dict[str, Any]] = [dict(source) for source in step.sources]
        bookkeeping["fingerprints"] = [source.pop("fingerprint", None) for source in sources]
        readable["sources"] = sources
    return readable, bookkeeping


def _joined(readable: dict[str, Any], bookkeeping: dict[str, Any]) -> Step:
    step = Step(**readable, **{n: bookkeeping[n] for n in _STEP_BOOKKEEPING if n in bookkeeping})
    marks = zip(step.sources, bookkeeping.get("fingerprints", ()), strict=True)
    return step._replace(sources=[s | {"fingerprint": mark} if mark else s for s, mark in marks])


def _laid_out(value: Any, levels: int, indent: str = "") -> str:
    """JSON with a line for each member of its outer levels."""
    if not levels or not value or not isinstance(value, dict | list):
        return orjson.dumps(value).decode()
    inner = indent + "  "
    if isinstance(value, dict):
        lines = (f"{_laid_out(k, 0)}: {_laid_out(v, levels - 1, inner)}" for k, v in value.items())
    else:
        lines = (_laid_out(item, levels - 1, inner) for item in value)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"
