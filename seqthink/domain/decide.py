"""What a caller may do to a session: each function returns the event to append, or refuses."""

import math
from collections.abc import Sequence

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Completion, Event, EventType, Request
from seqthink.domain.history import History
from seqthink.domain.linking import Batch
from seqthink.domain.session import SHARED_SESSION, Receipt, Session
from seqthink.domain.steps import KINDS, Step


def earlier_receipt(session: Session, kind: EventType, request: Request | None) -> Receipt | None:
    """The first result of this request, if it is a retry."""
    if request is None or (kind, request["id"]) not in session.requests:
        return None
    digest, receipt = session.requests[kind, request["id"]]
    check_same_input(request, digest)
    return receipt


def check_same_input(request: Request, first_digest: str) -> None:
    if request["digest"] != first_digest:
        raise JournalError(
            "IDEMPOTENCY_CONFLICT",
            "this request_id was already used with other input. "
            "Repeat the first input, or use a new request_id.",
        )


def check_title(title: str) -> None:
    if not title.strip() or len(title) > limits.TITLE_CHARS:
        raise JournalError(
            "INVALID_INPUT", f"title must have 1 to {limits.TITLE_CHARS} characters."
        )


def check_version(session: Session, expected_version: int | None) -> None:
    if expected_version is not None and expected_version != session.version:
        raise JournalError(
            "CONFLICT",
            f"the session is no longer at version {expected_version}. "
            "Read what changed, then send the current one as expected_version.",
            current_version=session.version,
        )


def check_open(session: Session) -> None:
    if session.completion is not None:
        reuse = ", or delete this one to use it anew" if session.id == SHARED_SESSION else ""
        raise JournalError(
            "SESSION_FINALIZED", f"session {session.id} is finalized. Start another{reuse}."
        )


def add_steps(session: Session, drafts: Sequence[Step], *, strict: bool = True) -> Event:
    """Add all the drafts or none.

    `strict` adds the rules that keep id-linked notes tidy: a branch has one origin, and a
    revision replaces the current step on its own branch. Numbered thoughts never had them.
    """
    check_open(session)
    if not 1 <= len(drafts) <= limits.BATCH_STEPS:
        raise JournalError(
            "INVALID_INPUT", f"steps must hold 1 to {limits.BATCH_STEPS} steps, not {len(drafts)}."
        )
    return _with_steps("steps_added", session, session.history, drafts, strict)


def replace_history(session: Session, drafts: Sequence[Step] = ()) -> Event:
    """Start over, with these drafts or with nothing. `@n` links them to one another."""
    check_open(session)
    return _with_steps("history_replaced", session, History(), drafts, strict=False)


def finalize(session: Session, completion: Completion) -> Event:
    check_open(session)
    batch = Batch(session.history, session.last_ordinal, strict=True)
    completion = completion.copy()
    if "evidence_step_ids" in completion:
        completion["evidence_step_ids"] = [
            batch.resolve(reference, "evidence_step_ids")
            for reference in completion["evidence_step_ids"]
        ]
    return {"type": "session_finalized", "version": session.version + 1, "completion": completion}


def _with_steps(
    kind: EventType, session: Session, history: History, drafts: Sequence[Step], strict: bool
) -> Event:
    if len(history.steps) + len(drafts) > limits.SESSION_STEPS:
        raise JournalError(
            "INVALID_INPUT",
            f"a session holds at most {limits.SESSION_STEPS:,} steps. Continue in a new one.",
        )
    batch = Batch(history, session.last_ordinal, strict=strict)
    for draft in drafts:
        _check_draft(draft)
        batch.add(draft)
    event: Event = {
        "type": kind,
        "version": session.version + 1,
        "steps": [step.record() for step in batch.steps],
    }
    if batch.warnings:
        event["warnings"] = batch.warnings
    return event


def _check_draft(draft: Step) -> None:
    if len(draft.text) > limits.NOTE_CHARS:
        problem = f"a note holds at most {limits.NOTE_CHARS:,} characters. Split it."
    elif draft.kind not in KINDS:
        problem = f"kind {quoted(draft.kind)} is unknown. Use one of: {', '.join(KINDS)}."
    elif draft.confidence is not None and (
        math.isnan(draft.confidence) or not 0 <= draft.confidence <= 100
    ):
        problem = "confidence must be a number from 0 to 100."
    else:
        return
    raise JournalError("INVALID_INPUT", problem)
