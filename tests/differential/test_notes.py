"""The notes tools against mcp-sequential-thinking 0.7.0."""

from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest

from tests.differential.texts import sometimes, text

pytestmark = pytest.mark.peer

KINDS = ["note", "observation", "evidence", "assumption", "option", "risk", "decision"]
KINDS += ["next_action"]
NOTHING = "7b0c1d52-3f6e-4a89-9c21-5d4e8f0a6b37"
LISTS = ("assumptions", "rejected_options", "risks", "open_questions", "next_actions")


@dataclass
class Known:
    """What a caller remembers of one session."""

    id: str
    version: int = 0
    branch_of: dict = field(default_factory=dict)  # by step id


class Caller:
    def __init__(self, twins, seed):
        self.twins = twins
        self.random = Random(seed)
        self.sessions = []
        self.writes = []
        self._keys = count()

    def act(self):
        weights = {self.add: 60, self.read: 14, self.read_chunks: 3, self.retry: 6, self.list: 4}
        weights |= {self.create: 2, self.finalize: 2, self.delete: 1}
        [action] = self.random.choices(list(weights), weights.values())
        action(self.random.choice(self.sessions[-3:]))

    def write(self, name, **arguments):
        arguments["request_id"] = f"key-{next(self._keys)}"
        if result := self.twins.call(name, **arguments):
            self.writes.append((name, arguments))
        return result

    def create(self, _=None):
        mode = sometimes(self.random, 0.3, mode="freeform")
        made = self.write("create_session", title=text(self.random, 12), **mode)
        self.sessions.append(Known(made["session_id"]))

    def add(self, session):
        random = self.random
        given = sometimes(random, 0.8, kind=random.choice(KINDS))
        given |= sometimes(random, 0.2, sources=[self.source() for _ in range(random.randrange(3))])
        given |= sometimes(random, 0.2, parent_step_id=self.step(session))
        if random.random() < 0.2:
            target = given["supersedes_step_id"] = self.step(session)
            given |= sometimes(random, 0.9, branch_id=session.branch_of.get(target, "main"))
        elif random.random() < 0.35:
            branch = given["branch_id"] = random.choice(["alt", "Alt", "plan-b", "7", "x_1"])
            chance = 0.15 if branch in session.branch_of.values() else 0.85
            given |= sometimes(random, chance, branch_from_step_id=self.step(session))
        if added := self.write("add_step", session_id=session.id, content=text(random), **given):
            session.branch_of[added["step_id"]] = added["branch_id"]
            session.version = added["version"]

    def step(self, session):
        known = session.branch_of and self.random.random() < 0.95
        return self.random.choice(list(session.branch_of)) if known else NOTHING

    def source(self):
        uri = self.random.choice(["https://example.org/a?b=1#c", "src/a.py", "src/a.py:10-20"])
        return {"uri": uri, **sometimes(self.random, 0.5, locator="L3", excerpt=" as it says ")}

    def read(self, session):
        random = self.random
        given = sometimes(random, 0.5, view=random.choice(["resume", "steps", "steps"]))
        given |= sometimes(random, 0.6, limit=random.choice([1, 3, 7, 30]))
        if given.get("view") != "resume":
            given |= sometimes(random, 0.3, kind=random.choice(KINDS), step_id=self.step(session))
        given |= sometimes(random, 0.3, active_only=random.random() < 0.8)
        given |= sometimes(random, 0.3, include_completion=random.random() < 0.5)
        self.twins.read(session_id=session.id, **given)

    def read_chunks(self, session):
        step_id, width = self.step(session), self.random.choice([1, 50, 400])
        for offset in (0, width, 2 * width, 5000):
            chunk = {"content_offset": offset, "content_chars": width}
            self.twins.call("read_session", session_id=session.id, step_id=step_id, **chunk)

    def retry(self, _):
        name, arguments = self.random.choice(self.writes)
        if self.random.random() < 0.3:
            changed = {"create_session": {"title": "Other"}, "add_step": {"content": "Other"}}
            arguments = arguments | changed.get(name, {"expected_version": 999})
        # A deleted session's key for create_session is a deliberate difference.
        deleted = any(written == "delete_session" for written, _ in self.writes)
        if not (deleted and name == "create_session"):
            self.twins.call(name, **arguments)

    def list(self, _):
        random = self.random
        given = sometimes(random, 0.4, search=random.choice(["CACHE", "e", "缓存", "%", "y l"]))
        given |= sometimes(random, 0.4, status=random.choice(["active", "finalized"]))
        given |= sometimes(random, 0.5, limit=random.choice([1, 2]))
        theirs, ours = self.twins.pages("list_sessions", given)
        listed = [self._by_id(theirs), self._by_id(ours)]
        listed[0].pop("legacy", None)  # ours is listed only once it is written
        self.twins.compare("list_sessions", given, *([r[i] for i in sorted(r)] for r in listed))
        ends = ({**pages[-1], "sessions": []} for pages in (theirs, ours))
        self.twins.compare("list_sessions", given, *ends)

    def _by_id(self, pages):
        rows = self.twins.translated([row for page in pages for row in page["sessions"]])
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: row for row in rows}

    def finalize(self, session):
        random = self.random
        completion = sometimes(random, 0.7, outcome=text(random), rationale=text(random))
        for name in LISTS:
            items = [text(random, 4) for _ in range(random.randrange(6))]
            completion |= sometimes(random, 0.4, **{name: items})
        cited = [self.step(session) for _ in range(random.randrange(5))]
        completion |= sometimes(random, 0.6, evidence_step_ids=cited)
        if done := self.write("finalize_session", completion=completion, **self.at(session)):
            session.version = done["version"]
            self.create()

    def delete(self, session):
        if self.write("delete_session", **self.at(session)):
            self.create()

    def at(self, session):
        stale = self.random.random() < 0.3
        return {"session_id": session.id, "expected_version": session.version + stale}


@pytest.mark.parametrize("seed", range(6))
def test_generated_calls(twins, seed):
    caller = Caller(twins, seed)
    caller.create()
    for _ in range(400):
        caller.act()
    for session in caller.sessions:
        for view in ("resume", "steps"):
            twins.read(session_id=session.id, view=view)
    twins.assert_alike()
    assert twins.refusals >= {"INVALID_REFERENCE", "CONFLICT", "IDEMPOTENCY_CONFLICT"}


@pytest.fixture
def filled(twins):
    caller = Caller(twins, "filled")
    caller.create()
    [session] = caller.sessions
    for _ in range(60):
        caller.add(session)
    caller.write("add_step", session_id=session.id, content='A "long" note. 缓存\n' * 500)
    return session.id


def test_pages_that_max_chars_cuts_hold_the_same_steps(twins, filled):
    for max_chars in (2000, 5000, 12_000):
        for view in ("resume", "steps"):
            twins.read_cut(session_id=filled, view=view, max_chars=max_chars, limit=100)
    twins.assert_alike()


def test_a_session_is_exported_deleted_and_imported(twins, filled):
    file = {"file_path": "kept.json", "session_id": filled}
    version = twins.call("export_session", **file)["record_count"]
    assert twins.call("import_session", **file) is None
    assert twins.call("delete_session", session_id=filled, expected_version=version, request_id="d")
    assert twins.call("import_session", **file)
    for view in ("resume", "steps"):
        twins.read(session_id=filled, view=view)
    assert twins.call("add_step", session_id=filled, content="And on.", request_id="next")
    twins.assert_alike()


def test_refusals_have_the_same_codes(twins, filled):
    here, nowhere = {"session_id": filled}, {"session_id": NOTHING}
    note = {"content": "x", "request_id": "r"}
    for name, arguments in [
        ("create_session", {}),
        ("create_session", {"title": " "}),
        ("create_session", {"title": "x" * 501}),
        ("create_session", {"title": "x", "mode": "staged"}),
        ("add_step", nowhere | note),
        ("add_step", here | note | {"content": " \n"}),
        ("add_step", here | note | {"kind": "rumour"}),
        ("add_step", here | note | {"sources": [{"locator": "L1"}]}),
        ("add_step", here | note | {"sources": [{"uri": "a"}] * 21}),
        ("read_session", nowhere),
        ("read_session", here | {"limit": 101}),
        ("read_session", here | {"max_chars": 999}),
        ("read_session", here | {"cursor": -1}),
        ("read_session", here | {"content_offset": 5}),
        ("read_session", here | {"view": "resume", "kind": "risk"}),
        ("list_sessions", {"status": "lost"}),
        ("finalize_session", nowhere | {"completion": {}, "expected_version": 0} | note),
        ("finalize_session", here | {"expected_version": 0} | note),
        ("delete_session", nowhere | {"expected_version": 0} | note),
        ("export_session", nowhere | {"file_path": "a.json"}),
        ("export_session", here | {"file_path": "../a.json"}),
        ("import_session", here | {"file_path": "../a.json"}),
        ("import_session", here | {"file_path": "absent.json"}),
    ]:
        assert twins.call(name, **arguments) is None, arguments
    twins.assert_alike()
