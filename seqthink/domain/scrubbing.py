"""Copies of steps, sessions and stored records without their secrets.

A text is redacted before anything shortens it, since half a secret is no longer recognised.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from seqthink.domain import limits
from seqthink.domain.history import History
from seqthink.domain.redaction import MARK, is_secret, redact, without_cut_words
from seqthink.domain.steps import Step
from seqthink.domain.text import clip, title_from

if TYPE_CHECKING:
    from seqthink.domain.events import Record
    from seqthink.domain.session import Session


_TEXT_FIELDS = (
    "tags",
    "axioms",
    "challenged",
    "sources",
    "label",
    "details",
    "original_id",
    "author",
)
_NAME_FIELDS = ("branch", "stage", "merges", "abandons")


class Scrubber:
    """Counts the secrets that it removes. Paths under `folders` become relative."""

    def __init__(self, folders: Sequence[str] = (), *, secrets: bool = True) -> None:
        self.count = 0
        self._secrets = secrets
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        # A top-level folder such as /app reveals nothing, and in a step it is often a URL path.
        telling = [folder for folder in folders if re.search(r"\w[/\\]", folder)]
        self._folders = sorted(telling, key=len, reverse=True)

    def session(self, session: "Session") -> "Session":
        clean = session.copy()
        steps, applies = map(self.step, session.history.all_steps), session.history.statuses.applies
        clean.history = History(steps, None, self.value(applies), as_written=True).unredacted()
        clean.title = self.title(session)
        clean.completion = self.value(session.completion)
        clean.analyses = self.value(session.analyses)
        clean.project = self.value(session.project)
        clean.requests = {}  # their receipts hold the unredacted steps
        return clean

    def text(self, text: str) -> str:
        if self._secrets:
            text, found = redact(text)
            self.count += found
        if not any(map(text.__contains__, self._folders)):
            return text
        either = "|".join(map(re.escape, self._folders))
        folder = rf"(?<![\w.-])(?:file://)?(?:{either})(?:([/\\](?=[\w.]))|(?![\w-]|\.\w))"
        return re.sub(folder, lambda found: "" if found[1] else ".", text)

    def value(self, value: Any) -> Any:
        """Any JSON value, with every string in it scrubbed."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self._name(key): self._member(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple) and value:
            return [self.value(item) for item in value]
        return value

    def record(self, record: "Record") -> "Record":
        """A log's line. Its title, messages and arguments may have been cut within a secret."""
        clean: Record = self.value(record)
        if "session" in record:
            first_text = next((step.get("text") for step in record.get("steps", ())), None)
            clean["session"]["title"] = self._title(record["session"]["title"], first_text)
        if isinstance(record.get("arguments"), str):
            clean["arguments"] = without_cut_words(clean["arguments"] + "…")
        if "message" in record.get("error", ()):
            clean["error"]["message"] = without_cut_words(clean["error"]["message"])
        if record.get("warnings"):
            clean["warnings"] = list(map(without_cut_words, clean["warnings"]))
        return clean

    def title(self, session: "Session") -> str:
        steps = session.history.steps
        return self._title(session.title, steps[0].text if steps else None)

    def _title(self, title: str, first_text: object) -> str:
        """A title made from the first step is made again, from that step's whole text."""
        if isinstance(first_text, str) and title == title_from(first_text):
            count = self.count  # its secrets count once, with the step
            title, self.count = title_from(self.text(first_text)), count
            return title
        if self._secrets:
            title = without_cut_words(title)
        return clip(self.text(title), limits.TITLE_CHARS)

    def _member(self, key: str, value: Any) -> Any:
        # In {"password": "…"} only the key tells that the value is a secret.
        if self._secrets and isinstance(value, str) and is_secret(key, value):
            self.count += 1
            return MARK
        return self.value(value)

    def step(self, step: Step) -> Step:
        fields = {name: self.value(v) for name in _TEXT_FIELDS if (v := getattr(step, name))}
        fields |= {name: self._name(v) for name in _NAME_FIELDS if (v := getattr(step, name))}
        return step._replace(text=clip(self.text(step.text), limits.NOTE_CHARS), **fields)

    def _name(self, name: str) -> str:
        """Names that differ only in a secret must stay apart, or two branches would become one."""
        if name not in self._names:
            clean = self.text(name)
            if clean != name and clean in self._taken:
                clean = f"{clean} {len(self._taken)}"
            self._names[name] = clean
            self._taken.add(clean)
        return self._names[name]
