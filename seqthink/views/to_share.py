"""The next shared file of a session: what is new, without secrets or a machine's own paths."""

import re
from collections.abc import Mapping, Sequence

from seqthink.domain.errors import JournalError
from seqthink.domain.references import Viewpoint
from seqthink.domain.session import Session
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.shared_sessions import Joined
from seqthink.domain.steps import Author, Source, Step
from seqthink.views.scrubbing import Scrubber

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
    session: Session, already: Joined | None, scrubber: SharingScrubber, by: str, now: str
) -> SharedFile | None:
    """None if the files that are `already` in the work tree say everything."""
    if already:
        _check_same_session(session, already)
    clean = scrubber.session(session)
    own = [step for step in clean.history.steps if not step.inherited_from]
    known = {step.id for step in already.steps} if already else set()
    new = [step for step in own if step.id not in known]
    if already and not new and already.latest.version == session.version:
        return None
    view, steps = Viewpoint(session.id, session.history.inherited), session.history.steps
    renewals = {step.id: marks for step in own if (marks := session.history.renewals.get(step.id))}
    return SharedFile(
        session=session.id,
        title=clean.title,
        shared_by=by,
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
        follows=already.latest_name if already else None,
    )


def _check_same_session(session: Session, already: Joined) -> None:
    by_id = session.history.by_id
    differs = any(s.id in by_id and by_id[s.id].at != s.at for s in already.steps)
    if differs or already.latest.version > session.version:
        raise JournalError(
            "CONFLICT",
            f"{already.latest_name} holds writes that this store's log of the session does not, so "
            "that log is a copy. Export it, import it with `--copy`, and share the copy.",
        )


def _shared(step: Step, view: Viewpoint, scrubber: SharingScrubber) -> Step:
    """An agent's id names a conversation on this machine, and means nothing elsewhere."""
    person = None
    if step.person:
        person = Author(role="person")
        if "name" in step.person:
            person["name"] = step.person["name"]
    step = step.relinked(lambda _, to: view.reference(to) if to in view.inherited else to)
    return step._replace(author=person, sources=[*map(scrubber.source, step.sources)])
