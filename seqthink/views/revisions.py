"""Revision chains: a step, and each step that replaced it or one of its replacements."""

from typing_extensions import TypedDict

from seqthink.domain.history import History
from seqthink.domain.steps import Step
from seqthink.views.status import StatusView, status_view


class Revision(StatusView):
    id: str
    content: str
    supersedes_id: str | None
    rewinds: bool
    created_at: str


class RevisionChain(TypedDict):
    original_step_id: str
    current_step_id: str
    steps: list[Revision]


class _RevisionChains:
    def __init__(self) -> None:
        self.chains: list[list[str]] = []
        self._chain_of: dict[str, list[str]] = {}

    def add(self, step: Step) -> None:
        if step.supersedes is None:
            return
        chain = self._chain_of.get(step.supersedes)
        if chain is None:
            chain = self._chain_of[step.supersedes] = [step.supersedes]
            self.chains.append(chain)
        chain.append(step.id)
        self._chain_of[step.id] = chain


def revision_chains(
    history: History, start: int = 0, stop: int | None = None
) -> list[RevisionChain]:
    """The revision chains in the order of their first revision."""
    return [
        {
            "original_step_id": chain[0],
            "current_step_id": next(
                (s for s in reversed(chain) if history.status(s).status != "retracted"), chain[-1]
            ),
            "steps": [_revision(history, history.by_id[s]) for s in chain if s in history.by_id],
        }
        for chain in history.projection(_RevisionChains).chains[start:stop]
    ]


def _revision(history: History, step: Step) -> Revision:
    return {
        "id": step.id,
        "content": step.text,
        "supersedes_id": step.supersedes,
        "rewinds": step.rewinds,
        "created_at": step.at,
        **status_view(history, step.id),
    }
