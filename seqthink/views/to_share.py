"""The next shared file of a session: what is new, without secrets or a machine's own paths."""

import re
from collections.abc import Collection, Mapping, Sequence

from seqthink.domain.card import cards_of
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.references import Viewpoint
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.shared_sessions import SharedSession
from seqthink.domain.statuses import holds
from seqthink.domain.steps import SELF_STANDING_KINDS, WITHHELD, Author, Source, Step
from seqthink.domain.text import title_from

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]|file:")


class SharingScrubber(Scrubber):
    """`aliases` has a short name for each folder outside the project, such as `~` for the home."""

    def __init__(self, folders: Sequence[str], aliases: Mapping[str, str]) -> None:
        super().__init__(folders)
        self._roots = folders
        self._aliases = [
            (re.compile(rf"(?<![\w.-])(?:file://)?{re.escape(folder)}(?![\w-]|\.\w)"), name)
            for folder, name in sorted(aliases.items(), key=lambda each: -len(each[0]))
            if re.search(r"[/\\]\w", folder)
        ]

    def text(self, text: str) -> str:
        text = super().text(text)
        for folder, name in self._aliases:
            text = folder.sub(name, text)
        return text

    def source(self, source: Source) -> Source:
        """In a text, /app/x may be part of a URL. In a source it is a file."""
        uri = source["uri"]
        if not _ABSOLUTE.match(uri):
            return source
        path = uri.removeprefix("file://").replace("\\", "/")
        roots = (f"{root}/" for root in self._roots if path.startswith(f"{root}/"))
        inside = map(path.removeprefix, roots)
        cited = source["fingerprint"]["path"] if "fingerprint" in source else next(inside, "")
        return source | {"uri": cited or "…/" + path.rpartition("/")[2]}


def next_file(
    session: Session,
    already: SharedSession | None,
    scrubber: SharingScrubber,
    by: str,
    now: str,
    *,
    lessons: bool,
) -> SharedFile | None:
    """None if the files that are `already` in the work tree say everything.

    `session` has the statuses that hold across the project. Of work that is not here, it gives
    only the `lessons`, or else nothing.
    """
    if already:
        _check_same_session(session, already)
    clean = scrubber.session(session)
    own = [step for step in clean.history.steps if not step.inherited_from]
    outcome = clean.completion
    left_out = {step.id for step in own if not holds(session.history.applies(step.id))}
    if own and own[-1].id in left_out:  # the outcome goes with the session's last work
        outcome = _lessons_of(outcome) if lessons else None
    if left_out and lessons:
        own = _lessons(session.history, own, left_out)
    else:
        own = [step for step in own if step.id not in left_out]
    retracted = {step.id for step in own if session.history.status(step.id).status == "retracted"}
    there = {step.id: step.text for step in already.steps} if already else {}
    new = [
        _withheld(step) if step.id in retracted else step
        for step in own
        if step.id not in there or (there[step.id] == WITHHELD and step.id not in retracted)
    ]
    has_rejected_options = bool(outcome and outcome.get("rejected_options"))
    if already:
        has_other_news = outcome not in (None, *already.outcomes)
    else:  # a session whose work is here is worth a first file even without steps
        has_other_news = not left_out or has_rejected_options
    if not (new or has_other_news):
        return None
    title = clean.title
    if already:
        title = already.files[already.last_name].title
    elif own and own[0].id in retracted and title == title_from(own[0].text):
        title = title_from(next((step.text for step in new if step.id not in retracted), ""))
    view, steps = Viewpoint(session.id, session.history.inherited), session.history.steps
    renewals = {
        step.id: marks
        for step in own
        if step.id not in retracted and (marks := session.history.renewals.get(step.id))
    }
    return SharedFile(
        session=session.id,
        title=title,
        shared_by=scrubber.text(by),
        shared_at=now,
        created_at=session.created_at,
        written_at=session.written_at,
        version=session.version,
        opened_by=session.opened_by,
        first_step=steps[0].ordinal if steps else session.last_ordinal + 1,
        step_count=len({step.id for step in own} | (there.keys() & left_out)),
        steps=[_shared(step, view, scrubber) for step in new],
        git_branch=clean.git_branch,
        continues=session.continues or None,
        outcome=outcome,
        commit=None if left_out else session.commit,
        fingerprints=scrubber.value(renewals) or None,
        option_sources=scrubber.value(session.option_sources) if outcome else None,
        follows=already.last_name if already else None,
        last_step=session.last_ordinal if left_out and has_rejected_options else None,
    )


def _lessons(history: History, own: Sequence[Step], absent: Collection[str]) -> list[Step]:
    """The steps that hold here, and of the `absent` ones only the dead ends and their evidence.

    A shared file holds wherever it is, so these must neither decide nor close anything else.
    """
    dead_ends = [card for card in cards_of(history, absent) if card.is_ruled_out]
    reasons = [card.closer for card in dead_ends if card.closer]
    grounds = (ground for card in (*dead_ends, *reasons) for ground in card.grounds)
    evidence = [card for card in grounds if card.is_live and card.step.kind in SELF_STANDING_KINDS]
    kept = {card.id for card in (*dead_ends, *reasons, *evidence)}

    def harmless(step: Step) -> Step:
        step = step.relinked(lambda _, to: to if to in kept else None)._replace(pinned=False)
        is_finding = step.kind in SELF_STANDING_KINDS or not history.is_live(step.id)
        return step if is_finding or step.kind == "dead_end" else step._replace(kind="evidence")

    return [harmless(s) if s.id in absent else s for s in own if s.id in kept or s.id not in absent]


def _lessons_of(outcome: Completion | None) -> Completion:
    """It has an outcome in any case, or every clone would take it for open work."""
    rejected = (outcome or {}).get("rejected_options")
    lessons: Completion = {"outcome": "Its work was not merged, so only its dead ends are shared."}
    return lessons | {"rejected_options": rejected} if rejected else lessons


def _check_same_session(session: Session, already: SharedSession) -> None:
    own = session.history.by_id
    for name, file in already.files.items():
        for step in file.steps:
            if step.ordinal > session.last_ordinal or own.get(step.id, step).at != step.at:
                raise JournalError(
                    "CONFLICT",
                    f"{name} holds writes that this store's log of the session does not. If that "
                    "log is a copy, export it, import it with `--copy`, and share the copy. "
                    "Otherwise remove the file.",
                )


def _withheld(step: Step) -> Step:
    """Only its place in the session. It was recorded by mistake, and its links do not count."""
    place = ("id", "at", "version", "position", "branch", "forks_from", "author")
    return Step(WITHHELD, **{name: getattr(step, name) for name in place})


def _shared(step: Step, view: Viewpoint, scrubber: SharingScrubber) -> Step:
    """An agent's id names a conversation on this machine, and means nothing elsewhere."""
    person = None
    if step.person:
        person = Author(role="person")
        if "name" in step.person:
            person["name"] = step.person["name"]
    step = step.relinked(lambda _, to: view.reference(to) if to in view.inherited else to)
    return step._replace(author=person, sources=[*map(scrubber.source, step.sources)])
