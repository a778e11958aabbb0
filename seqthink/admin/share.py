"""Writing a session into the work tree."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain import events, limits
from seqthink.domain.card import card_of
from seqthink.domain.errors import JournalError, no_project, passing_over_bad_logs
from seqthink.domain.projects import Identity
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
from seqthink.views.outcome import with_outcome_steps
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
            return f"Nothing is new to share from session {self.session_id}."
        news = counted(self.step_count, "step") if self.step_count else "the new state"
        redacted = f", with {counted(self.redactions, 'secret')} redacted"
        where = self.path + redacted if self.redactions else self.path
        return f"Shared {news} of {self.session_id} in {where}. Read it, and commit it."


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
        warning = f"It is recorded, but not shared: {error.message}"
        return Shared(session_id, None, warnings=(warning,))


def share(logs: LockedLogs, call: Call, session_id: str, *, automatic: bool = False) -> Shared:
    """An `automatic` one replaces the session's drafts: its files that git does not know yet."""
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
    # The files are listed before the log is read, so the new one has all that the drafts had.
    names = files.listing().names.get(session_id, [])
    drafts = folder.untracked(names) if automatic else []
    kept = Listing({session_id: [name for name in names if name not in drafts]})
    already, _problems = files.files(session_id, kept).parse()
    scrubber, by = _scrubber(project, projects, logs.store.root), person_name(project)

    with view.session(session_id) as session:
        if session.damage:
            raise session.damage.with_traceback(None)
        file = next_file(session, already, scrubber, by, now(), lessons=not automatic)
        history, warnings = session.history, _left_as_they_are(session, already)
        absent = next((s for s in history.steps if not holds(history.applies(s.id))), None)
        shared_through = absent.ordinal - 1 if absent else session.last_ordinal
        if file:  # others may close a dead end that went out without its work
            sent = (step.ordinal for step in file.steps)
            shared_through = max(shared_through, file.last_step or 0, *sent)
        is_logged = session.shared_through >= shared_through
        if absent and not automatic:
            away = card_of(history, absent.id).whereabouts
            warnings.append(f"Only the dead ends of its work ({away}) can be shared here.")
        closers = {history.status(step.id).by or "" for step in history.steps}
    warnings += _unshared_closers(closers, files)

    shared = Shared(session_id, None)
    if file:
        shared = _add(project, folder, file, files)
        _remove_drafts(folder, drafts)
    if file or not is_logged or call.arguments is not None:  # a tool's call is always logged
        event = events.Exported(shared.step_count, shared_through, automatic or None)
        with logs.transaction(session_id, call) as log:
            log.append(event, arguments=call.audited_arguments())
        call.report(CallResult())
    return shared._replace(warnings=(*shared.warnings, *warnings))


def _remove_drafts(folder: SharedFolder, drafts: list[str]) -> None:
    for name in folder.untracked(drafts):  # asked again, since one may be staged by now
        with suppress(OSError):  # two files that overlap do no harm
            os.remove(os.path.join(folder.path, name))


def _left_as_they_are(session: Session, already: SharedSession | None) -> list[str]:
    """A shared file can only add, so it cannot pass on that something was taken away."""
    if already is None:
        return []
    still_seen = []
    if any(step.id not in session.history.by_id for step in already.steps):
        still_seen.append("the steps that were cleared")
    if already.outcomes and session.is_open:
        still_seen.append("its outcome")
    remedy = f"To take that back, remove its files from {FOLDER}/ with git, and share it again."
    return [f"Others still see {' and '.join(still_seen)}. {remedy}"] if still_seen else []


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


def _scrubber(project: Project, projects: Iterable[Identity], store: str) -> SharingScrubber:
    """It takes out this machine's paths as well as secrets."""
    import tempfile  # slow to import, and most commands share nothing

    roots = [tree.root for tree in project.work_trees()]
    roots += [project.root, *(each.path for each in projects)]
    aliases = {tempfile.gettempdir(): "$TMPDIR", store: "$STORE", os.path.expanduser("~"): "~"}
    aliases |= {os.path.realpath(folder): name for folder, name in aliases.items()}
    return SharingScrubber(roots, aliases)


def _add(project: Project, folder: SharedFolder, file: SharedFile, files: SharedFiles) -> Shared:
    name, text = encoded(file)
    content = inert_json(text).encode()
    _check_readable(name, content)
    _save(project, folder, name, content)
    warnings = _unshared_grounds(file, files)
    if folder.is_ignored(name):
        warnings.append(
            f"Git ignores {FOLDER}/, so this file will not be committed. "
            f"`git check-ignore -v {FOLDER}/{name}` shows the rule to change."
        )
    return Shared(file.session, f"{FOLDER}/{name}", len(file.steps), text.count(MARK), (*warnings,))


def _check_readable(name: str, content: bytes) -> None:
    """A file is never changed, so none may go out that its readers would refuse."""
    if len(content) > limits.SHARED_FILE_BYTES:
        raise JournalError(
            "INVALID_INPUT",
            f"a shared file holds at most {limits.SHARED_FILE_BYTES >> 20} MiB. "
            "Hand this session over with `seqthink export`.",
        )
    try:
        parse_shared_file(name, content)
    except JournalError as error:
        problem = f"the session cannot be shared, because as a file {error.message}."
        raise JournalError("INVALID_INPUT", f"{problem} Use `seqthink export`.") from None


def _save(project: Project, folder: SharedFolder, name: str, content: bytes) -> None:
    path = os.path.join(folder.path, name)
    try:
        folder.prepare()
        # The scratch file goes in git's folder, so a crash leaves nothing for `git add` to pick up.
        git_dir = project.checkout.git_dir if project.checkout else folder.path
        is_same_disk = os.stat(git_dir).st_dev == os.stat(folder.path).st_dev
        save(path, content, git_dir if is_same_disk and os.access(git_dir, os.W_OK) else "")
        os.chmod(path, 0o644)  # like the files around it; the store's are private
    except OSError as error:
        raise JournalError(
            "STORAGE_ERROR", f"{FOLDER} cannot be written ({error.strerror}). Check its rights."
        ) from error


def _unshared_closers(closers: Iterable[str], files: SharedFiles) -> list[str]:
    named = ", ".join(sorted(_homes_of_unshared(closers, files)))
    warning = (
        f"Steps of {named} that {FOLDER}/ lacks have closed some of this session's, which "
        "others will see as live. Share those too."
    )
    return [warning] if named else []


def _unshared_grounds(file: SharedFile, files: SharedFiles) -> list[str]:
    """A warning if the file links to steps, or inherits steps, that the work tree's files lack."""
    targets = (target for step in file.steps for _, target in step.links())
    homes = {id_: theirs for id_ in file.continues or () if (theirs := files.session(id_))}
    lacking = _homes_of_unshared(targets, files)
    lacking.update(homes_lacking(file.continues or {}, file.first_step, homes))
    named = ", ".join(sorted(lacking))
    warning = f"It rests on steps of {named} that {FOLDER}/ lacks. Share those too."
    return [warning] if named else []


def _homes_of_unshared(step_ids: Iterable[str], files: SharedFiles) -> set[str]:
    """The other sessions whose files lack one of these steps."""
    references = set(filter(session_of, step_ids))
    for home in set(map(session_of, references)):
        with passing_over_bad_logs(), files.reading(home) as session:
            references -= {f"{home}:{id_}" for id_ in with_outcome_steps(session).history.by_id}
    return set(map(session_of, references))
