"""Which of a client's files holds seqthink's entry or hooks."""

from functools import reduce
from pathlib import Path

from seqthink.hooks.events import Json, object_at
from seqthink.repo.project import find_project
from seqthink.setup.client import SERVER_NAME, Client, is_in_project
from seqthink.setup.drafts import Drafts


class Places:
    """The entry and the hooks each have a usual file, and may have a personal one."""

    def __init__(self, client: Client, root: str, files: Drafts) -> None:
        self._client, self._root, self._files = client, root, files
        existing = (file for file in client.read_files if files.path(file).exists())
        self.usual = next(existing, client.file)  # for the entry

    def personal(self, file: str) -> str | None:
        return self._client.personal.get(self._client.file if file == self.usual else file)

    def is_for_all_projects(self, file: str) -> bool:
        is_personal = file in self._client.personal.values()
        return is_personal and not is_in_project(file) and not self._client.projects_key

    def candidates(self, usual: str) -> list[str]:
        """Where to look for what belongs in the usual file. The client prefers the first."""
        personal = self.personal(usual)
        if personal and not self.is_for_all_projects(personal):
            return [personal, usual]
        # What the person has for all projects is not this one's, if it has an entry of its own.
        return [usual, personal] if personal and self.entry_in(self.usual) is None else [usual]

    def entry_file(self) -> str:
        holders = (file for file in self.candidates(self.usual) if self.entry_in(file) is not None)
        return next(holders, self.usual)

    def entry_in(self, file: str) -> Json | None:
        *parents, last = self.keys(file)
        entry = reduce(object_at, parents, self._files.read(file)).get(last)
        return entry if isinstance(entry, dict) else None

    def keys(self, file: str) -> list[str]:
        """The way to the entry in a file."""
        keys = [self._client.key, SERVER_NAME]
        if self._client.projects_key and file != self.usual:
            project = find_project(self._root)
            folder = Path(project.path if project else self._root).as_posix()
            return [self._client.projects_key, folder, *keys]
        return keys
