"""From a session's shared files to a log that replays to it, and to one that continues it.

Git may leave any of the files out, shares on two git branches may overlap, and anyone who can
commit can add one. So a session is the union of its files: each adds to it, and none takes
anything away or overrules another, whatever date or version it gives itself.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, cast

from seqthink.domain import events, limits
from seqthink.domain.events import Completion, Entry, Header, StepsAdded
from seqthink.domain.history import renewed
from seqthink.domain.projects import ProjectMark
from seqthink.domain.references import Viewpoint
from seqthink.domain.session import Session
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.steps import MAIN, WITHHELD, Author, Fingerprint, Step

T = TypeVar("T")

TOOL = "share"  # named by the rebuilt events, whose own tools are not shared

_DISAGREE = "Shared files disagree on this step: "
_KIND_ORDER = {"constraint": 0, "decision": 1, "note": 3}  # of those that files give one step
_LISTS = ("tags", "sources", "based_on", "resolves", "refutes", "confirms", "retracts")


class SharedSession(NamedTuple):
    files: dict[str, SharedFile]  # by name, each after the one that it follows
    steps: list[Step]  # its own, in order
    problems: dict[str, str]  # by the name of a file
    is_incomplete: bool  # one more of its files is there, but cannot be read

    @property
    def last_name(self) -> str:
        return next(reversed(self.files))

    @property
    def continues(self) -> dict[str, int]:
        claims = (each for file in self.files.values() for each in (file.continues or {}).items())
        return dict(sorted(claims, key=lambda claim: claim[1])[: limits.CONTINUED_SESSIONS])

    @property
    def first_step(self) -> int:
        """It no longer has the inherited steps before this number."""
        return min(file.first_step for file in self.files.values())

    @property
    def outcomes(self) -> list[Completion]:
        return _distinct(f.outcome for f in self.files.values() if f.outcome is not None)


def joined(files: Mapping[str, SharedFile], *, is_incomplete: bool = False) -> SharedSession:
    """`files` has at least one, by name."""
    files = _in_order_of_sharing(files)
    holders: dict[int, dict[str, Step]] = {}
    for name, file in files.items():
        for step in file.steps:
            holders.setdefault(step.ordinal, {})[name] = step
    titles = {name: file.title for name, file in files.items()}
    problems = _missing(files, holders) | _disagreements("title", titles)
    renewing = {name: file for name, file in files.items() if file.fingerprints}
    steps = []
    for _, given in sorted(holders.items()):
        given = {name: step for name, step in given.items() if step.text != WITHHELD} or given
        name, step = next(iter(given.items()))
        if disagreements := _disagreements(step.id, given):
            problems |= disagreements
            step = _combined([*given.values()])
        elif renewing and step.sources:
            step = renewed(step, {step.id: _renewals(step, given, renewing)})
        steps.append(_from_repository(step, files[name], is_incomplete))
    return SharedSession(files, steps, problems, is_incomplete)


def homes_lacking(
    continues: Mapping[str, int], first_step: int, homes: Mapping[str, SharedSession]
) -> list[str]:
    """The sessions whose files lack the last step that a continuation inherited from them.

    A session that added no step has the same last one as its parent, whose files hold it.
    """
    wanted = {home: last for home, last in continues.items() if last >= first_step}
    held = {
        last
        for home, last in wanted.items()
        if home in homes and any(step.ordinal == last for step in homes[home].steps)
    }
    return [home for home, last in wanted.items() if last not in held]


def entries_of(
    session: SharedSession, homes: Mapping[str, SharedSession], mark: ProjectMark
) -> Iterator[Entry]:
    """`homes` has those of the sessions that it continues whose files are there."""
    # A file that adds nothing has no say in the session's title, author or git branch.
    files = [file for file in session.files.values() if file.steps or file.outcome is not None]
    files = files or list(session.files.values())
    first, last = files[0], files[-1]
    title = " / ".join(_distinct(file.title for file in files))[: limits.TITLE_CHARS]
    header: Header = {"id": first.session, "title": title, "shared_by": last.shared_by}
    if session.continues:
        header["continues"] = session.continues
    mark = mark.copy()
    mark.pop("branch", None)
    mark.pop("detached", None)
    if last.git_branch:
        mark["branch"] = last.git_branch
    version, author = 0, Author(role="agent", shared_by=last.shared_by)
    if session.is_incomplete:
        author["incomplete"] = True
    created = Entry(events.SessionCreated(0), first.created_at, first.opened_by, author=author)
    yield created._replace(session=header, project=mark)
    for stated, group in groupby(_with_inherited(session, homes), lambda step: step.version):
        steps, version = list(group), max(stated, version + 1)
        yield Entry(events.StepsAdded(version, steps), steps[-1].at, TOOL, author=steps[0].author)
    if endings := [file for file in files if file.outcome is not None]:
        file, outcome = endings[-1], _all_outcomes(session.outcomes)
        end = events.SessionFinalized(max(file.version, version + 1), outcome, file.commit)
        if outcome.get("rejected_options") == (file.outcome or {}).get("rejected_options"):
            end = end._replace(option_sources=file.option_sources)
        if file.last_step:
            yield Entry(events.IdsReserved(file.last_step), file.written_at, TOOL, author=author)
        yield Entry(end, file.written_at, TOOL, author=author)


def _distinct(values: Iterable[T]) -> list[T]:
    """Each once and in order, also if they cannot be hashed."""
    return list({repr(value): value for value in values}.values())


def _in_order_of_sharing(files: Mapping[str, SharedFile]) -> dict[str, SharedFile]:
    followers: dict[str | None, list[str]] = {}
    for name in sorted(files):
        before = files[name].follows
        followers.setdefault(before if before in files else None, []).append(name)

    def first_ordinal(name: str) -> int:
        return min((step.ordinal for step in files[name].steps), default=limits.LARGEST_COUNT)

    # Across a missing file, the numbers of the steps tell the order.
    names = sorted(followers.get(None, ()), key=first_ordinal)
    for name in names:
        names += followers.get(name, ())
    return {name: files[name] for name in [*names, *sorted(files)]}


def _missing(files: Mapping[str, SharedFile], ordinals: Iterable[int]) -> dict[str, str]:
    """A file that a later one follows is not missed once others hold all its steps."""
    return {
        file.follows: "it is missing"
        for file in files.values()
        if file.follows
        and file.follows not in files
        and sum(ordinal >= file.first_step for ordinal in ordinals) < file.step_count
    }


def _disagreements(what: str, given: Mapping[str, object]) -> dict[str, str]:
    """For each file whose value another one contradicts: a sentence that names that one."""
    (first_name, first), *others = given.items()
    rivals = {name: first_name for name, value in others if value != first}
    if rivals:
        rivals[first_name] = next(iter(rivals))
    return {name: f"its {what} differs from that in {rival}" for name, rival in rivals.items()}


def _combined(versions: Sequence[Step]) -> Step:
    """One step that says all that several files say under its id."""
    step = min(versions, key=lambda each: (_KIND_ORDER.get(each.kind, 2), each.branch != MAIN))
    lists: dict[str, Any] = {
        name: _distinct(item for each in versions for item in getattr(each, name))
        for name in _LISTS
    }
    # A step supersedes only one other, but no file may bring a closed step back.
    superseded = _distinct(each.supersedes for each in versions if each.supersedes)
    lists["resolves"] += superseded[1:]
    # The shortest comes first, so that a line that is cut shows the most of each.
    texts = sorted({each.text for each in versions}, key=lambda text: (len(text), text))
    return step._replace(
        text=texts[0] if len(texts) == 1 else _DISAGREE + " or ".join(f"“{t}”" for t in texts),
        pinned=any(each.pinned for each in versions),
        rewinds=any(each.rewinds for each in versions),
        supersedes=next(iter(superseded), None),
        abandons=next((each.abandons for each in versions if each.abandons), None),
        at=min(each.at for each in versions),
        **lists,
    )


def _renewals(
    step: Step, holders: Iterable[str], files: Mapping[str, SharedFile]
) -> list[Fingerprint | None]:
    """The fingerprints that finalizing took anew. No later file can move a step to another path."""
    found: list[Fingerprint | None] = [None] * len(step.sources)
    for name, file in files.items():
        marks = (file.fingerprints or {}).get(step.id, ())
        for place, (source, mark) in enumerate(zip(step.sources, marks, strict=False)):
            cited = found[place] or source.get("fingerprint")
            stays = file.outcome is not None and mark and cited and mark["path"] == cited["path"]
            if mark and (name in holders or stays):
                found[place] = mark
    return found


def _all_outcomes(outcomes: Sequence[Completion]) -> Completion:
    """A session that was reopened and finalized again keeps what it concluded before."""
    given: dict[str, list[Any]] = {}
    for outcome in outcomes:
        for name in Completion.__annotations__:
            if name in outcome:
                given.setdefault(name, []).append(cast(Mapping[str, Any], outcome)[name])
    combined = {
        name: "\n\nLater: ".join(_distinct(values))
        if isinstance(values[0], str)
        else _distinct(item for items in values for item in items)
        for name, values in given.items()
    }
    return cast(Completion, combined)


def _from_repository(step: Step, file: SharedFile, is_incomplete: bool) -> Step:
    """What the reader knows of a step replaces anything that the file says of it."""
    author = Author(role="person" if step.person else "agent")
    if step.person and "name" in step.person:
        author["name"] = step.person["name"]
    author["shared_by"] = file.shared_by
    if is_incomplete:
        author["incomplete"] = True
    continues = file.continues if step.judges else None
    return step._replace(author=author, continues=continues, inherited_from=None)


def _with_inherited(session: SharedSession, homes: Mapping[str, SharedSession]) -> list[Step]:
    found = {step.ordinal: step for step in session.steps}
    kept = range(session.first_step, min(found, default=limits.LARGEST_COUNT))
    for home, last in session.continues.items():
        for step in homes[home].steps if home in homes else ():
            if step.ordinal <= last and step.ordinal in kept:
                found.setdefault(step.ordinal, inherited(step, home))
    steps = [found[ordinal] for ordinal in sorted(found)]
    session_id = session.files[session.last_name].session
    view = Viewpoint(session_id, {step.id: step.home for step in steps if step.home})
    return [_in_view(step, view) for step in steps]


def _in_view(step: Step, view: Viewpoint) -> Step:
    """A link gets a plain id only if it leads to an earlier step, so no cycle can arise."""

    def named(_: str, target: str) -> str:
        target = f"{step.home}:{target}" if step.home and ":" not in target else target
        return view.plain(target) if int(target.rpartition("s")[2]) < step.ordinal else target

    return step.relinked(named)


class Inheritance(NamedTuple):
    """The first line of the new session's log. It copies the steps, so the log replays alone."""

    header: Header
    event: StepsAdded


def inherit(parent: Session, session_id: str) -> Inheritance:
    history, last = parent.history, parent.last_ordinal
    # The parent may lack steps that it once inherited. The new session gives those numbers out.
    continues = {home: min(had, last) for home, had in parent.continues.items()} | {parent.id: last}
    header: Header = {"id": session_id, "title": parent.title, "continues": continues}
    steps = [inherited(renewed(step, history.renewals), parent.id) for step in history.steps]
    return Inheritance(header, StepsAdded(parent.version, steps))


def inherited(step: Step, parent_id: str) -> Step:
    """The copy outlives the parent's files, so it does not say that one of them is unreadable."""
    author = step.author and step.author.copy()
    if author:
        author.pop("incomplete", None)
    return step._replace(inherited_from=step.inherited_from or parent_id, author=author)
