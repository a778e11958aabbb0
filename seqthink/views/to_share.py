"""The next shared file of a session: what is new, without secrets or a machine's own paths."""

import re
from collections.abc import Mapping, Sequence

from seqthink.domain.errors import JournalError
from seqthink.domain.references import Viewpoint
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.shared_sessions import WITHHELD, SharedSession
from seqthink.domain.steps import Author, Source, Step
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
    session: Session, already: SharedSession | None, scrubber: SharingScrubber, by: str, now: str
) -> SharedFile | None:
    """None if the files that are `already` in the work tree say everything.

    `session` has the statuses that hold across the project.
    """
    if already:
        _check_same_session(session, already)
    clean = scrubber.session(session)
    own = [step for step in clean.history.steps if not step.inherited_from]
    retracted = {step.id for step in own if session.history.status(step.id).status == "retracted"}
    there = {step.id: step.text for step in already.steps} if already else {}
    new = [
        _withheld(step) if step.id in retracted else step
        for step in own
        if step.id not in there or (there[step.id] == WITHHELD and step.id not in retracted)
    ]
    if already and not new and clean.completion in (None, *already.outcomes):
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
        step_count=len(own),
        steps=[_shared(step, view, scrubber) for step in new],
        git_branch=clean.git_branch,
        continues=session.continues or None,
        outcome=clean.completion,
        commit=session.commit,
        fingerprints=scrubber.value(renewals) or None,
        follows=already.last_name if already else None,
    )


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
