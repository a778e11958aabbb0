"""Telling what is wrong with the work tree's shared files."""

import os
from typing import NamedTuple

from seqthink.domain.errors import JournalError
from seqthink.files import text_pieces
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.shared_logs import RESTORE_ADVICE, SharedLogs, problem_line, shared_file
from seqthink.views.text import counted
from seqthink.workspace.project import Project
from seqthink.workspace.shared_folder import FOLDER

_NAMED = 3


class SharedVerdict(NamedTuple):
    file_count: int
    problems: list[str]

    @property
    def failure(self) -> JournalError | None:
        failed = f"{counted(len(self.problems), 'shared file')} did not verify. {RESTORE_ADVICE}"
        return JournalError("SESSION_CORRUPT", failed) if self.problems else None


class SharedChecks:
    def __init__(self, shared: SharedLogs, catalog: Catalog, project: Project | None) -> None:
        self._shared, self._catalog, self._project = shared, catalog, project
        self._told: list[str] = []

    def problems(self) -> list[str]:
        """A sentence for each shared file that is bad or missing."""
        found = {**self._shared.listing().problems, **self._catalog.shared_problems()}
        self._told = [problem_line(*problem) for problem in sorted(found.items())]
        return self._told

    def warnings(self) -> list[str]:
        """The problems that are new since the last call, few enough to go with an answer."""
        told = set(self._told)
        new = [problem for problem in self.problems() if problem not in told]
        more = f"`seqthink verify` names {len(new) - _NAMED:,} more."
        return new[:_NAMED] + [more] * (len(new) > _NAMED)

    def left_by_deletion(self, session_id: str) -> list[str]:
        if session_id not in self._shared.listing().names:
            return []
        return [f"Session {session_id} was shared, and is still read from its files in {FOLDER}/."]

    def check(self, session_id: str | None = None) -> SharedVerdict:
        """All the files, or one session's. They are read now, whatever the catalog knows."""
        files, listing = SharedLogs(self._project), self._shared.listing()
        ids = [id_ for id_ in listing.names if session_id in (None, id_)]
        found = dict(listing.problems) if session_id is None else {}
        for id_ in ids:
            found |= files.read(id_)[1].problems
        problems = [problem_line(*problem) for problem in sorted(found.items())]
        self._told = [*self._told, *problems]
        return SharedVerdict(sum(len(listing.names[id_]) for id_ in ids), problems)

    def check_file(self, path: str) -> SharedVerdict:
        content = b"".join(text_pieces(path))
        try:
            shared_file(os.path.basename(path), content)
        except JournalError as error:
            self._told = [problem_line(path, error.message)]
            return SharedVerdict(1, self._told)
        return SharedVerdict(1, [])
