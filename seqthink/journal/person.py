"""What a person does to a project's sessions: adding a step, closing and reopening."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from seqthink.clock import now
from seqthink.domain import routing, targets
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.session import LEGACY_SESSION, Receipt
from seqthink.domain.steps import MAIN, Author, Step
from seqthink.journal.calls import Call
from seqthink.journal.finder import Finder
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.notices import CLOSED, REOPENED, Notices
from seqthink.journal.writing import Write, Writer
from seqthink.workspace.asking import person_name
from seqthink.workspace.project import Project


class Person:
    def __init__(
        self,
        writer: Writer,
        finder: Finder,
        lookup: StoreLookup,
        notices: Notices,
        project: Project | None,
    ) -> None:
        self._writer, self._finder, self._lookup = writer, finder, lookup
        self._notices, self._project = notices, project

    def signed(self, call: Call) -> Call:
        """The call, ascribed to the person who runs this process."""
        if call.person:
            return call
        author: Author = {"role": "person"}
        if name := person_name(self._project):
            author["name"] = name
        return call._replace(person=author)

    def note(self, call: Call, session_id: str | None, draft: Step) -> Receipt:
        if not draft.text.strip():
            raise JournalError("INVALID_INPUT", "the note is empty. Give its text.")
        if session_id and draft.sources:
            self._check_is_here(session_id)
        write = Write(
            targets.Named(session_id) if session_id else targets.PersonsNote(draft),
            lambda history, warn: [_beside_what_it_revises(draft, history)],
            draft.text,
            stands_alone=not session_id,
        )
        try:
            receipt, _ = self._writer.add_steps(call, write, lambda session, receipt: receipt)
        except JournalError as error:
            if error.code != "SESSION_FINALIZED":
                raise
            raise JournalError(
                "SESSION_FINALIZED",
                f"session {session_id} is finalized. Run `seqthink reopen {session_id}` first, or "
                f"name no session and link to its steps as {session_id}:STEP.",
            ) from None
        self._notices.post(receipt.session_id, receipt.steps[0].id)
        return receipt

    def close(
        self, call: Call, session_id: str | None, outcome: str, version: int | None = None
    ) -> Receipt:
        session_id = session_id or routing.session_to_close(self._lookup)
        completion: Completion = {"outcome": outcome} if outcome else {}
        receipt = self._writer.finalize(call, session_id, completion, version, None)
        if version is None:  # no running agent cares about the sessions that were merely idle
            self._notices.post(receipt.session_id, CLOSED)
        return receipt

    def reopen(self, call: Call, session_id: str) -> bool:
        if reopened := self._writer.reopen(call, session_id):
            self._notices.post(session_id, REOPENED)
        return reopened

    def close_idle(self, call: Call, idle: timedelta, outcome: str) -> Iterator[Receipt]:
        """The oldest first, so that they keep their order. One that is written meanwhile stays."""
        at = datetime.fromisoformat(now())
        for summary in reversed(self._finder.page(status="active", all_projects=False)):
            # The staged tools of every project write to the legacy session.
            if summary.damaged or summary.id == LEGACY_SESSION:
                continue
            if not self._finder.exists(summary.id):  # it is someone else's, in the repository
                continue
            if at - datetime.fromisoformat(summary.written_at) > idle:
                try:
                    yield self.close(call, summary.id, outcome, summary.version)
                except JournalError as error:
                    if error.code not in ("CONFLICT", "SESSION_FINALIZED", "UNKNOWN_SESSION"):
                        raise

    def _check_is_here(self, session_id: str) -> None:
        with self._finder.glance(session_id) as session:
            projects = dict(session.projects)
        if not self._lookup.here.has(projects):
            raise JournalError(
                "INVALID_INPUT",
                f"session {session_id} is in another project, where these sources mean nothing. "
                f"Add the note there, or run `seqthink adopt {session_id}` first.",
            )


def _beside_what_it_revises(draft: Step, history: History) -> Step:
    """A revision must be on its target's branch, which a person should not have to know."""
    target = history.find(draft.supersedes or "")
    if target and draft.branch == MAIN and history.branches[target.branch].status != "merged":
        return draft._replace(branch=target.branch)
    return draft
