"""From whichever of a session's shared files a work tree has, to a log that replays to it.

Git may leave any of the files out, and shares on two git branches may overlap. So the session is
the union of the steps, and its title and outcome are those of the latest file.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from seqthink.domain import events
from seqthink.domain.continuing import inherited
from seqthink.domain.events import Entry, Header, ProjectMark
from seqthink.domain.history import renewed
from seqthink.domain.references import Viewpoint
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.steps import Author, Step

TOOL = "share"  # named by the rebuilt events, whose own tools are not shared


class Joined(NamedTuple):
    latest: SharedFile
    latest_name: str
    steps: list[Step]  # its own, in order, also those that were since cleared
    problems: dict[str, str]  # by the name of a file


def joined(files: Mapping[str, SharedFile]) -> Joined:
    """`files` has at least one, by name."""
    names = sorted(files, key=lambda name: (files[name].version, files[name].shared_at, name))
    latest = files[names[-1]]
    found: dict[int, tuple[Step, str]] = {}
    problems: dict[str, str] = {}
    for name in names:
        for step in files[name].steps:
            first, holder = found.setdefault(step.ordinal, (step, name))
            if first != step:
                problems[name] = f"its {step.id} differs from that in {holder}, which is used"
    if sum(ordinal >= latest.first_step for ordinal in found) < latest.step_count:
        absent = [file.follows for file in files.values() if file.follows not in (None, *files)]
        problems |= dict.fromkeys(filter(None, absent), "it is missing")
    in_order = (found[ordinal] for ordinal in sorted(found))
    steps = [_marked(step, files[holder].shared_by, latest) for step, holder in in_order]
    return Joined(latest, names[-1], steps, problems)


def homes_lacking(file: SharedFile, homes: Mapping[str, Joined]) -> list[str]:
    """The sessions whose files lack the last step that this one inherited from them.

    A session that added no step has the same last one as its parent, whose files hold it.
    """
    wanted = {h: last for h, last in (file.continues or {}).items() if last >= file.first_step}
    held = {
        last
        for home, last in wanted.items()
        if home in homes and any(step.ordinal == last for step in homes[home].steps)
    }
    return [home for home, last in wanted.items() if last not in held]


def entries_of(session: Joined, homes: Mapping[str, Joined], mark: ProjectMark) -> Iterator[Entry]:
    """`homes` has those of the sessions that it continues whose files are there."""
    latest = session.latest
    header: Header = {"id": latest.session, "title": latest.title, "shared_by": latest.shared_by}
    if latest.continues:
        header["continues"] = latest.continues
    mark = mark.copy()
    mark.pop("branch", None)
    if latest.git_branch:
        mark["branch"] = latest.git_branch
    version, author = 0, Author(role="agent", shared_by=latest.shared_by)
    first = Entry(events.SessionCreated(0), latest.created_at, latest.opened_by, author=author)
    yield first._replace(session=header, project=mark)
    for stated, group in groupby(_with_inherited(session, homes), lambda step: step.version):
        steps, version = list(group), max(stated, version + 1)
        yield Entry(events.StepsAdded(version, steps), steps[-1].at, TOOL, author=steps[0].author)
    if latest.outcome is not None:
        end = events.SessionFinalized(
            max(latest.version, version + 1), latest.outcome, latest.commit
        )
        yield Entry(end, latest.written_at, TOOL, author=author)


def _marked(step: Step, shared_by: str, latest: SharedFile) -> Step:
    """What the reader knows of a step replaces anything that the file says of it."""
    author = Author(**(step.author or {"role": "agent"}))
    author.pop("id", None)
    author["shared_by"] = shared_by
    continues = latest.continues if step.judges else None
    step = step._replace(author=author, continues=continues, inherited_from=None)
    return renewed(step, latest.fingerprints or {})


def _with_inherited(session: Joined, homes: Mapping[str, Joined]) -> list[Step]:
    latest, continues = session.latest, session.latest.continues or {}
    found: dict[int, Step] = {}
    for home in sorted(homes, key=lambda home: (continues[home], home)):
        for step in homes[home].steps:
            if step.ordinal <= continues[home]:
                found.setdefault(step.ordinal, inherited(step, home))
    last_inherited = max(continues.values(), default=0)
    found |= {step.ordinal: step for step in session.steps if step.ordinal > last_inherited}
    steps = [found[ordinal] for ordinal in sorted(found) if ordinal >= latest.first_step]
    view = Viewpoint(latest.session, {step.id: step.home for step in steps if step.home})
    return [_in_view(step, view) for step in steps]


def _in_view(step: Step, view: Viewpoint) -> Step:
    """A link gets a plain id only if it leads to an earlier step, so no cycle can arise."""

    def named(_: str, target: str) -> str:
        target = f"{step.home}:{target}" if step.home and ":" not in target else target
        return view.plain(target) if int(target.rpartition("s")[2]) < step.ordinal else target

    return step.relinked(named)
