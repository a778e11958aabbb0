"""Uses all of docs/python-api.md, and prints what it saw as JSON."""

import json
import os
from pathlib import Path

import seqthink
from seqthink import Journal, JournalError, Step

GIVEN = ["text", "kind", "branch", "stage", "tags", "axioms", "challenged", "sources", "confidence"]
LINKS = ["based_on", "supersedes", "rewinds", "forks_from", "resolves", "refutes", "confirms"]
OWN = ["merges", "abandons", "number", "total", "more", "label", "details"]
ASSIGNED = ["id", "position", "at", "version", "original_id"]
seen = {"version is text": isinstance(seqthink.__version__, str)}


def attributes(thing, *names):
    return {name: getattr(thing, name) for name in names}


def of_step(step):
    return attributes(step._replace(), *GIVEN, *LINKS, *OWN, *ASSIGNED)


def of_receipt(receipt):
    steps = [of_step(step) for step in receipt.steps]
    return attributes(receipt, "session_id", "version", "recheck", "warnings") | {"steps": steps}


def of_error(error):
    return {"refused": error.code} | attributes(error, "message", "current_version", "line")


def of_session(session):
    history = session.history
    return attributes(session, "id", "title", "status", "version", "completion", "head") | {
        "damage": session.damage and of_error(session.damage),
        "steps": [of_step(history.find(step.id)) for step in history.steps],
        "fates": [attributes(history.fate(step.id), "status", "by") for step in history.steps],
        "projected": history.project(Kinds).kinds,
    }


def of_summaries(summaries):
    names = ["id", "title", "status", "version", "step_count", "project", "created_at"]
    return [attributes(summary, *names, "written_at") for summary in summaries]


def of_hits(hits):
    names = ["session_id", "step_id", "status", "excerpt", "kind", "title"]
    return [attributes(hit, *names) for hit in hits]


def of_brief(brief):
    return brief and attributes(brief, "session_id", "version", "text")


def refusal(method, *arguments, **keywords):
    try:
        method(*arguments, **keywords)
    except JournalError as error:
        return of_error(error)
    return {"refused": None}


class Kinds:
    def __init__(self):
        self.kinds = []

    def add(self, step):
        self.kinds.append(step.kind)


def write(journal):
    session = journal.create_session(title="Why do uploads fail?", request_id="c")
    seen["same session"] = journal.create_session("Why do uploads fail?", request_id="c") == session
    fields = {"kind": "hypothesis", "stage": "Research", "tags": ["net"], "confidence": 60}
    fields |= {"axioms": ["Measure"], "challenged": ["DNS"], "sources": "src/cache.py:4-5"}
    fields |= {"number": 1, "total": 3, "more": True, "label": "h1", "details": {"a": [1]}}
    for name in ("add_step", "add_step retried"):
        receipt = journal.add_step(
            session_id=session, text="The proxy.", request_id="a", expected_version=0, **fields
        )
        seen[name] = of_receipt(receipt)
    steps = [
        Step("Raise its limit.", kind="decision", based_on="s1"),
        Step(text="Deploy the proxy.", kind="next_action", based_on=["@1"]),
        Step("Stream it.", branch="stream", forks_from="s1", sources=[{"uri": "src/gone.py"}]),
        Step("Chunk it.", branch="chunk", forks_from="s1"),
        Step("Streaming works.", merges="stream", confirms=["s4"], resolves="s3"),
        Step("Chunks do not.", abandons="chunk"),
        Step("A draft."),
        Step("More of it."),
        Step("Anew.", supersedes="s8", rewinds=True),
    ]
    receipt = journal.add_steps(session_id=session, steps=steps, request_id="b", expected_version=1)
    seen["add_steps"] = of_receipt(receipt)
    seen["refuting"] = of_receipt(journal.add_step(session, "No.", kind="evidence", refutes="s1"))
    seen["stale"] = refusal(journal.add_step, session, "Late.", expected_version=1)
    seen["bad link"] = refusal(journal.add_step, session, "Lost.", based_on="s99")
    seen["bad kind"] = refusal(journal.add_step, session, "Hm.", kind="musing")
    seen["reused request"] = refusal(journal.add_step, session, "Other.", request_id="a")
    seen["too many"] = refusal(journal.add_steps, session, [Step("x")] * 51)
    seen["unknown"] = refusal(journal.load, "nosuchone")
    return session


def read(journal, session):
    seen["load"] = of_session(journal.load(session))
    seen["load at"] = of_session(journal.load(session_id=session, at=1))
    with journal.reading(session_id=session) as cached:
        seen["reading"] = of_session(cached)
    seen["list"] = of_summaries(journal.list_sessions())
    found = journal.list_sessions(search="uploads", status="active", all_projects=False)
    seen["list filtered"] = of_summaries(found)
    seen["search"] = of_hits(journal.search("proxy"))
    hits = journal.search(query="proxy", kind="hypothesis", all_projects=True, limit=1)
    seen["search filtered"] = of_hits(hits)
    seen["resume"] = of_brief(journal.resume())
    seen["resume named"] = of_brief(journal.resume(session_id=session, max_chars=200))
    seen["resume query"] = of_brief(journal.resume(query="uploads"))


def finish(journal, session):
    completion = {"outcome": "Stream it.", "evidence_step_ids": ["s6"]}
    receipt = journal.finalize_session(
        session_id=session, completion=completion, expected_version=3, request_id="f"
    )
    seen["finalize_session"] = of_receipt(receipt)
    seen["finalized"] = of_session(journal.load(session))
    seen["too late"] = refusal(journal.add_step, session, "Late.")
    seen["events"] = list(journal.events(session_id=session))
    seen["repair of a sound log"] = journal.repair(session_id=session)
    seen["delete"] = journal.delete_session(session_id=session, expected_version=4, request_id="d")


def damage_and_repair(session):
    log = store / "sessions" / f"{session}.jsonl"
    log.write_bytes(log.read_bytes().replace(b"Second.", b"Sekond."))
    with Journal(store) as journal:
        seen["damaged"] = of_session(journal.load(session))
        seen["damaged events"] = refusal(lambda: list(journal.events(session)))
        seen["repair"] = journal.repair(session)
        seen["repaired"] = of_session(journal.load(session))


store = Path(os.environ["SEQTHINK_STORE"])
with Journal(store=store, project=Path.cwd(), check_sources=True, max_memory_mb=10) as opened:
    seen["nothing to resume"] = opened.resume()
    named = write(opened)
    read(opened, named)
    finish(opened, named)

opened = Journal()
unnamed = opened.add_step(None, "First.").session_id
seen["started"] = [of_receipt(opened.add_step(unnamed, text)) for text in ("Second.", "Third.")]
seen["close"] = opened.close()
damage_and_repair(unnamed)

with Journal(ephemeral=True, check_sources=False) as opened:
    ephemeral = opened.add_step(None, "Unwatched.", sources="src/cache.py:1")
    seen["ephemeral"] = of_receipt(ephemeral)

printed = json.dumps(seen)
for number, session_id in enumerate([named, unnamed, ephemeral.session_id]):
    printed = printed.replace(session_id, f"<session {number}>")
print(printed)
