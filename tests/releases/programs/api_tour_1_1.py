"""Uses what docs/python-api.md gained in 1.1.0, and prints what it saw as JSON."""

import json
import re
from datetime import datetime, timedelta, timezone

from seqthink import Journal

seen = {}


def attributes(thing, *names):
    return {name: getattr(thing, name) for name in names}


def of_step(step):
    names = ["id", "text", "pinned", "retracts", "author", "shared_by"]
    return attributes(step, *names, "inherited_from", "continues", "settles")


def of_receipt(receipt):
    steps = [of_step(step) for step in receipt.steps]
    return attributes(receipt, "session_id", "version", "recheck", "warnings") | {"steps": steps}


def of_erasure(erasure):
    names = ["session_ids", "step_ids", "lines", "quarantined_files", "still_in", "warnings"]
    return attributes(erasure, *names)


def of_status(status):
    """The documented keys, since a caller may rely on each."""
    keys = ["project", "branch", "pinned", "open", "open_count", "left_open", "more_left_open"]
    of_session = ["client", "completed", "next_actions", "questions", "rechecks"]
    sessions = [*status["open"], *status["left_open"]]
    assert all(key in session for session in sessions for key in of_session)
    assert not any(session.get("problem") for session in sessions)
    return {key: status[key] for key in keys}


def read(journal, name):
    seen[f"{name} recall"] = [
        attributes(recalled, "text", "step_ids")
        for recalled in (
            journal.recall(),
            journal.recall(paths=["src/cache.py"], max_chars=300),
            journal.recall(query="proxy"),
        )
    ]
    seen[f"{name} status"] = of_status(journal.status(limit=5))
    hits = journal.search("uploads") + journal.search("wire")
    seen[f"{name} search"] = [
        attributes(h, "step_id", "matched", "author", "shared_by") for h in hits
    ]
    listed = journal.list_sessions(status="open")
    seen[f"{name} list"] = [attributes(summary, "id", "shared_by") for summary in listed]


with Journal(shared=True) as journal:
    first = journal.create_session("Why do uploads fail?")
    journal.add_step(first, "The proxy.", kind="hypothesis", sources="src/proxy.conf:1")
    journal.add_step(first, "Cache it.", kind="decision", based_on="s1", sources="src/cache.py:4-5")
    journal.add_step(first, "Deploy.", kind="next_action")
    journal.add_step(first, "Which limit?", kind="question")
    rule = journal.note("Keep the wire format.", session_id=first, kind="constraint", pinned=True)
    seen["note"] = of_receipt(rule)
    shared = journal.share(first)
    seen["share"] = attributes(shared, "path", "step_count", "redactions", "warnings")
    seen["nothing new"] = journal.share(session_id=first).path

    second = journal.create_session("Is it the network?")
    seen["across"] = of_receipt(journal.add_step(second, "No proxy.", refutes=f"{first}:s1"))
    journal.add_step(second, "Halvorsen called.")
    seen["retracts"] = of_receipt(journal.add_step(second, "Wrong window.", retracts="s2"))
    seen["close_session"] = of_receipt(journal.close_session(second, outcome="It is."))
    read(journal, "own")
    seen["reopen_session"] = [journal.reopen_session(second) for _ in range(2)]
    seen["adopt"] = journal.adopt(second)
    seen["erase_step"] = of_erasure(journal.erase_step(second, "s3"))
    seen["erase_text"] = of_erasure(journal.erase_text("Halvorsen"))
    seen["not idle"] = journal.close_idle_sessions(older_than=timedelta(days=1), outcome="Idle.")
    events = journal.project_events(since=datetime(2000, 1, 1, tzinfo=timezone.utc))
    seen["project_events"] = [[event["session_id"], event["type"]] for event in events]

with Journal("../colleague") as journal:
    read(journal, "pulled")
    continued = journal.add_step(first, "Deployed.", resolves="s3")
    seen["continued"] = of_receipt(continued)
    seen["inherited"] = [of_step(s) for s in journal.load(continued.session_id).history.steps]

printed = re.sub(r"just now|\d+ \w+ ago", "<age>", json.dumps(seen))
for number, session_id in enumerate([first, second, continued.session_id]):
    printed = printed.replace(session_id, f"<session {number}>")
print(printed)
