"""Whether a session is this project's, and the ids that this project derives from keys."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256

from seqthink.domain.errors import JournalError
from seqthink.domain.ids import short_id
from seqthink.domain.projects import Identity, by_last_use, same_project
from seqthink.journal.index import projects
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.session_logs import SessionLogs
from seqthink.workspace.project import Project

_REMEMBERED_KEYS = 1000


class Membership:
    """Its methods may ask the catalog, so call them without holding a session's lock."""

    def __init__(self, logs: SessionLogs, catalog: Catalog, project: Project | None) -> None:
        self._logs, self._catalog, self._project = logs, catalog, project
        self._found: dict[tuple[bytes, Identity, str], str] = {}

    def includes(self, uses: Mapping[Identity, str]) -> bool:
        """Whether a session with these `projects` is ours. It need not be in the store."""
        if self._project is None:
            return False
        here = self._project.identities()
        return here[0] in uses or not self._ours(here, uses).isdisjoint(uses)

    def has(self, uses: Mapping[Identity, str]) -> bool:
        """`includes`, except that the sessions without a project count as one project."""
        return self.includes(uses) if self._project else not uses

    def id_for(self, key: str) -> str:
        """The id of this project's session for a retry key or a name, whether it exists or not.

        It derives from the project's path, as it always has, unless another repository took
        that one first.
        """
        if self._project is None:
            return self._derived("", key)
        # A tool may name its session in every write, and that must stay cheap.
        salt = self._logs.store.salt()
        if known := self._found.get((salt, self._project.last_identity(), key)):
            return known
        here = self._project.identities()
        usual, spare = self._ids([here[0]], key)
        found = self._existing([usual, spare])
        if not found and here[0] != Identity(here[0].path):  # a plain folder has no other paths
            found = self._existing(self._ids(sorted(self._ours(here, {})), key))
        if not found:
            # Another try of the same request may have made the session in the meantime.
            taken = self._uses(usual)
            return spare if taken and not self.includes(taken) else usual
        if len(self._found) >= _REMEMBERED_KEYS:
            self._found.clear()
        self._found[salt, here[0], key] = found
        return found

    def _ids(self, identities: Iterable[Identity], key: str) -> list[str]:
        scopes: list[str] = []
        for each in identities:
            scopes += [
                each.path,
                f"{each.path}\0{each.origin or each.first_commit or each.created}",
            ]
        return [self._derived(scope, key) for scope in dict.fromkeys(scopes)]

    def _derived(self, scope: str, key: str) -> str:
        return short_id(sha256(self._logs.store.salt() + f"{scope}\n{key}".encode()).digest())

    def _existing(self, session_ids: Iterable[str]) -> str | None:
        for session_id in session_ids:
            uses = self._uses(session_id)
            if uses is not None and (not uses or self.includes(uses)):
                return session_id
        return None

    def _uses(self, session_id: str) -> dict[Identity, str] | None:
        """None if there is no such session, and empty if it is too damaged to tell."""
        if not self._logs.store.has_log(session_id):
            return None
        with self._logs.locked(session_id, reading=True) as replayed:
            session = replayed.session
            if session is None:
                return {} if replayed.log.damage else None
            return None if session.deletion else dict(session.projects)

    def _ours(self, here: tuple[Identity, ...], more: Mapping[Identity, str]) -> set[Identity]:
        known: dict[Identity, str] = {}
        with suppress(JournalError):  # a write must not fail because the index is busy
            known = {} if self._catalog.has_no_store() else self._catalog.ask(projects.last_uses)
        return same_project(here, by_last_use({**more, **known}))
