"""Why a step is there: what it rests on, what it did to others, and what became of it."""

from collections.abc import Callable, Sequence

from seqthink.domain.card import (
    Card,
    CardFields,
    card_of,
)
from seqthink.domain.history import History
from seqthink.domain.steps import LINKS, Source, Step
from seqthink.domain.typed import NotRequired, TypedDict

_Links = Sequence[tuple[str, str]]

_GROUNDS = ("based_on", "forks_from")
# These links are shown but not followed: what came of a refuting step is a separate question.
_VERDICTS = ("refuted_by", "resolved_by", "confirmed_by", "abandoned_by", "retracted_by")

_LINKS_PER_STEP = 100
# For each of the answer's three lists, at all depths together.
_LINKS_PER_LIST = 500
_CHARS_PER_LIST = 200_000


class Described(CardFields):
    kind: str
    content: str
    sources: list[Source]


class Linked(TypedDict):
    relation: str
    id: str
    step: Described | None  # None if a repair lost it, or its session is not in the store
    links: list["Linked"]
    not_followed: NotRequired[str]  # why its links are left out: "repeated" or "depth"
    left_out: NotRequired[int]  # how many of its links there was no room for


class Why(TypedDict):
    id: str
    step: Described
    rests_on: list[Linked]
    acts_on: list[Linked]
    led_to: list[Linked]
    left_out: NotRequired[dict[str, int]]  # for each of those lists, the links that did not fit


class _Backlinks:
    def __init__(self) -> None:
        self.to: dict[str, list[tuple[str, str]]] = {}

    def add(self, step: Step) -> None:
        for field, target in step.links():
            self.to.setdefault(target, []).append((LINKS[field].backwards, step.id))


def why(history: History, step: Step, depth: int) -> Why:
    """Follow links `depth` steps each way. A step reached twice is followed once."""
    backlinks = history.projection(_Backlinks, with_others=True).to

    def grounds(of: Step) -> _Links:
        return [link for link in of.links() if link[0] in _GROUNDS]

    def sequels(of: Step) -> _Links:
        links = backlinks.get(of.id, [])
        status, by = history.status(of.id)
        # A rewind or an abandoned branch closes a step without linking to it.
        unnamed = by is not None and (f"{status}_by", by) not in links
        return [*links, (f"{status}_by", str(by))] if unnamed else links

    acts = [link for link in step.links() if link[0] not in _GROUNDS]
    direct = {"rests_on": grounds(step), "acts_on": acts, "led_to": sequels(step)}
    shown = {
        "rests_on": _Walk(history, grounds).follow(direct["rests_on"], depth),
        "acts_on": _Walk(history, lambda _: ()).follow(acts, depth),
        "led_to": _Walk(history, sequels).follow(direct["led_to"], depth),
    }
    answer: Why = {
        "id": step.id,
        "step": _described(card_of(history, step.id)),
        "rests_on": shown["rests_on"],
        "acts_on": shown["acts_on"],
        "led_to": shown["led_to"],
    }
    if left_out := {name: n for name in direct if (n := len(direct[name]) - len(shown[name]))}:
        answer["left_out"] = left_out
    return answer


class _Walk:
    """Follows links in one direction, until it has no room for more."""

    def __init__(self, history: History, onward: Callable[[Step], _Links]) -> None:
        self._history = history
        self._onward = onward
        self._seen: set[str] = set()
        self._links_left, self._chars_left = _LINKS_PER_LIST, _CHARS_PER_LIST

    def follow(self, links: _Links, depth: int) -> list[Linked]:
        # All of a step's own links get their room before any is followed further.
        nodes = self._fitting(links)
        for node in nodes:
            step = self._history.by_id.get(node["id"])
            further = self._onward(step) if step and node["relation"] not in _VERDICTS else ()
            if further and (node["id"] in self._seen or depth == 1):
                node["not_followed"] = "repeated" if node["id"] in self._seen else "depth"
            elif further:
                self._seen.add(node["id"])
                node["links"] = self.follow(further, depth - 1)
                if missing := len(further) - len(node["links"]):
                    node["left_out"] = missing
        return nodes

    def _fitting(self, links: _Links) -> list[Linked]:
        """The links that fit, in their order. Those that changed a status get room first."""
        nodes: dict[int, Linked] = {}
        ranked = sorted(range(len(links)), key=lambda place: _rank(links[place][0]))
        for place in ranked[: min(_LINKS_PER_STEP, self._links_left)]:
            if self._chars_left <= 0:
                break
            relation, step_id = links[place]
            step = self._history.by_id.get(step_id)
            described = _described(card_of(self._history, step.id)) if step else None
            nodes[place] = {"relation": relation, "id": step_id, "step": described, "links": []}
            self._chars_left -= len(str(described))
        self._links_left -= len(nodes)
        return [nodes[place] for place in sorted(nodes)]


def _rank(relation: str) -> int:
    """Lower for the links that matter more: closing a step, then confirming it, then the rest."""
    if relation == "confirmed_by":
        return 1
    return 0 if relation.endswith("_by") else 2


def _described(card: Card) -> Described:
    step = card.step
    return {"kind": step.kind, "content": step.text, "sources": list(step.sources), **card.fields()}
