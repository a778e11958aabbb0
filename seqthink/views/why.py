"""Why a step is there: what it rests on, what it did to others, and what became of it."""

from collections.abc import Callable, Iterable

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.history import History
from seqthink.domain.steps import LINKS, Source, Step
from seqthink.views.status import StatusView, status_view

_Links = Iterable[tuple[str, str]]

_GROUNDS = ("based_on", "forks_from")
# These links are shown but not followed: what came of a refuting step is a separate question.
_VERDICTS = ("refuted_by", "resolved_by", "confirmed_by", "abandoned_by")


class Described(StatusView):
    kind: str
    content: str
    sources: list[Source]


class Linked(TypedDict):
    relation: str
    id: str
    step: Described | None  # None if a repair lost it
    links: list["Linked"]
    not_followed: NotRequired[str]  # why its links are left out: "repeated" or "depth"


class Why(TypedDict):
    id: str
    step: Described
    rests_on: list[Linked]
    acts_on: list[Linked]
    led_to: list[Linked]


class _Backlinks:
    def __init__(self) -> None:
        self.to: dict[str, list[tuple[str, str]]] = {}

    def add(self, step: Step) -> None:
        for field, target in step.links():
            self.to.setdefault(target, []).append((LINKS[field].backwards, step.id))


def why(history: History, step: Step, depth: int) -> Why:
    """Follow links `depth` steps each way. A step reached twice is followed once."""
    backlinks = history.projection(_Backlinks).to

    def grounds(of: Step) -> _Links:
        return [link for link in of.links() if link[0] in _GROUNDS]

    def sequels(of: Step) -> _Links:
        links = backlinks.get(of.id, [])
        status, by = history.status(of.id)
        # A rewind or an abandoned branch closes a step without linking to it.
        unnamed = by is not None and (f"{status}_by", by) not in links
        return [*links, (f"{status}_by", str(by))] if unnamed else links

    acts = [link for link in step.links() if link[0] not in _GROUNDS]
    return {
        "id": step.id,
        "step": _described(history, step),
        "rests_on": _followed(history, grounds(step), grounds, depth, set()),
        "acts_on": _followed(history, acts, lambda _: (), depth, set()),
        "led_to": _followed(history, sequels(step), sequels, depth, set()),
    }


def _followed(
    history: History, links: _Links, onward: Callable[[Step], _Links], depth: int, seen: set[str]
) -> list[Linked]:
    nodes = []
    for relation, step_id in links:
        step = history.by_id.get(step_id)
        described = _described(history, step) if step else None
        node: Linked = {"relation": relation, "id": step_id, "step": described, "links": []}
        if further := onward(step) if step and relation not in _VERDICTS else ():
            if step_id in seen or depth == 1:
                node["not_followed"] = "repeated" if step_id in seen else "depth"
            else:
                seen.add(step_id)
                node["links"] = _followed(history, further, onward, depth - 1, seen)
        nodes.append(node)
    return nodes


def _described(history: History, step: Step) -> Described:
    return {
        "kind": step.kind,
        "content": step.text,
        "sources": list(step.sources),
        **status_view(history, step.id),
    }
