"""Writing a session into the work tree."""

import os
from contextlib import suppress
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain import events, limits
from seqthink.domain.card import card_of
from seqthink.domain.errors import JournalError, no_project
from seqthink.domain.redaction import MARK
from seqthink.domain.references import LEGACY_SESSION, is_legacy, session_of
from seqthink.domain.session import Session
from seqthink.domain.shared_files import SharedFile, encoded
from seqthink.domain.shared_sessions import SharedSession, homes_lacking
from seqthink.domain.statuses import holds
from seqthink.domain.text import counted
from seqthink.files import save
from seqthink.hooks.set_aside import follow_the_work
from seqthink.origins.shared import SharedFiles, parse_shared_file
from seqthink.read.view import View
from seqthink.repo.project import Project, person_name
from seqthink.repo.shared_folder import FOLDER, Listing, SharedFolder
from seqthink.views.inert import inert_json
from seqthink.views.to_share import SharingScrubber, next_file
from seqthink.write.calls import Call, CallResult
from seqthink.write.transaction import LockedLogs

_NAMED = 3
_HAS_THOUGHTS = "This session has numbered thoughts, so it is shared only on request."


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


def auto_share(logs: LockedLogs, session_id: str) -> Shared:
    """After a write. It never fails, since the step is safe and the next write shares it too."""
    view = logs.reader.view()
    try:
        has_files = SharedFiles(view.project).has(session_id)
        if not (view.project and (has_files or view.sessions.worth_sharing(session_id))):
            return Shared(session_id, None)
        with view.alone(session_id) as session:
            if any(step.number for step in session.history.steps):
                return Shared(session_id, None, warnings=(_HAS_THOUGHTS,))
        return share(logs, Call("share"), session_id, automatic=True)
    except JournalError as error:
        return Shared(
            session_id, None, warnings=(f"It is recorded, but not shared: {error.message}",)
        )


def share(logs: LockedLogs, call: Call, session_id: str, *, automatic: bool = False) -> Shared:
    """An `automatic` one replaces the session's files that git does not know yet."""
    view, project = logs.reader.view(whole=True), logs.reader.project
    if project is None:
        raise no_project()
    with view.alone(session_id) as session:
        projects, is_from_repository = dict(session.projects), session.shared_by is not None
    if is_from_repository:
        return Shared(session_id, None, warnings=_unshared_continuations(view, session_id))
    _check_shareable(session_id, view.includes(projects))

    follow_the_work(view)  # or a draft from another git branch would go out with this one
    files, folder = SharedFiles(project), SharedFolder(project.root)  # even with --no-shared
    # The files are listed before the log is read, so the new one has all that the replaced had.
    names = files.listing().names.get(session_id, [])
    drafts = folder.untracked(names) if automatic else []
    kept = Listing({session_id: [name for name in names if name not in drafts]})
    already, by = files.files(session_id, kept).parse()[0], person_name(project)
    roots = [
        *(tree.root for tree in project.work_trees()),
        project.root,
        *(each.path for each in projects),
    ]
    scrubber = SharingScrubber(roots, _aliases(logs.store.root))
    with view.session(session_id) as session:
        if session.damage:
            raise session.damage.with_traceback(None)
        file = next_file(session, already, scrubber, by, now(), lessons=not automatic)
        warnings, history = _left_as_they_are(session, already), session.history
        absent = [step for step in history.steps if not holds(history.applies(step.id))]
        last_step = absent[0].ordinal - 1 if absent else session.last_ordinal
        is_marked = session.shared_through >= last_step
        if absent and not automatic:
            away = card_of(history, absent[0].id).whereabouts
            warnings.append(f"Only the dead ends of its work ({away}) are shared.")
        closers = (session.history.status(step.id).by for step in session.history.steps)
        foreign_closers = {by for by in closers if by and ":" in by}
    # Without the steps that closed them, a reader would take this session's steps for live.
    if named := ", ".join(sorted(_homes_of_unshared(foreign_closers, files))):
        warnings.append(
            f"Steps of {named} that {FOLDER}/ lacks have closed some of this session's, which "
            "others will see as live. Share those too."
        )
    shared = _add(project, folder, file, files) if file else Shared(session_id, None)
    for name in folder.untracked(drafts) if file else ():  # asked again: one may be staged by now
        with suppress(OSError):  # two files that overlap do no harm
            os.remove(os.path.join(folder.path, name))
    if file or not is_marked or call.arguments is not None:
        with logs.transaction(session_id, call) as log:
            log.append(
                events.Exported(shared.step_count, last_step, automatic or None),
                arguments=call.audited_arguments(),
            )
        call.report(CallResult())
    return shared._replace(warnings=(*shared.warnings, *warnings))


def _left_as_they_are(session: Session, already: SharedSession | None) -> list[str]:
    """A shared file can only add, so it cannot pass on that something was taken away."""
    if already is None:
        return []
    cleared = any(step.id not in session.history.by_id for step in already.steps)
    things = ["the steps that were cleared"] * cleared + ["its outcome"] * bool(
        already.outcomes and session.is_open
    )
    remedy = f"To take that back, remove its files from {FOLDER}/ with git, and share it again."
    return [f"Others still see {' and '.join(things)}. {remedy}"] if things else []


def _unshared_continuations(view: View, session_id: str) -> tuple[str, ...]:
    """A model may send the old id, and must not conclude that its own steps are shared."""
    later = view.sessions.unshared(each.id for each in view.sessions.continuing(session_id))
    return tuple(
        f"Session {each.id} continues it here, and has more. Share that one."
        for each in later[:_NAMED]
    )


def _check_shareable(session_id: str, is_here: bool) -> None:
    if is_legacy(session_id):
        raise JournalError(
            "INVALID_INPUT",
            f"every clone has a session {LEGACY_SESSION} of its own. Export it, import it with "
            "`--copy`, and share the copy.",
        )
    if not is_here:
        raise JournalError(
            "INVALID_INPUT",
            f"session {session_id} is in another project. Share it there, or if it belongs "
            f"here, run `seqthink adopt {session_id}` first.",
        )


def _aliases(store: str) -> dict[str, str]:
    import tempfile  # slow to import, and most commands share nothing

    named = {tempfile.gettempdir(): "$TMPDIR", store: "$STORE", os.path.expanduser("~"): "~"}
    return named | {os.path.realpath(folder): name for folder, name in named.items()}


def _add(project: Project, folder: SharedFolder, file: SharedFile, files: SharedFiles) -> Shared:
    name, text = encoded(file)
    content, path = inert_json(text).encode(), os.path.join(folder.path, name)
    if len(content) > limits.SHARED_FILE_BYTES:
        raise JournalError(
            "INVALID_INPUT",
            f"a shared file holds at most {limits.SHARED_FILE_BYTES >> 20} MiB. "
            "Hand this session over with `seqthink export`.",
        )
    try:
        parse_shared_file(
            name, content
        )  # a file is never changed, so none may go out that is refused
    except JournalError as error:
        problem = f"the session cannot be shared, because as a file {error.message}."
        raise JournalError("INVALID_INPUT", f"{problem} Use `seqthink export`.") from None
    try:
        folder.prepare()
        # A crash must leave nothing for `git add` to pick up.
        git_dir = project.checkout.git_dir if project.checkout else folder.path
        is_same_disk = os.stat(git_dir).st_dev == os.stat(folder.path).st_dev
        save(path, content, git_dir if is_same_disk and os.access(git_dir, os.W_OK) else "")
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


def _unshared_targets(file: SharedFile, files: SharedFiles) -> list[str]:
    targets = {target for step in file.steps for _, target in step.links() if ":" in target}
    homes = {id_: theirs for id_ in file.continues or () if (theirs := files.session(id_))}
    lacking = {
        *_homes_of_unshared(targets, files),
        *homes_lacking(file.continues or {}, file.first_step, homes),
    }
    named = ", ".join(sorted(lacking))
    warning = f"It rests on steps of {named} that {FOLDER}/ lacks. Share those too."
    return [warning] * bool(lacking)


def _homes_of_unshared(references: set[str], files: SharedFiles) -> set[str]:
    found = {id_: files.session(id_) for id_ in set(map(session_of, references))}
    there = {f"{id_}:{step.id}" for id_, theirs in found.items() if theirs for step in theirs.steps}
    return set(map(session_of, references - there))
