"""Bringing a whole store of mcp-sequential-thinking into ours.

For each session, one lock covers both looking for it in our logs and installing it. So a
migration can be interrupted, repeated, and run by two processes at once.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

import orjson

from seqthink.admin.install import CheckedLog, Installer
from seqthink.api import Journal
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, bad_file, passing_over_bad_logs, quoted
from seqthink.domain.events import Request, steps_in
from seqthink.domain.redaction import without_secrets
from seqthink.domain.references import LEGACY_SESSION, is_session_id
from seqthink.domain.snapshot import Snapshot
from seqthink.domain.steps import Step
from seqthink.domain.text import counted
from seqthink.files import opening, text_lines
from seqthink.migrations import foreign, thoughts
from seqthink.migrations.generations import NEWEST_FIRST, generations_in
from seqthink.migrations.worklog_database import copied_database, is_database
from seqthink.write.calls import Call

_TOOL = "migrate"
_AT_START = Call(_TOOL)  # a server migrates as it starts, with no person asking

Placement = Literal["migrated", "present", "deleted"]


class Moved(NamedTuple):
    session_id: str
    title: str
    step_count: int
    outcome: Placement  # `migrate --json` released this name


@dataclass
class Report:
    source: str
    sessions: list[Moved] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # a source or session that was not migrated

    def having(self, placement: Placement) -> list[Moved]:
        return [session for session in self.sessions if session.outcome == placement]

    def summary(self) -> str:
        new, present = self.having("migrated"), len(self.having("present"))
        steps = counted(sum(session.step_count for session in new), "step")
        line = f"Migrated {counted(len(new), 'session')} ({steps}) from {self.source}."
        return f"{line} Already here: {present:,}." if present else line

    def add_error(self, error: JournalError, session_id: str | None = None) -> None:
        what = f"session {quoted(session_id)} of {self.source}" if session_id else self.source
        self.errors.append(f"{error.code}: {what} was not migrated: {error.message}")


def migrate(
    journal: Journal,
    path: str,
    call: Call = _AT_START,
    *,
    copy: bool = False,
    keep_deleted: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Report:
    """Migrate a store's folder, or one file. What cannot be read is in the report's `errors`.

    `copy` gives a new id to a session that has grown since it was migrated. `keep_deleted`
    leaves out a session that was migrated and then deleted here.
    """
    files = generations_in(path) if os.path.isdir(path) else [path]
    if not files:
        raise JournalError(
            "NOT_FOUND",
            f"the folder holds none of {', '.join(NEWEST_FIRST)}. Name the old store's folder.",
        )
    report = Report(files[0])
    migration = _Migration(
        journal, Installer(journal.writer.logs), call, report, copy, keep_deleted, progress
    )
    try:
        for state in _sessions(files, report):
            try:
                migration.bring(state)
            except JournalError as error:
                report.add_error(error, state.id)
    except JournalError as error:
        report.add_error(error)
    except OSError as error:
        cause = JournalError("STORAGE_ERROR", f"{error.strerror or error}. Mend that, and retry.")
        report.add_error(cause)
    return report


def _sessions(files: list[str], report: Report) -> Iterator[Snapshot]:
    """The sessions in the first of these files, which is the newest store."""
    path, *older = files
    report.source = path
    start = opening(path)
    if not is_database(start) and os.path.basename(path) != NEWEST_FIRST[0]:
        yield _text_session(path, start)
        return
    with copied_database(path) as database:
        session_ids = database.session_ids()
        for session_id in session_ids:
            try:
                yield database.session(session_id)
            except JournalError as error:
                report.add_error(error, session_id)
        if older and not session_ids:
            # Version 0.7 made its database, but stopped before it migrated the older store.
            yield from _sessions(older, report)
        elif older and not database.took_in(sha256(Path(older[0]).read_bytes()).hexdigest()):
            report.warnings.append(
                f"{older[0]} is older, and was left out, though the database never took it in. "
                "Name it to `seqthink migrate` to have it too."
            )


def _text_session(path: str, start: bytes) -> Snapshot:
    # Without the limit on imports: a store is as large as it has grown.
    if thoughts.is_thought_log(start) or not start:
        return thoughts.read_log(text_lines(path, bounded=False), salvage=True)
    content = foreign.content_of(foreign.read_document(path, bounded=False))
    if content is None:
        raise bad_file(
            "it is no store or export of mcp-sequential-thinking. "
            "For one of seqthink's own, use `seqthink import`."
        )
    return content


@dataclass
class _Migration:
    journal: Journal
    installer: Installer
    call: Call
    report: Report
    copy: bool
    keep_deleted: bool
    progress: Callable[[int], None] | None

    def bring(self, state: Snapshot) -> None:
        if state.id == LEGACY_SESSION and not state.steps and state.completion is None:
            self.report.warnings += state.warnings
            return  # every store has one, used or not
        with self.installer.migrating():
            place = self._place_legacy if state.id == LEGACY_SESSION else self._place
            session_id, placement = place(state)
        self.report.sessions.append(
            Moved(session_id, without_secrets(state.title), len(state.steps), placement)
        )

    def _place(self, state: Snapshot) -> tuple[str, Placement]:
        own_id = state.id if is_session_id(state.id) else f"worklog-{_digest(state.id)}"
        if found := self._find(state, [own_id]):
            return found
        if self.keep_deleted and self.journal.writer.logs.calls.tombstones(own_id):
            return own_id, "deleted"
        return self._install(state, own_id), "migrated"

    def _place_legacy(self, state: Snapshot) -> tuple[str, Placement]:
        """Every store's legacy session has the same id, so it is known by its first thought."""
        first = _identities(state.steps[:1])
        lineage = _digest(first)
        spare_id = f"{LEGACY_SESSION}-{lineage}"
        began_there = self._held(LEGACY_SESSION).keys() >= set(first)
        found = self._find(state, [spare_id, LEGACY_SESSION] if began_there else [spare_id])
        # The marker outlives a deletion, and shows that this very store was migrated before.
        marker: Request = {"id": _TOOL, "digest": lineage}
        marked = self.installer.has_marker(marker)
        if not found and marked and self.keep_deleted:
            return state.id, "deleted"
        session_id, placement = found or (self._install_legacy(state, spare_id), "migrated")
        if not marked:
            self.installer.add_marker(self.call, marker, session_id)
        return session_id, placement

    def _find(self, state: Snapshot, homes: list[str]) -> tuple[str, Placement] | None:
        """Looks under these ids. A session that has grown is copied, or else gets a warning."""
        identities = _identities(state.steps)
        copy_id = f"copy-{_digest(state.id, identities, state.completion)}"
        session_id = next(filter(self.installer.holds, [copy_id, *homes]), None)
        if session_id is None:
            return None
        missing = Counter(identities) - self._held(session_id)
        lacked = counted(missing.total(), "step") if missing else ""
        if not lacked and state.completion is not None and not self._is_finalized(session_id):
            lacked = "an outcome"
        if lacked and self.copy:
            return self._install(state, copy_id), "migrated"
        if lacked:
            self.report.warnings.append(
                f"{quoted(state.title)} has {lacked} that session "
                f"{session_id} lacks. `seqthink migrate --copy` brings all of it in under a new id."
            )
        return session_id, "present"

    def _install_legacy(self, state: Snapshot, spare_id: str) -> str:
        try:
            return self._install(state, LEGACY_SESSION)
        except JournalError as error:
            if error.code != "CONFLICT":
                raise
        self._install(replace(state, title=f"{state.title} (migrated)"), spare_id)
        self.report.warnings.append(
            f"Session {LEGACY_SESSION} already has thoughts of its own, so the older ones are in "
            f"session {spare_id}."
        )
        return spare_id

    def _install(self, state: Snapshot, session_id: str) -> str:
        log = CheckedLog.of_snapshot(replace(state, id=session_id), _TOOL, self.progress)
        origin = {**state.metadata, "file": os.path.basename(self.report.source)}
        self.installer.install(self.call, log, origin, None)
        self.report.warnings += state.warnings
        return session_id

    def _is_finalized(self, session_id: str) -> bool:
        with passing_over_bad_logs(), self.journal.reader.logs.reading(session_id) as session:
            return session.completion is not None
        return False

    def _held(self, session_id: str) -> Counter[tuple[str | None, str]]:
        """Every step that the session has ever had, as far as its log can be read."""
        held: Counter[tuple[str | None, str]] = Counter()
        with passing_over_bad_logs():
            for event in self.journal.reader.logs.log(session_id).records():
                held.update(_identities(steps_in(decode(event).event)))
        return held


def _identities(steps: Iterable[Step]) -> list[tuple[str | None, str]]:
    return [(step.original_id, step.text) for step in steps]


def _digest(*values: object) -> str:
    return sha256(orjson.dumps(values)).hexdigest()[:10]
