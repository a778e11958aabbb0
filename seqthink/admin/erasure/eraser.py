"""Erasing a step's text, or any text, from the whole store.

Each log is rewritten by itself. After a crash or a failure, the same erasure finishes the rest.

Each format escapes and wraps text in its own way, so only letters and digits are compared.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, cast

from seqthink.admin.delete import purge_copies
from seqthink.admin.erasure.log_files import LogChange, LogFiles
from seqthink.admin.erasure.records import ERASED, Needle, Target
from seqthink.domain.codec import decode
from seqthink.domain.errors import Code, JournalError, as_storage_errors, unknown_session
from seqthink.domain.events import steps_in
from seqthink.domain.history import History
from seqthink.domain.redaction import MARK, redact, secrets_in
from seqthink.domain.references import is_session_id
from seqthink.domain.steps import Step
from seqthink.origins.origin import StoredLog
from seqthink.read.view import Reader
from seqthink.repo.shared_folder import FOLDER, SharedFolder
from seqthink.storage.copies import copies_in
from seqthink.storage.files import read_file
from seqthink.storage.store import CALLS, SESSIONS, SET_ASIDE, TRACES
from seqthink.write.calls import Call

_SHORTEST_TEXT = 4
_WAS_ERASED = b'"type":"text_erased"'

_ESCAPED_CHARACTER = re.compile(r"\\+u([0-9a-fA-F]{4})")
_LINE_BREAK_OR_ENTITY = re.compile(r"\\+[nrt]|<br/?>|#\d+;")
_NO_LETTER = re.compile(r"[\W_]+")
# A summary or a diagram has only the start of a long text.
_START_CHARS = 40
_TELLING_PIECE = 16


class Erasure(NamedTuple):
    """What an erasure changed, and where the text still is."""

    session_ids: list[str]  # of the logs that were rewritten
    step_ids: list[str]  # as `SESSION:STEP`
    lines: int
    quarantined_files: int
    still_in: list[str]  # the paths of exports, shared files and copies
    warnings: list[str]


class Eraser:
    """Without a call, its methods only tell what they would do."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._store, self._project = reader, reader.store, reader.project

    def step(self, session_id: str, step_id: str) -> Step:
        """Also one that a cleared history has left behind in the log."""
        if not self._store.has_log(session_id) and self._reader.shared.has(session_id):
            raise JournalError(
                "INVALID_INPUT",
                f"session {session_id} is only in {FOLDER}/, whose files seqthink never changes. "
                "`seqthink erase --text` names those that hold a text, for you to remove with git.",
            )
        if not self._store.has_log(session_id):
            raise unknown_session(session_id, "`seqthink list`")
        with closing(StoredLog(self._store, SESSIONS, session_id).records()) as records:
            history = History(step for r in records for step in steps_in(decode(r).event))
        if step := history.find(step_id):
            return step
        raise JournalError(  # it does not repeat `step_id`, which may be the secret itself
            "INVALID_REFERENCE",
            f"session {session_id} has no such step. `seqthink replay` shows its ids, and "
            "`seqthink erase --text` asks for a text to erase.",
        )

    def erase_step(self, session_id: str, step_id: str, call: Call | None) -> Erasure:
        step = self.step(session_id, step_id)
        target = Target.of_step(session_id, step.id, step.text)
        texts = [step.text, *secrets_in(step.text), *pieces_around_secrets(step.text)]
        return self._erase(target, texts if target.needles else [], call)

    def erase_text(self, text: str, call: Call | None) -> Erasure:
        text = text.strip()
        if len(text) < _SHORTEST_TEXT or text in ERASED:
            raise JournalError(
                "INVALID_INPUT",
                f"a text to erase has at least {_SHORTEST_TEXT} characters, and is no part of "
                f"{ERASED}. Give more of it.",
            )
        return self._erase(Target([Needle(text)]), [text], call)

    def _erase(self, target: Target, texts: Sequence[str], call: Call | None) -> Erasure:
        with as_storage_errors():
            changes: dict[LogFiles, LogChange] = {}
            rewritten: list[str] = []  # now or earlier, since a try may have died before its purge
            holding: list[str] = []
            failure: JournalError | None = None
            for log, has_more_files in self._log_files(target):
                holds_the_step = log.name == target.session_id
                if holds_the_step and failure:  # the next try needs the step's text
                    break
                content = log.content()
                try:
                    if holds_the_step or has_more_files or target.may_be_in(content):
                        changes[log] = log.erase(call)
                        content = log.content()
                        if call and target.is_in(content):
                            holding.append(log.name)
                except JournalError as error:
                    failure = failure or _unfinished(log, error)
                if log.folder == SESSIONS and _WAS_ERASED in content:
                    rewritten.append(log.name)
            if call:
                self._finish(target, rewritten)
            if failure:
                raise failure
            sessions = {log.name: c for log, c in changes.items() if log.folder == SESSIONS}
            return Erasure(
                [name for name, change in sessions.items() if change.lines],
                [f"{name}:{step}" for name, change in sessions.items() for step in change.steps],
                sum(change.lines for change in changes.values()),
                sum(change.quarantined_files for change in changes.values()),
                files_holding(self._other_files(), texts),
                _warnings(target, holding, [n for n, c in sessions.items() if c.in_project]),
            )

    def _log_files(self, target: Target) -> list[tuple[LogFiles, bool]]:
        """Each log, and whether it has files beside it. The log of the step to erase is last."""
        store = self._store
        beside = store.disk.names(store.path("quarantine"))
        beside += [name for name in store.disk.names(store.path(SESSIONS)) if name.endswith(".tmp")]
        owners = set(filter(is_session_id, (name.partition(".")[0] for name in beside)))
        months = store.log_names(CALLS)
        copies = {copy.file for copy in copies_in(store)}
        ids = {id_ for id_ in store.log_names(SESSIONS) if f"{SESSIONS}/{id_}.jsonl" not in copies}
        ordered = sorted(
            ids | (owners - {*months}), key=lambda id_: (id_ == target.session_id, id_)
        )
        named = [*((CALLS, month) for month in months), *((SESSIONS, id_) for id_ in ordered)]
        return [(LogFiles(store, folder, name, target), name in owners) for folder, name in named]

    def _finish(self, target: Target, rewritten: list[str]) -> None:
        store, disk = self._store, self._store.disk
        for folder in map(store.path, (SESSIONS, CALLS)):
            if disk.names(folder):
                disk.sync_folder(folder)  # an earlier try may have died just after its rename
        purge_copies(self._reader, rewritten, shared_too=True)
        for folder in ("cache", TRACES, SET_ASIDE):
            for name in disk.names(store.path(folder)):
                path = store.path(folder, name)
                is_from_git = name.endswith(".json") or name.startswith("commits-")
                if is_from_git and target.is_in(read_file(disk, path)):
                    disk.remove(path)

    def _other_files(self) -> list[str]:
        """The store's files that are not its own to rewrite, and this work tree's shared files."""
        store = self._store
        files: list[str] = []
        if store.on_file_system:
            own = set(map(store.path, ("cache", "locks", "quarantine", "salt", TRACES)))
            for folder in (SESSIONS, CALLS):
                own |= {store.log_path(folder, name) for name in store.log_names(folder)}
            own -= {store.path(*copy.file.split("/")) for copy in copies_in(store)}
            files += files_under(store.root, but=own)
        if self._project:
            folder = SharedFolder(self._project.root).path
            if os.path.realpath(folder) == folder:
                files += files_under(folder)
        return list(dict.fromkeys(files))


def _unfinished(log: LogFiles, error: JournalError) -> JournalError:
    name = f"session {log.name}" if log.folder == SESSIONS else f"the call log of {log.name}"
    message = f"{name} may still hold the text: {error.message} Then erase it again."
    failure = JournalError(cast(Code, error.code), message, line=error.line)
    failure.__cause__ = error.__cause__
    return failure


def _warnings(target: Target, holding: list[str], in_project: list[str]) -> list[str]:
    warnings = []
    if holding and target.step_id:
        warnings.append(
            f"The text, or a secret in it, also stands outside that step, in {', '.join(holding)}. "
            "`seqthink erase --text` removes every occurrence."
        )
    elif holding:
        warnings.append(
            f"The text stays as part of an id, a time or a field's name in {', '.join(holding)}."
        )
    if in_project:
        warnings.append(
            f"The text was in the project's path, remote or git branch in {', '.join(in_project)}. "
            "If a session has left its project, `seqthink adopt` attaches it. That records them "
            "anew, as any write does."
        )
    return warnings


def files_holding(paths: Iterable[str], texts: Iterable[str]) -> list[str]:
    """Those that hold one of the texts, or that cannot be read and so might."""
    wanted = [(text, _letters(text)[:_START_CHARS]) for text in texts]

    def holds(path: str) -> bool:
        try:
            with open(path, "rb") as file:
                content = file.read().decode(errors="replace")
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        letters = _letters(content)
        return any(start in letters if start else text in content for text, start in wanted)

    return list(filter(holds, paths)) if wanted else []


def pieces_around_secrets(text: str) -> list[str]:
    """What a redacted file still has of the text."""
    return [part for part in redact(text)[0].split(MARK) if len(_letters(part)) >= _TELLING_PIECE]


def files_under(folder: str, but: Container[str] = ()) -> Iterator[str]:
    """Regular files, in order. Links are not followed, since a stranger may have made them."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if os.path.join(parent, name) not in but)
        for path in (os.path.join(parent, name) for name in sorted(names)):
            if path not in but and os.path.isfile(path) and not os.path.islink(path):
                yield path


def _letters(text: str) -> str:
    text = _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), text)
    return _NO_LETTER.sub("", _LINE_BREAK_OR_ENTITY.sub("", text))
