"""Recognising the JSON files of mcp-sequential-thinking 0.5 to 0.7 by their content."""

from typing import Any

from seqthink.domain.errors import bad_file, empty_file
from seqthink.domain.snapshot import Snapshot
from seqthink.files import parse_json, text_pieces
from seqthink.migrations import thoughts, worklog


def read_document(path: str, *, bounded: bool = True) -> dict[str, Any]:
    data = b"".join(text_pieces(path, bounded=bounded))
    if not data or data.isspace():
        raise empty_file()
    document = parse_json(data)
    if not isinstance(document, dict):
        raise bad_file("the file is JSON, but not an object, as every export is. Export it again.")
    return document


def content_of(document: dict[str, Any]) -> Snapshot | None:
    """None for a document that mcp-sequential-thinking did not write."""
    if document.get("format") == worklog.FORMAT:
        return worklog.read_archive(document)
    return thoughts.read_export(document) if "thoughts" in document else None
