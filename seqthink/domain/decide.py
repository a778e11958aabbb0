"""What a caller may do to a session: each function returns the event to append, or refuses."""

from collections.abc import Sequence

from seqthink.domain import limits
from seqthink.domain.disputes import DISPUTABLE_LINKS
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import (
    Analysis,
    AnalysisAdded,
    Completion,
    HistoryReplaced,
    Request,
    SessionFinalized,
    SessionReopened,
    StepsAdded,
)
from seqthink.domain.history import History
from seqthink.domain.linking import Batch
from seqthink.domain.references import is_legacy
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import KINDS, Step


def earlier_receipt(session: Session, event_type: type, request: Request | None) -> Receipt | None:
    """The first result of this request, if it is a retry."""
    first = session.requests.get((event_type, request["id"])) if request else None
    if request is None or first is None:
        return None
    check_same_input(request, first.digest)
    receipt = first.receipt
    return receipt._replace(recheck=receipt.recheck or first.history.flagged_by(receipt.steps))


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
    if not session.is_open:
        reuse = ", or delete this one to use it anew" if is_legacy(session.id) else ""
        raise JournalError(
            "SESSION_FINALIZED", f"session {session.id} is finalized. Start another{reuse}."
        )


def add_steps(
    session: Session, drafts: Sequence[Step], history: History | None = None, *, strict: bool = True
) -> tuple[StepsAdded, list[str]]:
    """The event that adds all the drafts, and any warnings.

    `strict` adds two rules that the numbered tools never had: a branch has one origin, and a
    revision replaces the current step on its own branch. `history` is the session's with other
    sessions' steps laid over it.
    """
    check_open(session)
    if not 1 <= len(drafts) <= limits.BATCH_STEPS:
        raise JournalError(
            "INVALID_INPUT", f"steps must hold 1 to {limits.BATCH_STEPS} steps, not {len(drafts)}."
        )
    history = history or session.history
    batch = _linked(session, history, drafts, strict)
    steps = [
        _with_what_was_known(step, session, history) if step.judges else step
        for step in batch.steps
    ]
    return StepsAdded(session.version + 1, steps), batch.warnings


def replace_history(session: Session, drafts: Sequence[Step]) -> HistoryReplaced | None:
    """Start over with these drafts, which link by `@n`. None if that would change nothing."""
    check_open(session)
    if not drafts and not session.history.steps:
        return None
    return HistoryReplaced(session.version + 1, _linked(session, History(), drafts, False).steps)


def finalize(
    session: Session,
    completion: Completion,
    expected_version: int | None = None,
    history: History | None = None,
) -> SessionFinalized:
    check_open(session)
    check_version(session, expected_version)
    batch = Batch(history or session.history, session.last_ordinal, strict=True)
    completion = completion.copy()
    if "evidence_step_ids" in completion:
        completion["evidence_step_ids"] = [
            batch.resolve(reference, "evidence_step_ids")
            for reference in completion["evidence_step_ids"]
        ]
    return SessionFinalized(session.version + 1, completion)


def reopen(session: Session) -> SessionReopened | None:
    """None if it is open already."""
    return None if session.is_open else SessionReopened(session.version + 1)


def left_open(history: History) -> list[str]:
    """A warning for a session that is finalized while it has work to do."""
    ids = [id_ for kind in ("next_action", "question") for id_ in history.live[kind]]
    if not ids:
        return []
    named = ", ".join(ids[:10]) + ", …" * (len(ids) > 10)
    return [
        f"Actions and questions left open: {named}. They stay live for the project until a step "
        "of any session resolves them, by SESSION:STEP."
    ]


def add_analysis(session: Session, step: Step, analysis: Analysis) -> AnalysisAdded | None:
    """None if the step already has an analysis of that stage."""
    found = session.history.by_id.get(step.id)
    if found is None or found.at != step.at:  # cleared, or deleted and begun anew
        raise JournalError("INVALID_REFERENCE", f"{step.id} has since been removed.")
    if found.text != step.text:
        raise JournalError("INVALID_REFERENCE", f"{step.id} has since been erased.")
    stages = [stored["stage"] for stored in session.analyses.get(step.id, ())]
    return None if analysis["stage"] in stages else AnalysisAdded(analysis)


def check_step_count(count: int) -> None:
    if count > limits.SESSION_STEPS:
        raise JournalError(
            "INVALID_INPUT",
            f"a session holds at most {limits.SESSION_STEPS:,} steps. Continue in a new one.",
        )


def _linked(session: Session, history: History, drafts: Sequence[Step], strict: bool) -> Batch:
    check_step_count(len(history.steps) + len(drafts))
    batch = Batch(history, session.last_ordinal, strict=strict)
    for draft in drafts:
        _check_draft(draft)
        batch.add(draft)
    return batch


def _with_what_was_known(step: Step, session: Session, history: History) -> Step:
    """Record what the judging step's writer had seen. A dispute cannot be told without it."""
    settles = any(
        link in DISPUTABLE_LINKS and target in history.disputes for link, target in step.links()
    )
    return step._replace(continues=session.continues or None, settles=settles)


def _check_draft(draft: Step) -> None:
    if len(draft.text) > limits.NOTE_CHARS:
        problem = f"a note holds at most {limits.NOTE_CHARS:,} characters. Split it."
    elif draft.kind not in KINDS:
        problem = f"kind {quoted(draft.kind)} is unknown. Use one of: {', '.join(KINDS)}."
    elif draft.confidence is not None and not 0 <= draft.confidence <= 100:
        problem = "confidence must be a number from 0 to 100."
    else:
        return
    raise JournalError("INVALID_INPUT", problem)
