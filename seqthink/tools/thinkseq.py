"""The `thinkseq` toolset: automatic numbers, and revisions that rewind."""

from itertools import islice
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain import targets
from seqthink.domain.callers import THINKSEQ_TOOL
from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.errors import JournalError
from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Step
from seqthink.tools.arguments import Arguments, Counter, FilledText, Mark
from seqthink.tools.context import Context, Settings
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.numbering import Numbering, number_of
from seqthink.write.writer import Warn, Write

_DEFAULT_TOTAL = 3
_RECENT = 5
_PREVIEW_CHARS = 100


class ThinkSeq(Arguments):
    thought: FilledText
    sessionId: Annotated[str | None, Mark.FREE_TEXT] = Field(
        None, max_length=200, description="Any name; keeps this history apart from others"
    )
    totalThoughts: Counter = Field(None, description="An estimate; 3 until you give one")
    revisesThought: Counter = Field(None, description="A number from revisableThoughts")


class RecentThought(TypedDict):
    stepIndex: int
    number: int
    preview: str


class RevisionInfo(TypedDict):
    revises: int
    supersedes: list[int]
    supersedesTotal: int


class Surroundings(TypedDict):
    recentThoughts: list[RecentThought]
    revisionInfo: NotRequired[RevisionInfo]


class Progress(TypedDict):
    thoughtNumber: int
    totalThoughts: int
    progress: float
    isComplete: bool
    thoughtHistoryLength: int
    hasRevisions: bool
    activePathLength: int
    revisableThoughts: list[int]
    revisableThoughtsTotal: int
    context: Surroundings


class Failure(TypedDict):
    code: str
    message: str


class ThinkSeqResult(Result):
    ok: bool
    result: NotRequired[Progress]
    error: NotRequired[Failure]


class RevisionError(JournalError):
    """Carries ThinkSeq's own error code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__("INVALID_REFERENCE", message)
        self.code = code
        self.args = (f"{code}: {message}",)


def thinkseq(context: Context, given: ThinkSeq) -> ThinkSeqResult:
    retired: list[int] = []

    def numbered(draft: Step, history: History, warn: Warn) -> Step:
        revised = _revised(history, given.revisesThought) if given.revisesThought else None
        retired[:] = map(number_of, (revised, *history.live_after(revised)) if revised else ())
        previous_total = last.total if (last := history.last_agent_step) else None
        # As in ThinkSeq, the total never falls, not even when a revision rewinds.
        total = max(given.totalThoughts or 0, previous_total or 0) or _DEFAULT_TOTAL
        return draft._replace(
            supersedes=revised.id if revised else None,
            rewinds=revised is not None,
            number=history.projection(Numbering).highest + 1,
            total=total,
            more=len(history.branches[MAIN].live) - len(retired) + 1 < total,
        )

    listed = context.settings.max_thoughts
    target = targets.ThinkSeqHistory(given.sessionId and given.sessionId.strip())
    write = Write(target, [Step(given.thought)], strict=False, complete=numbered)
    result = context.write(write, lambda session, done: _progress(session, done.steps[0], listed))
    if retired:
        result["context"]["revisionInfo"] = {
            "revises": retired[0],
            "supersedes": retired[:listed],
            "supersedesTotal": len(retired),
        }
    return {"ok": True, "result": result}


def _revised(history: History, number: int) -> Step:
    step = history.projection(Numbering).on_branch(MAIN, number)
    advice = "Revise one of revisableThoughts, or leave revisesThought out."
    if step is None:
        raise RevisionError(
            "E_REVISION_TARGET_NOT_FOUND", f"there is no thought {number}. {advice}"
        )
    if not history.is_live(step.id):
        raise RevisionError(
            "E_REVISION_TARGET_SUPERSEDED", f"thought {number} is no longer active. {advice}"
        )
    return step


def _progress(session: Session, step: Step, listed: int) -> Progress:
    history = session.history
    live = history.branches[MAIN].live
    latest = list(islice(reversed(live.values()), max(listed, _RECENT)))[::-1]
    recent = list(enumerate(latest[-_RECENT:], max(len(live) - _RECENT, 0) + 1))
    recent[0] = (1, next(iter(live.values())))  # ThinkSeq always shows the first live thought
    total = step.total or _DEFAULT_TOTAL
    return {
        "thoughtNumber": number_of(step),
        "totalThoughts": total,
        "progress": min(1.0, len(live) / total),
        "isComplete": len(live) >= total,
        "thoughtHistoryLength": len(history.steps),
        "hasRevisions": bool(history.superseded_by),
        "activePathLength": len(live),
        "revisableThoughts": [number_of(earlier) for earlier in latest[-listed:]],
        "revisableThoughtsTotal": len(live),
        "context": {
            "recentThoughts": [
                {
                    "stepIndex": index,
                    "number": number_of(s),
                    "preview": _preview(card_of(history, s.id).step.text),
                }
                for index, s in recent
            ]
        },
    }


def _preview(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "..."


def _failure(error: JournalError) -> dict[str, Any]:
    return {"ok": False, "error": {"code": error.code, "message": error.message}}


def tools(settings: Settings) -> list[Tool]:
    return [
        Tool(
            THINKSEQ_TOOL,
            "Record one brief step of your reasoning; it is numbered for you and saved. To take "
            "back a wrong turn, send revisesThought: that thought and all after it are retired, "
            "and this one takes their place.",
            ThinkSeq,
            ThinkSeqResult,
            thinkseq,
            example='{"thought": "Check the cache key."}',
            default_target=targets.ThinkSeqHistory(),
            failure=_failure,
        )
    ]
