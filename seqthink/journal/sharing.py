"""Writing a session into the work tree."""

import os
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain import events, limits
from seqthink.domain.errors import JournalError, no_project
from seqthink.domain.references import session_of
from seqthink.domain.session import LEGACY_SESSION
from seqthink.domain.shared_files import SharedFile, encoded
from seqthink.domain.shared_sessions import homes_lacking
from seqthink.files import save
from seqthink.journal.calls import Call, CallResult
from seqthink.journal.index.catalog import CONTINUES, IN_STORE, Catalog
from seqthink.journal.membership import Membership
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.session_logs import SessionLogs
from seqthink.journal.shared_logs import SharedLogs, shared_file
from seqthink.journal.transaction import transaction
from seqthink.views.inert import inert_json
from seqthink.views.redaction import MARK
from seqthink.views.text import counted
from seqthink.views.to_share import SharingScrubber, next_file
from seqthink.workspace.asking import person_name, work_tree_roots
from seqthink.workspace.project import Project
from seqthink.workspace.shared_folder import FOLDER, SharedFolder

_NAMED = 3


class Shared(NamedTuple):
    session_id: str
    path: str | None  # of the new file, from the work tree's root; None if nothing was new
    step_count: int = 0
    redactions: int = 0
    warnings: tuple[str, ...] = ()

    def summary(self) -> str:
        if self.path is None:
            return f"Nothing is new: {FOLDER}/ already has all of session {self.session_id}."
        news = counted(self.step_count, "step") if self.step_count else "the new state"
        redacted = f", with {counted(self.redactions, 'secret')} redacted" * bool(self.redactions)
        return (
            f"Shared {news} of {self.session_id} in {self.path}{redacted}. Read it, and commit it."
        )


class Sharing:
    def __init__(
        self,
        logs: SessionLogs,
        catalog: Catalog,
        neighbours: Neighbours,
        here: Membership,
        project: Project | None,
    ) -> None:
        self._logs, self._catalog, self._here, self._project = logs, catalog, here, project
        self._neighbours = neighbours

    def share(self, call: Call, session_id: str) -> Shared:
        project = self._project
        if project is None:
            raise no_project()
        with self._logs.reading(session_id) as session:
            projects = dict(session.projects)
        if self._logs.is_only_shared(session_id):
            return Shared(session_id, None, warnings=self._unshared_continuations(session_id))
        self._check_shareable(session_id, self._here.includes(projects))

        files, folder = SharedLogs(project), SharedFolder(project.root)  # even with --no-shared
        already, by = files.joined(session_id), person_name(project)
        roots = [*work_tree_roots(project), project.root, *(each.path for each in projects)]
        scrubber = SharingScrubber(roots, self._aliases())
        with self._logs.reading(session_id) as session:
            if session.damage:
                raise session.damage.with_traceback(None)
            file, last_step = next_file(session, already, scrubber, by, now()), session.last_ordinal
            is_marked = session.shared_through >= last_step
        closed_unseen = self._unshared_closers(session_id, files)
        shared = _add(folder, file, files) if file else Shared(session_id, None)
        if file or not is_marked or call.arguments is not None:
            with transaction(self._logs, session_id, call) as log:
                self._logs.store.mark_changed(session_id)
                event = events.Exported(shared.step_count, last_step)
                log.append(event, arguments=call.audited_arguments())
            call.report(CallResult())
        return shared._replace(warnings=(*shared.warnings, *closed_unseen))

    def _unshared_closers(self, session_id: str, files: SharedLogs) -> list[str]:
        """Without the steps that closed them, a reader would take this session's steps for live."""
        with self._neighbours.reading(session_id) as session:
            closers = (session.history.status(step.id).by for step in session.history.steps)
            foreign = {by for by in closers if by and ":" in by}
        named = ", ".join(sorted(_homes_of_unshared(foreign, files)))
        warning = (
            f"Steps of {named} that {FOLDER}/ lacks have closed some of this session's, which "
            "others will see as live. Share those too."
        )
        return [warning] * bool(named)

    def _unshared_continuations(self, session_id: str) -> tuple[str, ...]:
        """A model may send the old id, and must not conclude that its own steps are shared."""
        where = f"{CONTINUES} AND {IN_STORE} AND last_step > shared_through"
        return tuple(
            f"Session {found.id} continues it here, and has more. Share that one."
            for found in self._catalog.select(where, [session_id, 0], _NAMED)
        )

    def _check_shareable(self, session_id: str, is_here: bool) -> None:
        if session_id == LEGACY_SESSION:
            raise JournalError(
                "INVALID_INPUT",
                f"every store has a session {LEGACY_SESSION}, for all its projects. Export it, "
                "import it with `--copy`, and share the copy.",
            )
        if not is_here:
            raise JournalError(
                "INVALID_INPUT",
                f"session {session_id} is in another project. Share it there, or if it belongs "
                f"here, run `seqthink adopt {session_id}` first.",
            )

    def _aliases(self) -> dict[str, str]:
        import tempfile  # slow to import, and a hook shares nothing

        store = self._logs.store.root
        named = {tempfile.gettempdir(): "$TMPDIR", store: "$STORE", os.path.expanduser("~"): "~"}
        return named | {os.path.realpath(folder): name for folder, name in named.items()}


def _add(folder: SharedFolder, file: SharedFile, files: SharedLogs) -> Shared:
    name, text = encoded(file)
    content, path = inert_json(text).encode(), os.path.join(folder.path, name)
    if len(content) > limits.SHARED_FILE_BYTES:
        raise JournalError(
            "INVALID_INPUT",
            f"a shared file holds at most {limits.SHARED_FILE_BYTES >> 20} MiB. "
            "Hand this session over with `seqthink export`.",
        )
    try:
        shared_file(name, content)  # a file is never changed, so none may go out that is refused
    except JournalError as error:
        problem = f"the session cannot be shared, because as a file {error.message}."
        raise JournalError("INVALID_INPUT", f"{problem} Use `seqthink export`.") from None
    try:
        folder.prepare()
        save(path, content)
        os.chmod(path, 0o644)  # like the files around it; the store's are private
    except OSError as error:
        raise JournalError(
            "STORAGE_ERROR", f"{FOLDER} cannot be written ({error.strerror}). Check its rights."
        ) from error
    warnings = _unshared_targets(file, files)
    if folder.is_ignored(name):
        warnings.append(
            f"Git ignores {FOLDER}/, so this file will not be committed. "
            f"`git check-ignore -v {FOLDER}/{name}` shows the rule to change."
        )
    return Shared(file.session, f"{FOLDER}/{name}", len(file.steps), text.count(MARK), (*warnings,))


def _unshared_targets(file: SharedFile, files: SharedLogs) -> list[str]:
    targets = {target for step in file.steps for _, target in step.links() if ":" in target}
    homes = {id_: theirs for id_ in file.continues or () if (theirs := files.joined(id_))}
    lacking = {*_homes_of_unshared(targets, files), *homes_lacking(file, homes)}
    named = ", ".join(sorted(lacking))
    warning = f"It rests on steps of {named} that {FOLDER}/ lacks. Share those too."
    return [warning] * bool(lacking)


def _homes_of_unshared(references: set[str], files: SharedLogs) -> set[str]:
    found = {id_: files.joined(id_) for id_ in set(map(session_of, references))}
    there = {f"{id_}:{step.id}" for id_, theirs in found.items() if theirs for step in theirs.steps}
    return set(map(session_of, references - there))
