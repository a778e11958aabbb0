"""What a project knows, and a step that is under review, drawn for a terminal."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from seqthink.cli.display.phrases import local_time, short, step_summary
from seqthink.cli.display.reasons import show_change
from seqthink.cli.display.screen import Screen, Span, Style
from seqthink.domain.card import Card, Place, cards_of, recheck_causes
from seqthink.domain.text import by_person, counted
from seqthink.read.view import View
from seqthink.read.why import change_in
from seqthink.views.knowledge import DEAD_END, Known

_TEXT_CHARS, _PLACES = 400, 3
_STYLES: dict[str, Style] = {"constraint": "strong", DEAD_END: "bad"}
_STATES = {"changed": ", changed since", "missing": ", the file is gone"}


def show_knowledge(screen: Screen, found: Sequence[Known]) -> None:
    width = max(len(known.kind) for known in found)
    under = " " * (width + 4)
    for section, held in groupby(found, lambda known: known.section):
        screen.line((section, "strong"))
        for known in held:
            card, (kind, style) = known.card, _kind(known)
            text = short(card.step.text, _TEXT_CHARS)
            screen.line((kind.ljust(width), style), f"  {text}", lead="  ", hang=under)
            if closer := card.closer:
                reason = short(closer.step.text, _TEXT_CHARS)
                by = f" ({by_person(closer.step.person)})" if closer.step.person else ""
                screen.line(("why not: ", "quiet"), reason, (by, "quiet"), lead=under)
            for reason in card.recheck:
                screen.line((f"recheck: {reason}", "caution"), lead=under)
            screen.line(*_places(known), (_byline(card), "quiet"), lead=under)
        screen.line()
    kinds = Counter(_kind(known)[0] for known in found if known.card.holds)
    counts = [counted(count, kind) for kind, count in kinds.items()]
    if absent := len(found) - kinds.total():
        counts.append(f"{counted(absent, 'step')} whose work is not here")
    tally = ", ".join(counts)
    doubted = sum(bool(known.doubts) for known in found)
    advice = f" {doubted:,} in doubt: run `seqthink review`." if doubted else ""
    screen.line((f"{tally}.", "quiet"), (advice, "caution"))


def show_in_doubt(screen: Screen, view: View, known: Known, lead: str = "") -> None:
    """The step, what speaks against it, and its lines then and now."""
    card, history = known.card, known.card.history
    screen.line(lead, _kind(known), ("  " + _byline(card), "quiet"), hang="  ")
    screen.quote(card.step.text)
    if closer := card.closer:
        screen.line((f"{card.status} by ", "quiet"), *step_summary(closer, _TEXT_CHARS), hang="  ")
    for reason in card.recheck:
        screen.line((f"recheck: {reason}", "caution"), hang="  ")
    causes = known.rivals or recheck_causes(history, card.id)
    closers = [history.status(cause).by or "" for cause in causes]
    for other in cards_of(history, dict.fromkeys([*causes, *closers])):
        screen.line(*step_summary(other, _TEXT_CHARS), lead="  ", hang="    ")
    for place, mark in {each.place: each.mark for each in known.citations}.items():
        screen.line(("cites ", "quiet"), *_place(place), hang="  ")
        if mark and place.is_stale:
            show_change(screen, change_in(view, mark))


def _kind(known: Known) -> Span:
    return known.kind.replace("_", " "), _STYLES.get(known.kind, "name")


def _byline(card: Card) -> str:
    author = [] if card.step.person else ["by an agent"]
    return f"{card.id} · {local_time(card.step.at)[:10]} · {', '.join(author + card.provenance)}"


def _place(place: Place) -> list[Span]:
    return [(place.label, "plain"), (_STATES.get(place.state, ""), "caution")]


def _places(known: Known) -> list[Span]:
    places = list(dict.fromkeys(each.place for each in known.citations))
    if not known.card.holds:  # its lines have not changed: they never arrived
        places = [place._replace(state="same") for place in places]
    shown = sorted(places, key=lambda place: not place.is_stale)[:_PLACES]
    spans: list[Span] = [span for place in shown for span in (*_place(place), (" · ", "quiet"))]
    more = len(places) - len(shown)
    return [*spans, (f"{more} more · ", "quiet")] if more else spans
