"""All that a project knows, as one HTML file. Its parts are in page/project/."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

import orjson

from seqthink.api import Journal
from seqthink.clock import now
from seqthink.domain.errors import no_project
from seqthink.domain.projects import parse_remote
from seqthink.domain.redaction import MARK
from seqthink.domain.references import session_of
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.steps import KEY_KINDS
from seqthink.domain.text import clip, counted, flattened, one_line
from seqthink.exporting import Export, unredacted_warnings
from seqthink.exporting.pages import assemble, source_data, step_data
from seqthink.exporting.wording import cite
from seqthink.read.knowledge import project_cards
from seqthink.read.view import Reader, View
from seqthink.read.why import change_in
from seqthink.storage.store import Store
from seqthink.views.knowledge import Citation, Known, commands

_SCRIPTS = ("listing", "address", "step", "detail", "map", "views", "main")
_QUOTED_LINES, _LINE_CHARS = 40, 240
_COMPARED_LINES = 3000  # comparing takes quadratic time
_COMPARED_CITATIONS = 300  # each takes several runs of git

Line = tuple[str, int, str]  # "-", "+" or " "; its number today, or 0; its text


def project_page(journal: Journal, *, private: bool = False, redact: bool = True) -> str:
    """The project's page. It holds only what is shared in the repository, unless `private`."""
    return export_project(journal, private=private, redact=redact).content.decode()


def export_project(
    journal: Journal, *, private: bool, redact: bool = True, step_id: str = ""
) -> Export:
    """The page opens at `step_id`."""
    own = journal.reader
    if private:
        return _Page(own.view(whole=not redact), None).export(step_id)
    if own.project is None:
        raise no_project()
    # A reader without the store sees what a fresh clone would, so nothing else can slip in.
    shared = Reader(
        Store.in_memory(),
        own.project.folder,
        check_sources=own.check_sources,
        shared=own.shared.project is not None,
    )
    with closing(shared):
        every_id = {each.id for each in own.view().candidates.every()}
        return _Page(shared.view(whole=not redact), every_id).export(step_id)


class _Page:
    def __init__(self, view: View, ids_in_store: set[str] | None) -> None:
        """The page is public if it is given the ids of the store, to count what it leaves out."""
        self._view, self._ids_in_store = view, ids_in_store
        self._mark = view.project.mark() if view.project else None
        self._scrubber = Scrubber(secrets=not view.is_whole)  # for all that is no card
        self._code: list[dict[str, Any]] = []
        self._code_of: dict[str, int] = {}

    def export(self, step_id: str) -> Export:
        view, project, is_private = self._view, self._view.project, self._ids_in_store is None
        found = project_cards(view)
        self._quote_code(found)
        sessions, outcomes = view.sessions.page(), view.sessions.outcomes()
        name = self._scrubber.text(self._name())
        data = {
            "name": name,
            "title": f"What {name} knows",
            "start": step_id,
            "isPrivate": is_private,
            "branch": self._scrubber.value(view.branch()),
            "steps": list(map(self._step, found)),
            "code": self._code,
            "sessions": [
                {
                    "id": each.id,
                    "title": flattened(each.title),
                    "at": each.written_at,
                    "isOpen": each.status == "active",
                    "branch": self._scrubber.value(each.branch),
                    "sharedBy": self._scrubber.value(each.shared_by),
                    "outcome": self._scrubber.value(outcomes.get(each.id)),
                }
                for each in sessions
            ],
        }
        roots = [tree.root for tree in project.work_trees()] + [project.root] if project else []
        folders = {*roots, *filter(None, (each.project for each in sessions))}
        data = Scrubber(list(folders), secrets=False).value(data)

        lacking = (self._ids_in_store or set()) - {known.card.id for known in found}
        left_out = ""
        if lacking:
            homes = counted(len(set(map(session_of, lacking))), "session")
            left_out = f"{counted(len(lacking), 'step')} of {homes}"
        redactions = 0 if view.is_whole else orjson.dumps(data).count(MARK.encode())
        page = assemble(
            "project",
            _SCRIPTS,
            data,
            title=data["title"],
            today=now()[:10],
            commit=((project and project.commit()) or "")[:10],
            private=is_private,
            left_out=left_out,
            redactions=redactions,
        )
        warnings = [
            f"Session {each.id} is damaged, so the page may lack some of its steps."
            for each in sessions
            if each.damaged
        ]
        if left_out:
            advice = "`seqthink share` or --private adds them."
            warnings.append(f"Left out {left_out}, which the repository does not have. {advice}")
        if view.is_whole:
            (exposed := Scrubber()).value(data)
            warnings += unredacted_warnings(exposed.count)
        return Export(page.encode(), len(found), redactions, warnings)

    def _name(self) -> str:
        project = self._view.project
        remote = parse_remote(project.remote or "") if project else None
        path = remote.repository if remote else project.key if project else "this store"
        return one_line(os.path.basename(path), 60)

    def _step(self, known: Known) -> dict[str, Any]:
        card, step, doubts = known.card, known.card.step, known.doubts
        status = card.status_fields()
        return step_data(
            card,
            None,
            shared=None,
            sharedBy=step.shared_by and one_line(step.shared_by, 40),
            doubt="perhaps outdated" if step.is_from_incomplete_session else None,
            status=status if status != {"status": "live"} else None,
            group=(known.kind if known.kind in KEY_KINDS else "other") if known.stands else None,
            flags=doubts if card.holds or not known.stands else ["unmerged"],
            rivals=known.rivals,
            places=list({each.place: self._place(each) for each in known.citations}.values()),
            sources=[source_data(source, self._mark) for source in known.other_sources],
            settle=commands(known)
            if doubts or (known.is_key and card.is_live and card.holds)
            else None,
        )

    def _place(self, citation: Citation) -> dict[str, Any]:
        mark = citation.mark
        url = mark and cite({"uri": mark["path"], "fingerprint": mark}, self._mark).url
        return {
            **citation.place._asdict(),
            "isGone": bool(mark and "lines" in mark and not citation.place.lines),
            "url": self._scrubber.value(url),
            "code": self._code_of.get(repr(mark)),
        }

    def _quote_code(self, found: Sequence[Known]) -> None:
        """Each cited range once. Git is asked about the newest of those that matter most."""
        ranked = sorted(found, key=lambda known: (known.is_key, known.card.step.at), reverse=True)
        cited = {repr(c.mark): c for k in ranked if k.card.holds for c in k.citations if c.mark}
        stale = (key for key, citation in cited.items() if citation.place.is_stale)
        compared = set(islice(stale, _COMPARED_CITATIONS))
        for key in sorted(cited, key=lambda key: cited[key].place.path):
            if code := self._excerpt(cited[key], key in compared):
                self._code_of[key] = len(self._code)
                self._code.append(code)

    def _excerpt(self, citation: Citation, is_compared: bool) -> dict[str, Any] | None:
        place, mark, locator = citation.place, citation.mark, self._view.locator
        if locator is None or mark is None or not (place.lines or is_compared):
            return None
        text = locator.files.text(place.path) if place.lines or "lines" not in mark else None
        today = text.part(place.lines) if text else b""
        if today and self._ids_in_store is not None:
            # A shared step may cite an ignored file, or lines that are being edited.
            committed = locator.git.texts(locator.git.head, [place.path]).get(place.path)
            if not committed or today not in committed.data:
                return None
        current = self._scrubber.text(today.decode(errors="replace")).split("\n") if today else []
        first, change = (place.lines or (1, 1))[0], is_compared and change_in(self._view, mark)
        before = change.then.split("\n") if change and change.then is not None else None
        lines: list[Line] = []
        if before is not None and max(len(before), len(current)) <= _COMPARED_LINES:
            lines = list(_differences(before, current, first))
        if place.lines and not lines:
            lines = [(" ", number, line) for number, line in enumerate(current, first)]
        excerpt: dict[str, Any] = {
            "lines": [
                (sign, at, clip(line, _LINE_CHARS)) for sign, at, line in lines[:_QUOTED_LINES]
            ]
        }
        if len(lines) > _QUOTED_LINES:
            excerpt["more"] = len(lines) - _QUOTED_LINES
        if change and (commit := change.commit):
            about = (
                f"({one_line(commit.author, 40)}, {commit.date}): {one_line(commit.subject, 120)}"
            )
            excerpt["commit"] = {"id": commit.id[:10], "about": about}
        return excerpt


def _differences(before: list[str], after: list[str], first: int) -> Iterator[Line]:
    context = _QUOTED_LINES if len(before) + len(after) <= _QUOTED_LINES else 3
    for at, group in enumerate(SequenceMatcher(None, before, after).get_grouped_opcodes(context)):
        if at:
            yield " ", 0, "…"
        for tag, start, stop, new_start, new_stop in group:
            if tag != "equal":
                yield from (("-", 0, line) for line in before[start:stop])
            sign = " " if tag == "equal" else "+"
            yield from ((sign, first + n, after[n]) for n in range(new_start, new_stop))
