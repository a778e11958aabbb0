"""What a project holds to be true: which steps stand, in what order, and how to settle one."""

import posixpath
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from seqthink.domain.card import Card, Place
from seqthink.domain.steps import KEY_KINDS, Fingerprint, Source
from seqthink.views.recall import rank
from seqthink.views.resume import source_label
from seqthink.views.similarity import stems

DEAD_END = "dead_end"
PINNED, TOP_LEVEL, NO_FILE, NOT_HERE = "Pinned", "./", "Not tied to a file", "Not in this checkout"

Doubt = Literal["changed", "conflict", "recheck"]
Answer = Literal["keep", "reword", "retire"]


class Citation(NamedTuple):
    place: Place  # today's
    mark: Fingerprint | None  # None if the file is not watched
    by: str  # the step that cites it: the card's own, or the one that refuted that
    source_index: int


class Known(NamedTuple):
    """A card with all its places. A step that no longer stands has none."""

    card: Card
    citations: Sequence[Citation] = ()

    @property
    def stands(self) -> bool:
        """Whether an agent can be told of it: it is live, or a dead end."""
        return rank(self.card) is not None

    @property
    def kind(self) -> str:
        return DEAD_END if self.card.is_ruled_out else self.card.step.kind

    @property
    def is_pinned(self) -> bool:
        return self.card.step.pinned and self.card.is_live

    @property
    def is_key(self) -> bool:
        return self.stands and (self.is_pinned or self.kind in KEY_KINDS)

    @property
    def only_confirms(self) -> bool:
        """Such a note cites lines on behalf of the step that it confirms, which is reviewed."""
        return self.kind == "note" and bool(self.card.step.confirms) and not self.is_pinned

    @property
    def doubts(self) -> list[Doubt]:
        """Why a person should look at it. A step whose work is not here cannot be judged here."""
        card = self.card
        found: dict[Doubt, object] = {
            "changed": not self.only_confirms and any(c.place.is_stale for c in self.citations),
            "conflict": card.is_in_conflict,
            "recheck": card.recheck and not card.is_in_conflict,
        }
        return [doubt for doubt, is_so in found.items() if is_so and card.holds]

    @property
    def rivals(self) -> list[str]:
        """The other live steps that supersede the same one."""
        return [step.id for step in self.card.history.statuses.rivals(self.card.step)]

    @property
    def other_sources(self) -> list[Source]:
        """Those that are no file of the project."""
        placed = {each.source_index for each in self.citations if each.by == self.card.id}
        return [source for at, source in enumerate(self.card.step.sources) if at not in placed]

    @property
    def section(self) -> str:
        """A step that cites several folders is listed once, under the first."""
        if not self.card.holds:
            return NOT_HERE
        if self.is_pinned or not self.citations:
            return PINNED if self.is_pinned else NO_FILE
        folder = posixpath.dirname(self.citations[0].place.path)
        return f"{folder}/" if folder else TOP_LEVEL


def in_reading_order(found: Iterable[Known]) -> list[Known]:
    """The pinned, then folder by folder and file by file. In each, by kind and the newest first."""

    def order(known: Known) -> tuple[int, list[str], str, int]:
        section = known.section
        part = {PINNED: 0, TOP_LEVEL: 1, NO_FILE: 3, NOT_HERE: 4}.get(section, 2)
        path = known.citations[0].place.path if part in (1, 2) else ""
        kind = KEY_KINDS.index(known.kind) if known.kind in KEY_KINDS else len(KEY_KINDS)
        return part, section.split("/"), path, kind

    return sorted(sorted(found, key=lambda known: known.card.step.at, reverse=True), key=order)


def about(found: Sequence[Known], query: str) -> list[Known]:
    """Those with all of the query's words, or if there are none, those with the most of them."""
    asked = stems(query)

    def shared(known: Known) -> int:
        step, closer = known.card.step, known.card.closer
        names = [*step.tags, *map(source_label, step.sources)]
        texts = [step.text, closer.step.text if closer else "", " ".join(names)]
        return len(asked & set().union(*map(stems, texts)))

    counts = list(map(shared, found))
    best = max(counts, default=0)
    return [known for known, count in zip(found, counts, strict=True) if count == best > 0]


def card_json(card: Card) -> dict[str, Any]:
    """An item of `why --json` and of `recall --json`."""
    session_id, _, step_id = card.id.partition(":")
    source = card.place and card.place._asdict()
    if source and card.change and card.change.commit:
        source["changed_by"] = card.change.commit.id
    return {
        "session_id": session_id,
        "step_id": step_id,
        "kind": card.step.kind,
        "text": card.step.text,
        "source": source,
        **card.fields(),
    }


class Note(NamedTuple):
    """A person's step, as the arguments of `Journal.note`."""

    text: str
    fields: dict[str, Any]

    @property
    def command(self) -> str:
        words = []
        for name, value in self.fields.items():
            flag = "--source" if name == "sources" else f"--{name.replace('_', '-')}"
            if isinstance(value, bool):
                words += [flag] if value else []
            else:
                for each in [value] if isinstance(value, str) else value:
                    words += [flag, each]
        return f'seqthink note "{self.text}" {shlex.join(words)}'


def answers(known: Known) -> dict[Answer, Note]:
    """The step that each answer adds. Its text is seqthink's own, for the person to replace.

    Retiring a live step supersedes it. Refuting would warn agents off, and retracting would
    revive what it had replaced.
    """
    card, rivals = known.card, known.rivals
    places = [each.place for each in known.citations if each.place.state != "missing"]
    addresses = [source_label(s) for s in known.other_sources if "://" in s["uri"]]
    sources = list(dict.fromkeys([*(place.label for place in places), *addresses]))
    if card.is_live:
        keep = Note(f"{card.id} still holds.", {"confirms": [card.id]})
        if rivals:
            keep = Note(
                f"Kept {card.id} over {rivals[0]}.", keep.fields | {"supersedes": rivals[0]}
            )
        closing: dict[str, Any] = {"supersedes": card.id}
        grounds = [g.id for g in card.grounds if g.holds and not (g.has_fallen or g.recheck)]
        links = {**closing, "resolves": rivals, "based_on": grounds}
    else:
        citing = [each.by for each in known.citations if each.place.is_stale]
        checked = list(dict.fromkeys([card.id, *citing] if card.recheck or not citing else citing))
        keep = Note(f"{card.id} is still {card.status}.", {"confirms": checked})
        links = closing = {"retracts": [card.id]}  # nothing else closes what has fallen already
    reworded = {"kind": known.kind, "pinned": known.is_pinned, **links, "sources": sources}
    return {
        "keep": keep,
        "reword": Note("NEW TEXT", reworded),
        "retire": Note(f"{card.id} no longer applies.", closing),
    }


def commands(known: Known) -> dict[Answer, str]:
    return {answer: note.command for answer, note in answers(known).items()}
