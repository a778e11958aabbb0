"""What a write needs from outside its own log: other sessions, and the files that it cites.

Finding that out takes time and may run git, so it is done before the session's lock is taken.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain import across
from seqthink.domain.across import Edges, Others, Reach
from seqthink.domain.errors import JournalError, bad_reference, quoted
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.projects import Identity
from seqthink.domain.references import Viewpoint, parse_reference, session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import KEY_KINDS, LINKS, Renewals, Source, Step
from seqthink.read.view import View
from seqthink.repo.sources import Citing, fingerprint, renewals
from seqthink.views.outcome import with_outcome_steps
from seqthink.views.similarity import RESEMBLES_ELSEWHERE, stems

# Opens the session that is written to, as it is now. It may not have its first line yet.
Peek = Callable[[], AbstractContextManager[Session]]

_RENEWED_STEPS = 1000
_NO_FILE = (
    "This {kind} cites no file, so no file will bring it back. If it is about some code or the "
    "whole project, supersede it by one with sources, or pinned."
)


class StepInputs(NamedTuple):
    drafts: Sequence[Step]  # with their fingerprints, and their links in the stored form
    others: Others = Others()  # the steps that bear on this session and on the drafts
    dead_ends: History | None = None  # of other sessions, which the drafts may resemble
    warnings: Sequence[str] = ()


class EndingInputs(NamedTuple):
    completion: Completion  # with its evidence in the stored form
    others: Others
    commit: str | None = None
    fingerprints: Renewals | None = None  # of the cited lines that have moved or changed
    option_sources: Sequence[Sequence[Source]] | None = None


def prepare_steps(view: View, peek: Peek, drafts: Sequence[Step]) -> StepInputs:
    links = [link for draft in drafts for link in draft.links()]
    with peek() as session:
        session_id, projects, edges = session.id, dict(session.projects), Edges.of(session)
        unknown = {to: LINKS[name].argument for name, to in links if not session.history.find(to)}
    ids, named = _named(view, unknown, session_id, projects)
    others = Others()
    if links or any(draft.abandons for draft in drafts):
        falls = any(d.refutes or d.supersedes or d.abandons or d.retracts for d in drafts)
        others = _around(view, edges.also_to(named), named, "dependents" if falls else "statuses")
    at = across.time_after([*others.steps], now())
    drafts = [draft.relinked(lambda _, to: ids.get(to, to))._replace(at=at) for draft in drafts]

    warnings: list[str] = []
    may_cite = any(d.sources or d.confirms or d.kind in KEY_KINDS for d in drafts)
    if view.project and view.reader.check_sources and may_cite:
        with peek() as session:
            history = across.laid_over(session.history, session_id, others)
            citing = [
                Citing(d.sources, history.watched_of(d.confirms), d.text * (d.kind in KEY_KINDS))
                for d in drafts
            ]
        sources, warnings = fingerprint(view.project, citing)
        drafts = [d._replace(sources=found) for d, found in zip(drafts, sources, strict=True)]
        unplaced = (d.kind for d in drafts if d.kind in KEY_KINDS and not (d.sources or d.pinned))
        warnings += [
            _NO_FILE.format(kind=kind.replace("_", " ")) for kind in dict.fromkeys(unplaced)
        ]

    # Two texts with a cosine of c share at least c * c of the words of each.
    alike = view.candidates.doubted_like([stems(d.text) for d in drafts], RESEMBLES_ELSEWHERE**2)
    elsewhere = [id_ for id_ in alike if session_of(id_) != session_id]
    return StepInputs(drafts, others, view.history(elsewhere) if elsewhere else None, warnings)


def prepare_ending(
    view: View, peek: Peek, completion: Completion, *, accepts_changes: bool
) -> EndingInputs:
    """With `accepts_changes`, the cited lines are from now on compared with what they are today."""
    with peek() as session:
        session_id, projects, edges = session.id, dict(session.projects), Edges.of(session)
        line, history = session.line_of_work, session.history
        citing = (step for step in reversed(history.steps) if step.sources)
        watched = list(map(history.as_watched, islice(citing, _RENEWED_STEPS)))
    typed = completion.get("evidence_step_ids", [])
    ids, targets = _named(view, dict.fromkeys(typed, "evidence_step_ids"), session_id, projects)
    if typed:
        completion = {**completion, "evidence_step_ids": [ids.get(name, name) for name in typed]}
    inputs = EndingInputs(completion, _around(view, edges, targets, "statuses"))
    # Another git branch has other files, which say nothing about this session's work.
    project = view.project
    if (
        project
        and view.reader.check_sources
        and project.line_of_work() == line
        and view.includes(projects)
    ):
        renewed = renewals(project, watched) if accepts_changes else None
        options = [Citing((), (), text) for text in completion.get("rejected_options", ())]
        named = fingerprint(project, options)[0] if options else None
        return inputs._replace(
            commit=project.commit(), fingerprints=renewed or None, option_sources=named
        )
    return inputs


def _named(
    view: View, typed: Mapping[str, str], linking: str, projects: Mapping[Identity, str]
) -> tuple[dict[str, str], list[Step]]:
    """The stored form of each `SESSION:STEP`, and those steps. `typed` gives each its argument."""
    ids, steps = {}, []
    for text, field in typed.items():
        if parsed := parse_reference(text):
            session_id = view.id_of(parsed[0])
            if session_id != linking:
                steps.append(_step(view, session_id, parsed[1], field, projects))
            ids[text] = parsed[1] if session_id == linking else steps[-1].id
    return ids, steps


def _step(
    view: View, session_id: str, step_id: str, field: str, linked_from: Mapping[Identity, str]
) -> Step:
    named = f"{field} names {quoted(f'{session_id}:{step_id}')}"
    try:
        with view.alone(session_id) as session:
            history, projects = with_outcome_steps(session).history, dict(session.projects)
            if step := history.find(step_id):
                until = (each.at for each in history.steps if each.ordinal <= step.ordinal)
                step = history.as_watched(step)._replace(at=max(until))
                step = Viewpoint(session_id, history.inherited).qualified(step)
    except JournalError as error:
        if error.is_storage_failure:
            raise
        raise bad_reference(f"{named}, but {error.message}") from None
    if step is None:
        raise bad_reference(f"{named}, but that session has no such step. Use an id from recall.")
    if projects.keys().isdisjoint(linked_from) and not view.includes(projects):
        raise bad_reference(
            f"{named}, which is in another project. If it belongs here, a person can run "
            f"`seqthink adopt {session_id}`."
        )
    return step


def _around(view: View, edges: Edges, named: Sequence[Step], reach: Reach) -> Others:
    """To its writer, a session's own steps all hold."""
    found = view.around(edges._replace(last_step=0), reach)
    return found._replace(steps=list({step.id: step for step in (*named, *found.steps)}.values()))
