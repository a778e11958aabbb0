"""`why --diff`: the project at the tip of a base, beside the project with a change merged into it.

Both are ordinary views. Each reads its shared files from git, so nothing that the change does to
a step can hide that step.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing

from seqthink.domain.card import Card, Place, card_of, cards_of
from seqthink.domain.errors import no_project
from seqthink.domain.references import session_in_name, session_of
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.steps import KEY_KINDS, Source
from seqthink.read.holding import MergedHolding
from seqthink.read.knowledge import sources_of
from seqthink.read.recall import candidates_at
from seqthink.read.view import Reader, View
from seqthink.read.why import with_places
from seqthink.repo.shared_commit import CommittedFolder
from seqthink.repo.shared_folder import FOLDER
from seqthink.repo.sources.citations import cited_in
from seqthink.repo.sources.touched import Touched, not_fetched
from seqthink.storage.store import Store
from seqthink.views.diff import Diff, Finding
from seqthink.views.outcome import BORROWS_SOURCES
from seqthink.views.recall import COMMITMENT, DEAD_END, rank
from seqthink.views.resume import source_label


def diff_since(view: View, base: str, depth: int = 1) -> Diff:
    """Each card has a history that goes `depth` links further."""
    if view.locator is None:
        raise no_project()
    touched = Touched(view.locator, base)
    diff = _compare(view, view.reader.store, touched, depth)
    # A log comes before its shared files, but other clones see only what was done to those.
    edited = {*filter(None, map(session_in_name, touched.names_in(FOLDER, but_added=True)))}
    if own := {*filter(view.reader.logs.has, edited)}:
        in_a_clone = _compare(view, Store.in_memory(), touched, depth)
        rewritten = [
            each
            for each in in_a_clone.findings
            if each.outcome in ("removed", "reworded") and session_of(each.card.id) in own
        ]
        ids = {each.card.id for each in rewritten}
        diff = diff._replace(
            findings=rewritten + [f for f in diff.findings if f.card.id not in ids]
        )
    diff.findings.sort(key=lambda each: (each.card.step.at, each.card.step.ordinal), reverse=True)
    diff.findings.sort(key=lambda f: (not f.fails, rank(f.card), f.card.step.kind != "constraint"))
    return diff


def _compare(view: View, store: Store, touched: Touched, depth: int) -> Diff:
    project, here = view.project, view.holding
    if not (project and project.checkout and here):
        raise no_project()
    at_tip = CommittedFolder(project.checkout, touched.tip)
    merged = CommittedFolder(project.checkout, touched.tip, touched.names_in(FOLDER))
    with ExitStack() as stack:
        before, after = (
            stack.enter_context(
                closing(Reader(store, project.root, shared=view.reader.reads_shared and folder))
            ).view(whole=view.is_whole)
            for folder in (at_tip, merged)
        )
        before.locator = after.locator = view.locator
        if holding := before.holding:
            # On no branch, so that work which is not committed yet belongs to the change.
            tip, fork = holding.at(touched.tip, None), holding.at(touched.fork, None)
            before = before.seen_from(tip)
            after = after.seen_from(MergedHolding(after, tip, fork, here))
        unread = at_tip.missing if view.reader.reads_shared else ()
        diff = _judge(before, after, touched, depth)
        lacking = {f"{FOLDER}/{name}": not_fetched(touched.tip) for name in sorted(unread)}
        return diff._replace(unchecked={**diff.unchecked, **lacking})


def _judge(before: View, after: View, touched: Touched, depth: int) -> Diff:
    ids = {
        each.id
        for view in (before, after)
        for each in view.candidates.every()
        if each.kind in KEY_KINDS or each.doubted
    }
    old, new = _cards(before, ids), _cards(after, ids)
    near = {each.id for each in candidates_at(before, touched.paths, touched.keys)}
    findings = []
    hit_sources: dict[str, list[Source]] = {}
    unchecked: dict[str, str] = {}
    for id_ in ids:
        if id_ in old and _binds(old[id_]):
            hit_sources[id_], doubts = _hits(old[id_], touched) if id_ in near else ([], {})
            unchecked |= doubts if before.is_whole else Scrubber().value(doubts)
            finding = _what_became_of(old[id_], new.get(id_))
            finding = finding._replace(touched=bool(hit_sources[id_]), unchecked=bool(doubts))
            if finding.touched or finding.outcome:
                findings.append(finding)
        elif id_ in new and _binds(new[id_]):
            findings.append(Finding(new[id_], "added"))

    # An added step is shown as the change leaves it, and any other as it was at the base.
    placed = []
    titles: dict[str, str] = {}
    for view, is_added in ((before, False), (after, True)):
        own = {f.card.id: f for f in findings if (f.outcome == "added") == is_added}
        cards = _cards(view, own, depth)
        places = _places(view, cards, hit_sources)
        placed += [f._replace(card=cards[id_], places=places[id_]) for id_, f in own.items()]
        titles |= view.sessions.titles(map(session_of, own))
    return Diff(placed, dict(sorted(unchecked.items())), titles)


def _hits(card: Card, touched: Touched) -> tuple[list[Source], dict[str, str]]:
    """The sources that the change hits, and by path why some could not be checked."""
    if card.step.label == BORROWS_SOURCES:  # a place that was only guessed must not fail a check
        return [], {}
    hits = [(source, hit) for *_, source in sources_of(card) if (hit := touched.hit(source))]
    doubts = {_path_of(source): hit.doubt for source, hit in hits if hit.doubt}
    return [source for source, _ in hits], doubts


def _cards(view: View, ids: Collection[str], depth: int = 0) -> dict[str, Card]:
    return {card.id: card for card in cards_of(view.history(ids, depth), ids)}


def _binds(card: Card) -> bool:
    return card.holds and rank(card) in (COMMITMENT, DEAD_END)


def _what_became_of(old: Card, new: Card | None) -> Finding:
    # No hook gives the steps of a session that has an unreadable file.
    was_whole = not old.step.is_from_incomplete_session
    is_muted = was_whole and new and new.step.is_from_incomplete_session
    if new is None or not new.holds or is_muted:
        return Finding(old, "removed")
    if closer := _closer(old, new):
        return Finding(old, "closed", new, closer)
    if not _binds(new) and new.step.kind == old.step.kind:  # what ruled it out is gone
        return Finding(old, "removed")
    finding = Finding(old, confirmed_by=next(_confirmations(old, new), None))
    if _claim(old) != _claim(new):
        return finding._replace(outcome="reworded", after=new)
    return finding


def _confirmations(old: Card, new: Card) -> Iterator[Card]:
    """Those that the change brings: of the step, or of the one that ruled it out."""
    for id_ in filter(None, [old.id, old.closed_by]):
        earlier = old.history.rechecks.confirmations(id_)
        now = new.history.rechecks.confirmations(id_)
        yield from cards_of(new.history, (by for by in now if by not in earlier))


def _closer(old: Card, new: Card) -> Card | None:
    """The step that closes it. A dead end is also closed with the step that ruled it out."""
    if new.status != old.status and new.closer and new.closed_by != old.closed_by:
        return new.closer
    then, now = (card.history.statuses.superseded_by.get(card.id) for card in (old, new))
    if now and not then:  # a step that is ruled out keeps that status
        return card_of(new.history, now)
    for reason in cards_of(new.history, [old.closed_by] if old.closed_by else []):
        if reason.has_fallen and old.closer and not old.closer.has_fallen:
            return reason.closer
    return None


def _claim(card: Card) -> object:
    """Without fingerprints, which a later share renews."""
    step = card.history.by_id[card.id]
    return step.text, step.kind, step.pinned, [*map(source_label, step.sources)]


def _path_of(source: Source) -> str:
    place = cited_in(source)
    return place.path if place else source["uri"]


def _places(
    view: View, cards: Mapping[str, Card], hit: Mapping[str, list[Source]]
) -> dict[str, list[Card]]:
    """Each card at those of its places that were hit, or else at all that are watched."""
    found: dict[str, list[Card]] = {id_: [] for id_ in cards}
    cited = [
        (card, source)
        for id_, card in cards.items()
        for source in hit.get(id_) or [s for *_, s in sources_of(card)]
    ]
    for card in with_places(view, [(c, s["fingerprint"]) for c, s in cited if "fingerprint" in s]):
        found[card.id].append(card)
    for card, source in cited:
        if "fingerprint" not in source and hit.get(card.id) and (place := cited_in(source)):
            path = place.path if view.is_whole else Scrubber().text(place.path)
            found[card.id].append(card._replace(place=Place(path, None, "changed")))
    return found
