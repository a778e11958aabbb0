"""Seeded conversations. Each is held with the release, and its calls are then repeated today."""

from tests.releases import arguments as make
from tests.releases.arguments import KINDS, SUBJECTS, loosely, sentence, some
from tests.releases.sandbox import CACHE_PY

VIEWS = ["resume", "steps", "timeline", "branches", "revisions"]
COMPLETION = {
    "outcome": "Raise the limit.",
    "rationale": "The proxy rejects the body.",
    "evidence_step_ids": ["s1"],
    "assumptions": ["One proxy"],
    "rejected_options": ["Chunking"],
    "risks": ["Memory"],
    "open_questions": ["Why 2 GB?"],
    "next_actions": ["Deploy"],
}


def notes(client, random):
    """Every write names its session."""
    titles = ["Why do uploads fail?", "Why is the cache cold?", "Pick a queue"]
    creations = [{"title": title, "request_id": title, "mode": "freeform"} for title in titles]
    steps = {client.call("create_session", given)["session_id"]: [] for given in creations}
    sent = [("create_session", given) for given in creations]
    for turn in range(150):
        if turn == 60:
            client.save_file("src/cache.py", "import os\n" + CACHE_PY.replace("+ 1]", "- 1]"))
        if turn == 100:
            client.restart()
        session = random.choice(list(steps))
        named = {"session_id": session} | some(random, 0.4, request_id=f"r{turn}")
        if random.random() < 0.8:
            tool, given = "add_step", make.step(random, steps[session])
        else:
            batch = [make.step(random, steps[session]), make.step(random, ["@1"])]
            tool, given = "add_steps", {"steps": batch}
        given = loosely(random, given | named)
        result = client.call(tool, given)
        steps[session] += result.get("step_ids") or [result[k] for k in result if k == "step_id"]
        if "request_id" in given:
            sent.append((tool, given))
        if random.random() < 0.15:
            client.call(*random.choice(sent))
        if random.random() < 0.5:
            _read(client, random, session)
    _page_through(client, session)
    _refusals(client, session)
    _finish(client, *steps)


def _read(client, random, session):
    named = {"session_id": session}
    filters = some(random, 0.4, kind=random.choice(KINDS), active_only=True, step_id="s2")
    paging = some(random, 0.3, limit=3, at=random.randrange(6), include_completion=True)
    search = some(random, 0.3, kind=random.choice(KINDS), all_projects=True, limit=3)
    reads = [
        ("read_session", named | {"view": random.choice(VIEWS)} | paging),
        ("read_session", named | filters | paging),
        ("resume", named | some(random, 0.5, max_chars=random.choice([100, 900]))),
        ("search_steps", {"query": random.choice(SUBJECTS)} | search),
        ("list_sessions", some(random, 0.4, search="why", status="active", limit=2)),
    ]
    tool, given = random.choice(reads)
    client.call(tool, loosely(random, given))


def _page_through(client, session):
    named = {"session_id": session}
    page = {"cursor": 0}
    while page["cursor"] is not None:
        paging = {"view": "steps", "max_chars": 9000, "cursor": page["cursor"]}
        page = client.call("read_session", named | paging)
    long = client.call("add_step", named | {"content": "A long note. " * 500})["step_id"]
    client.call("read_session", named | {"step_id": long, "max_chars": 1000})
    client.call("read_session", named | {"step_id": long, "content_offset": 7, "content_chars": 50})
    client.call("list_sessions", {"limit": 2})
    client.call("list_sessions", {"limit": 2, "cursor": "<cursor>"})
    client.call("resume", {"query": "uploads"})
    client.request("resources/list", {})
    for view in ("resume", "timeline", "branches", "revisions"):
        client.request("resources/read", {"uri": f"seqthink://sessions/{session}/{view}"})
    client.request("prompts/get", {"name": "resume"})


def _refusals(client, session):
    note = {"session_id": session, "content": "Once.", "request_id": "once"}
    client.call("add_step", note)
    for wrong in [
        {"content": "Twice."},
        {"session_id": "nosuchone"},
        {"session_id": "../up"},
        {"request_id": "stale", "expected_version": 1},
        {"request_id": "link", "refutes": ["s999"]},
        {"request_id": "kind", "kind": "musing"},
        {"request_id": "tags", "tags": [str(number) for number in range(21)]},
        {"request_id": "both", "requestId": "other"},
        {"request_id": "half", "content": "Half an emoji \ud83d"},
    ]:
        client.call("add_step", note | wrong)
    client.call("add_steps", {"session_id": session, "steps": [{"content": "x"}] * 51})
    sources = [f"https://example.com/{'long/' * 20}{number}" for number in range(20)]
    bulky = client.call("add_step", {"session_id": session, "content": "x", "sources": sources})
    client.call(
        "read_session", {"session_id": session, "step_id": bulky["step_id"], "max_chars": 1000}
    )
    client.call("create_session", {"title": "Another title", "request_id": "Pick a queue"})
    client.call("create_session", {})
    client.call("read_session", {"session_id": "nosuchone"})
    client.call("resume", {"session_id": "nosuchone"})
    client.call("export_session", {"session_id": session, "file_path": "../out.md"})
    client.call("import_session", {"file_path": "absent.json"})
    client.call("no_such_tool", {})


def _finish(client, finalized, deleted, _left_open):
    def at_latest(session):
        version = client.call("read_session", {"session_id": session, "limit": 1})["version"]
        return {"session_id": session, "expected_version": version, "request_id": "last"}

    ending = at_latest(finalized) | {"completion": COMPLETION}
    for change in ({"expected_version": 1}, {"completion": {"outcom": 1, "x": 2}}, {}, {}):
        client.call("finalize_session", ending | change)
    client.call("add_step", {"session_id": finalized, "content": "Too late."})
    client.call("read_session", {"session_id": finalized})
    client.call("resume", {"session_id": finalized})
    client.call("list_sessions", {"status": "finalized"})
    for suffix in ("md", "html", "mmd", "json", "jsonl", "exe"):
        client.call("export_session", {"session_id": deleted, "file_path": f"saved.{suffix}"})
    client.call("import_session", {"file_path": "saved.jsonl"})
    for file in ("saved.json", "saved.jsonl"):
        deletion = at_latest(deleted) | {"request_id": file}
        for change in ({"expected_version": 1}, {}, {}):
            client.call("delete_session", deletion | change)
        client.call("resume", {"session_id": deleted})
        client.call("import_session", {"file_path": file})
        client.call("resume", {"session_id": deleted})


def implicit(client, random):
    """No write names its session."""
    client.call("resume", {})
    for part in range(4):
        if part == 1:
            client.call("create_session", {"title": "A named task"})
        if part == 2:
            client.restart()
            client.call("resume", {})
        if part == 3:
            client.restart()
        first = {"content": sentence(random), "request_id": f"first {part}"}
        earlier = [client.call("add_step", first)["step_id"]]
        client.call("add_step", first)
        for _ in range(8):
            result = client.call("add_step", loosely(random, make.step(random, earlier)))
            earlier += [result["step_id"]] if result else []
        client.call("add_steps", {"steps": [make.step(random, earlier) for _ in range(2)]})
        client.call("add_step", {"content": "Refused.", "refutes": ["s999"]})
        client.call("search_steps", {"query": random.choice(SUBJECTS)})
        client.call("resume", {})
    last = client.call("resume", {})
    ending = {"session_id": last["session_id"], "expected_version": last["version"]}
    client.call("finalize_session", ending | {"completion": "Done."})
    client.call("add_step", {"content": "After the end."})
    client.call("list_sessions", {})


def staged(client, random):
    client.call("generate_summary", {})
    for named in ({}, {"session_id": "legacy"}):
        for number in range(1, 26):
            given = make.staged_thought(random, number) | named
            client.call("process_thought", loosely(random, given))
            if number % 8 == 0:
                client.call("generate_summary", named | some(random, 0.5, max_chars=1000))
        client.call("process_thought", make.staged_thought(random, 1) | {"thought_number": 2})
        client.call("process_thought", {"thought": "Only the text."})
        client.call("process_thought", {"thought": "Elsewhere.", "session_id": "nosuchone"})
        client.call("export_session", {"file_path": "history.json"})
        if not named:
            client.restart()
        client.call("resume", named)
        client.call("clear_history", named)
        client.call("generate_summary", named)
    for named in ({}, {"session_id": "legacy"}):
        client.call("import_session", {"file_path": "history.json"} | named)
        client.call("generate_summary", named)


def sequential(client, random, more_fields=lambda random, number: {}):
    for chain, total in enumerate([4, 9, 7, 12]):
        named = {}
        for number in range(1, total + 1):
            if (chain, number) == (2, 4):
                client.restart()
            given = make.numbered_thought(random, number, total) | more_fields(random, number)
            given |= named | some(random, 0.3, requestId=f"{chain}.{number}")
            given = loosely(random, given) if number > 1 else given
            result = client.call("sequentialthinking", given)
            if "requestId" in given:
                client.call("sequentialthinking", given)
            if chain == 1 and result:
                named = {"sessionId": result["sessionId"]}
        client.call("resume", {"session_id": client.call("resume", {})["session_id"]})
    client.call("sequentialthinking", {"thought": "Only the text.", "sessionId": "chat-42"})
    client.call("sequentialthinking", {})


def extended(client, random):
    sequential(client, random, make.extended_fields)


def thinkseq(client, random):
    for turn in range(45):
        if turn == 30:
            client.restart()
        given = {"thought": sentence(random)}
        given |= some(random, 0.6, sessionId=random.choice(["plan", "review"]))
        given |= some(random, 0.2, totalThoughts=3 + turn, revisesThought=random.randint(1, 6))
        client.call("thinkseq", loosely(random, given))
    client.call("thinkseq", {"thought": "Nothing to revise.", "revisesThought": 99})
    client.call("resume", {})
    client.call("thinkseq", {"thought": "After resuming."})


def mixed(client, random):
    """All toolsets on one connection, with the server's other flags."""
    session = client.call("create_session", {"title": "Mixed"})["session_id"]
    for number, stage in enumerate(["Plan", "Ship", "Build", "Research", "Ship", "Plan"], 1):
        thought = make.staged_thought(random, number) | {"stage": stage}
        client.call("process_thought", thought | {"session_id": session})
        client.call("add_step", make.step(random, ["s1"]) | {"session_id": session})
        client.call("sequentialthinking", make.numbered_thought(random, number, 6))
        client.call("thinkseq", {"thought": sentence(random), "sessionId": "plan"})
    client.call("generate_summary", {"session_id": session})
    for listed in client.call("list_sessions", {})["sessions"]:
        for view in VIEWS:
            client.call("read_session", {"session_id": listed["id"], "view": view})
    client.call("clear_history", {"session_id": session})
    client.call("add_step", {"session_id": session, "content": "After clearing."})


def memory(client, random):
    """Sessions that link to each other, and are recalled, summarized and shared."""
    earlier, sessions = [], []
    for title in ("Why is the cache cold?", "Speed up src/cache.py", "Why is the cache slow?"):
        sessions.append(session := client.call("create_session", {"title": title})["session_id"])
        own = []
        for turn in range(14):
            given = make.step(random, own) | some(random, 0.15, pinned=True)
            if earlier and turn % 3 == 0:
                link = random.choice(["based_on", "refutes", "confirms", "resolves"])
                given[link] = [random.choice(earlier)]
            result = client.call("add_step", given | {"session_id": session})
            own += [result["step_id"]] if result else []
        mistake = {"content": "Meant for another task.", "kind": "decision"}
        mistake = client.call("add_step", mistake)["step_id"]
        client.call("export_session", {"share": True})
        client.call("add_step", {"content": "Wrong session.", "retracts": [mistake]})
        earlier += [f"{session}:{step_id}" for step_id in own]
        for given in ({}, {"paths": ["src/cache.py:4"]}, {"query": random.choice(SUBJECTS)}):
            client.call("recall", given | some(random, 0.5, max_chars=700))
        client.call("export_session", {"summary": True})
        client.call("resume", {})
        if len(sessions) == 1:
            client.call("finalize_session", {"completion": COMPLETION})
            client.call("export_session", {"session_id": session, "share": True})
            client.save_file("src/cache.py", "import os\n" + CACHE_PY.replace("+ 1]", "- 1]"))
        client.restart()
    for session in sessions:
        client.call("read_session", {"session_id": session, "view": "steps"})


_OTHER_FLAGS = (
    "--stages Plan,Build,Ship --strict-stages --no-source-checks --max-thoughts 3 "
    "--max-memory-mb 1 --shutdown-timeout-ms 9000 --package-read-timeout-ms 5"
)
# Each conversation, and the flags of its server.
SCENARIOS = {
    "notes": (notes, "--tools notes"),
    "implicit": (implicit, ""),
    "staged": (staged, "--tools staged"),
    "sequential": (sequential, "--tools sequential"),
    "extended": (extended, "--tools extended"),
    "thinkseq": (thinkseq, "--tools thinkseq"),
    "mixed": (mixed, f"serve --tools all {_OTHER_FLAGS}"),
    "memory": (memory, "--tools notes"),
}
# The first release that can hold a conversation, unless all can.
SINCE = {"memory": "d267eb0"}
