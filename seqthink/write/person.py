"""What a person does to a project's sessions: adding a step, closing and reopening."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from seqthink.clock import now
from seqthink.domain import routing, targets
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.references import is_legacy
from seqthink.domain.session import Receipt
from seqthink.domain.steps import MAIN, Author, Step
from seqthink.read.news import CLOSED, REOPENED, post_notice
from seqthink.read.resume import ViewLookup
from seqthink.read.view import View
from seqthink.repo.project import Project, person_name
from seqthink.write.calls import Call
from seqthink.write.writer import Warn, Write, Writer


def signed(call: Call, project: Project | None) -> Call:
    """The call, ascribed to the person who runs this process."""
    if call.person:
        return call
    author: Author = {"role": "person"}
    if name := person_name(project):
        author["name"] = name
    return call._replace(person=author)


def note(writer: Writer, call: Call, session_id: str | None, draft: Step) -> Receipt:
    if not draft.text.strip():
        raise JournalError("INVALID_INPUT", "the note is empty. Give its text.")
    if session_id and draft.sources:
        _check_is_here(writer.reader.view(), session_id)
    target = targets.Named(session_id) if session_id else targets.PersonsNote(draft)
    write = Write(target, [draft], stands_alone=not session_id, complete=_beside_what_it_revises)
    try:
        receipt, _ = writer.add_steps(call, write, lambda session, receipt: receipt)
    except JournalError as error:
        if error.code != "SESSION_FINALIZED":
            raise
        raise JournalError(
            "SESSION_FINALIZED",
            f"session {session_id} is finalized. Run `seqthink reopen {session_id}` first, or "
            f"name no session and link to its steps as {session_id}:STEP.",
        ) from None
    post_notice(writer.reader.store, receipt.session_id, receipt.steps[0].id)
    return receipt


def close(
    writer: Writer, call: Call, session_id: str | None, outcome: str, version: int | None = None
) -> Receipt:
    session_id = session_id or routing.session_to_close(ViewLookup(writer.reader.view()))
    completion: Completion = {"outcome": outcome} if outcome else {}
    receipt = writer.finalize(call, session_id, completion, version, None)
    if version is None:  # no running agent cares about the sessions that were merely idle
        post_notice(writer.reader.store, receipt.session_id, CLOSED)
    return receipt


def reopen(writer: Writer, call: Call, session_id: str) -> bool:
    if reopened := writer.reopen(call, session_id):
        post_notice(writer.reader.store, session_id, REOPENED)
    return reopened


def close_idle(writer: Writer, call: Call, idle: timedelta, outcome: str) -> Iterator[Receipt]:
    """The oldest first, so that they keep their order. One that is written meanwhile stays."""
    at = datetime.fromisoformat(now())
    for summary in reversed(writer.reader.view().sessions.page(status="active")):
        # The staged tools need their default session, and a shared one is someone else's.
        if summary.damaged or is_legacy(summary.id) or summary.shared_by is not None:
            continue
        if at - datetime.fromisoformat(summary.written_at) > idle:
            try:
                yield close(writer, call, summary.id, outcome, summary.version)
            except JournalError as error:
                if error.code not in ("CONFLICT", "SESSION_FINALIZED", "UNKNOWN_SESSION"):
                    raise


def _check_is_here(view: View, session_id: str) -> None:
    with view.alone(session_id) as session:
        projects = dict(session.projects)
    if not view.includes(projects):
        raise JournalError(
            "INVALID_INPUT",
            f"session {session_id} is in another project, where these sources mean nothing. "
            f"Add the note there, or run `seqthink adopt {session_id}` first.",
        )


def _beside_what_it_revises(draft: Step, history: History, warn: Warn) -> Step:
    """A revision must be on its target's branch, which a person should not have to know."""
    target = history.find(draft.supersedes or "")
    if target and draft.branch == MAIN and history.branches[target.branch].status != "merged":
        return draft._replace(branch=target.branch)
    return draft
