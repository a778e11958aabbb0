"""Copying a session into the catalog. It holds no statuses: those are worked out from its links."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import orjson

from seqthink.domain.across import branch_id, links_in_graph
from seqthink.domain.history import renewed
from seqthink.domain.references import Viewpoint
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import title_from
from seqthink.index.keys import NO_PROJECT, checksum, project_name
from seqthink.index.schema import FACT_TABLES, STEP_TABLES
from seqthink.repo.sources import lookup_keys
from seqthink.repo.sources.citations import cited_in
from seqthink.views.outcome import outcome_steps
from seqthink.views.similarity import signature, stems

_REQUESTS_KEPT = 100  # only a recent write can still be retried


def remove(db: sqlite3.Connection, key: int) -> None:
    _clear(db, key, ("sessions", *FACT_TABLES, *STEP_TABLES))


def store(
    db: sqlite3.Connection,
    key: int,
    session: Session,
    stamp: str | None = None,
    problems: Mapping[str, str] | None = None,
) -> None:
    """Bring a key's rows up to date. Steps that were copied before are not copied again."""
    columns = _columns(session) | _copy_steps(db, key, session)
    columns |= {"stamp": stamp, "problems": orjson.dumps(problems) if problems else None}
    if session.shared_by is not None:
        # It is indexed from its own files alone, which lack the steps that it inherited.
        inherited = max(session.continues.values(), default=0)
        columns["step_count"] += inherited
        columns["last_step"] = columns["shared_through"] = max(session.last_ordinal, inherited)
    _store_facts(db, key, session)
    _copy_stretches(db, key, session)
    _put(db, key, columns)


def store_unreadable(
    db: sqlite3.Connection,
    key: int,
    session_id: str,
    stamp: str | None,
    problems: Mapping[str, str] | None = None,
) -> None:
    """A log is listed as damaged, in no project. Of shared files only the problems are kept."""
    remove(db, key)
    columns = _columns(Session({"id": session_id, "title": ""}))
    columns |= {
        "stamp": stamp,
        "damaged": True,
        "redacted_title": "",
        "problems": orjson.dumps(problems) if problems else None,
    }
    _put(db, key, columns)


def _put(db: sqlite3.Connection, key: int, columns: dict[str, Any]) -> None:
    columns |= {"key": key, "indexed_at": int(time.time())}
    names, changes = ", ".join(columns), ", ".join(f"{name} = :{name}" for name in columns)
    db.execute(
        f"INSERT INTO sessions ({names}) VALUES (:{', :'.join(columns)}) "
        f"ON CONFLICT (key) DO UPDATE SET {changes}",
        columns,
    )
    db.execute("UPDATE sessions SET checksum = ? WHERE key = ?", (checksum(db, key), key))


def _clear(db: sqlite3.Connection, key: int, tables: Iterable[str]) -> None:
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE key = ?", [key])


def _columns(session: Session) -> dict[str, Any]:
    paths, last = session.project_paths, session.history.last_agent_step
    mark = session.project or {"path": paths[-1] if paths else ""}
    outcome = session.completion or {}
    return {
        "id": session.id,
        "title": session.title,
        "folded_title": session.title.casefold(),
        "status": session.status,
        "version": session.version,
        "created_at": session.created_at,
        "written_at": session.written_at,
        "ordered_at": session.ordered_at,
        "step_count": len(session.history.steps),
        "project": mark["path"] or None,
        "branch": mark.get("branch"),
        "line": session.line_of_work,
        "damaged": session.damage is not None,
        "shared_by": session.shared_by,
        "opened_by": session.opened_by,
        "stands_at": last.number if last and last.more else None,
        "completed": session.is_completed_chain,
        "incomplete": session.is_incomplete,
        "names_open_work": bool(outcome.get("next_actions") or outcome.get("open_questions")),
        "last_step": session.last_ordinal,
        "shared_through": session.shared_through,
        "is_auto_shared": session.is_auto_shared,
        "outcome": None if session.is_open else session.outcome_text,
    }


def _store_facts(db: sqlite3.Connection, key: int, session: Session) -> None:
    """A shared session belongs to whichever work tree has its files, and not to a project."""
    projects = (session.projects or {NO_PROJECT: ""}) if key > 0 else {}
    writes = islice(reversed(session.requests.values()), _REQUESTS_KEPT)
    facts: dict[str, Iterable[tuple[object, object]]] = {
        "members": ((project_name(each), at) for each, at in projects.items()),
        "requests": ((write.digest, write.caller_id) for write in writes),
        "visits": session.used_by.items(),
        "continuations": session.continues.items(),
    }
    _clear(db, key, facts)
    for table, rows in facts.items():
        db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({key}, ?, ?)", rows)


def _copy_steps(db: sqlite3.Connection, key: int, session: Session) -> dict[str, Any]:
    """Returns the columns that say how far the copy has come."""
    more = outcome_steps(session)
    steps = [*session.history.steps, *more] if more else session.history.steps
    ends = [*steps[:1], *more[-1:]]  # the steps of an outcome go again if it is reopened
    query = "SELECT lineage, copied, last_copied, latest_at FROM sessions WHERE key = ?"
    lineage, count, last, at = db.execute(query, [key]).fetchone() or (None, 0, "", "")
    columns: dict[str, Any] = {
        "lineage": f"{session.created_at} {session.rewritten_at} {_identity_of(ends)}",
        "copied": len(steps),
        "last_copied": _identity_of(steps[-1:]),
    }
    if lineage != columns["lineage"] or last != _identity_of(steps[count - 1 : count]):
        _clear(db, key, STEP_TABLES)
        count, at = 0, ""
        is_only_a_quote = steps and session.title == title_from(steps[0].text)
        columns["searched_title"] = "" if is_only_a_quote else session.title
        columns["redacted_title"] = Scrubber().title(session)
        columns["title_words"] = signature(stems(session.title))
    view = Viewpoint(session.id, session.history.inherited)
    for step in steps[count:]:
        at = max(at, step.at)  # never before the steps above it, even if the clock was set back
        if not step.inherited_from:  # else its home has the row
            step = view.qualified(renewed(step, session.history.renewals))
            _add_step(db, key, step._replace(at=at, details=None))
    if more and session.shared_through >= session.last_ordinal:  # its files may link to these too
        columns["shared_through"] = more[-1].ordinal
    return columns | {"latest_at": at}


def _copy_stretches(db: sqlite3.Connection, key: int, session: Session) -> None:
    """Of those that were copied before, only the last can have changed."""
    query = "SELECT coalesce(max(number), 0) FROM stretches WHERE key = ?"
    (last,) = db.execute(query, [key]).fetchone()
    for number, stretch in enumerate(session.stretches[last:], last):
        db.execute(
            "REPLACE INTO stretches VALUES (?, ?, ?)", (key, number, orjson.dumps([*stretch]))
        )


def _identity_of(steps: list[Step]) -> str:
    return " ".join(f"{step.id} {step.at}" for step in steps)


def _add_step(db: sqlite3.Connection, key: int, step: Step) -> None:
    branch = None if step.branch == MAIN else branch_id(step.home, step.branch)
    words, record = signature(stems(step.text)), orjson.dumps(step.record())
    row = key, step.ordinal, step.id, step.kind, step.at, step.pinned, branch, words, record
    db.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    for name, target in links_in_graph(step):
        link = key, step.id, name, target, not target.startswith(f"{step.home}:")
        db.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?)", link)
    for source in step.sources:
        if place := cited_in(source):
            mark = source.get("fingerprint")
            commit = mark and mark.get("commit")
            citation = key, step.id, place.path, *(place.lines or (0, 0)), bool(mark), commit
            db.execute("INSERT OR IGNORE INTO citations VALUES (?, ?, ?, ?, ?, ?, ?)", citation)
            for each in lookup_keys(mark) if mark else ():
                found = each, place.path, key, step.id
                db.execute("INSERT OR IGNORE INTO line_hashes VALUES (?, ?, ?, ?)", found)
