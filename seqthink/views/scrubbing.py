"""A copy of a session without its secrets.

Exports render the copy, so that all text is redacted, and redacted before it is shortened.
"""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any

from seqthink.domain import limits
from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.views.redaction import MARK, is_secret, redact, without_cut_word
from seqthink.views.text import clip, title_from

_TEXT_FIELDS = ("tags", "axioms", "challenged", "sources", "label", "details", "original_id")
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
        either = "|".join(map(re.escape, self._folders))
        self._folder = re.compile(
            rf"(?<![\w.-])(?:file://)?(?:{either})(?:([/\\](?=[\w.]))|(?![\w-]|\.\w))"
        )

    def session(self, session: Session) -> Session:
        clean = copy(session)
        clean.history = History(map(self._step, session.history.all_steps))
        clean.title = self._title(session, clean.history)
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
        return self._folder.sub(lambda found: "" if found[1] else ".", text)

    def value(self, value: Any) -> Any:
        """Any JSON value, with every string in it scrubbed."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self._name(key): self._member(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple) and value:
            return [self.value(item) for item in value]
        return value

    def _title(self, session: Session, clean: History) -> str:
        """A title made from the first step may end in half a secret, which no pattern finds."""
        steps, title = session.history.steps, session.title
        if steps and title == title_from(steps[0].text):
            return title_from(clean.steps[0].text)
        if self._secrets:
            title = without_cut_word(title)
        return clip(self.text(title), limits.TITLE_CHARS)

    def _member(self, key: str, value: Any) -> Any:
        # In {"password": "…"} only the key tells that the value is a secret.
        if self._secrets and isinstance(value, str) and is_secret(key, value):
            self.count += 1
            return MARK
        return self.value(value)

    def _step(self, step: Step) -> Step:
        fields = {name: self.value(getattr(step, name)) for name in _TEXT_FIELDS}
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
