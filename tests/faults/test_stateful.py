"""Two writers call every toolset in any order, restart and tear logs, against a simple model."""

import itertools
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from seqthink import Journal, JournalError
from seqthink.domain.history import History
from seqthink.domain.references import LEGACY_SESSION
from seqthink.domain.steps import KINDS
from seqthink.tools.notes.reading import ReadSession, page_of
from seqthink.views.numbering import DEFAULT_STAGES
from tests.support import Tools

writers = st.integers(0, 1)
picks = st.integers(0, 20)
words = st.sampled_from(["cache key", "é\u2028😀", 'a "quoted"\nline', "x" * 600])
VIEWS = ("resume", "steps", "timeline", "branches", "revisions")
EXAMPLES = int(os.environ.get("STATEFUL_EXAMPLES", settings().max_examples // 10))


@dataclass
class Notes:
    """The model of one session."""

    version: int = 0
    last: int = 0
    steps: dict = field(default_factory=dict)  # id: text
    refuted: set = field(default_factory=set)
    finalized: bool = False

    def add(self, *texts):
        ids = [f"s{self.last + place}" for place in range(1, len(texts) + 1)]
        self.steps.update(zip(ids, texts, strict=True))
        self.version, self.last = self.version + 1, self.last + len(texts)
        return ids

    @property
    def closed(self):
        return "SESSION_FINALIZED" if self.finalized else None


def plain(value):
    """A session as plain data, all the way down."""
    if isinstance(value, History):  # its flags are worked out on demand, in no fixed order
        flags = {s: list(value.rechecks.causes(s)) for s in value.needs_recheck}
        statuses = {k: v for k, v in vars(value.statuses).items() if "recheck" not in k}
        return flags, plain(value.steps), plain(statuses)
    if isinstance(value, type):
        return value
    if isinstance(value, dict):
        return [(plain(key), plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "__dict__"):
        return plain(vars(value))
    return value


def chosen(items, pick):
    return list(items)[pick % len(items)] if items else None


has_sessions = precondition(lambda machine: machine.sessions)


class Journals(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Path(self.folder.name)
        self.tools = [self._started(writer) for writer in (0, 1)]
        self.sessions = {}
        self.requests = []  # the call and the result of each write that had a request_id
        self.named = None  # thinkseq's session
        self.numbers = itertools.count()

    def _started(self, writer):
        # The second writer's cache holds one session, so it replays at nearly every call.
        return Tools(Journal(self.store, project=".", max_memory_mb=100 - 100 * writer))

    def _lines(self):
        logs = [*self.store.glob("sessions/*.jsonl"), *self.store.glob("calls/*.jsonl")]
        lines = [(log.stem, line) for log in logs for line in log.read_bytes().split(b"\n")[:-1]]
        return {found for found in lines if b'"type":"tail_recovered"' not in found[1]}

    def call(self, writer, name, refusal=None, **arguments):
        """The result, if no refusal is due. Either way the call leaves exactly one line."""
        before, result, code = self._lines(), None, None
        try:
            result = self.tools[writer].call(name, arguments)
        except JournalError as error:
            code = error.code
        assert code == refusal
        after = self._lines()
        ((_, line),) = after - before
        assert f'"tool":"{name}"'.encode() in line
        assert (b'"type":"refused"' in line) == bool(refusal)
        deleted = {arguments["session_id"]} if name == "delete_session" and result else set()
        assert {log for log, _ in before - after} == deleted
        return result

    def write(self, writer, name, refusal=None, **arguments):
        arguments["request_id"] = f"r{next(self.numbers)}"
        if result := self.call(writer, name, refusal, **arguments):
            self.requests.append((name, arguments, result))
        return result

    def session(self, pick):
        return chosen(self.sessions.items(), pick)

    def text(self, word):
        return f"{word} {next(self.numbers)}"

    @initialize()
    def begin(self):
        self.create_session(0)

    @rule(writer=writers)
    def create_session(self, writer):
        self.sessions[self.write(writer, "create_session", title="Goal")["session_id"]] = Notes()

    @has_sessions
    @rule(
        writer=writers,
        pick=picks,
        word=words,
        kind=st.sampled_from(KINDS),
        link=st.sampled_from(["based_on", "resolves", "refutes", "confirms", "branch"]),
        aim=picks,
    )
    def add_step(self, writer, pick, word, kind, link, aim):
        session_id, notes = self.session(pick)
        text, target = self.text(word), chosen(notes.steps, aim)
        links = {link: [target]} if target else {}
        if "branch" in links:
            links = {"branch_id": f"from {target}", "branch_from_step_id": target}
        given = {"session_id": session_id, "content": text, "kind": kind, **links}
        if result := self.write(writer, "add_step", notes.closed, **given):
            assert [result["step_id"]] == notes.add(text)
            notes.refuted.update(links.get("refutes", ()))

    @has_sessions
    @rule(writer=writers, pick=picks, word=words, is_sound=st.booleans())
    def add_steps(self, writer, pick, word, is_sound):
        session_id, notes = self.session(pick)
        texts = [self.text(word) for _ in range(3)]
        steps = [
            {"content": texts[0]},
            {"content": texts[1], "based_on": ["@1"]},
            {"content": texts[2], "supersedes_step_id": "@1" if is_sound else "s9999"},
        ]
        refusal = notes.closed or (None if is_sound else "INVALID_REFERENCE")
        if result := self.write(writer, "add_steps", refusal, session_id=session_id, steps=steps):
            assert result["step_ids"] == notes.add(*texts)

    @rule(writer=writers, pick=picks)
    def retry(self, writer, pick):
        name, arguments, result = chosen(self.requests, pick)
        if result["session_id"] in self.sessions:
            assert self.call(writer, name, **arguments) == result

    @rule(writer=writers, word=words, stage=st.sampled_from(DEFAULT_STAGES), revises=picks)
    def process_thought(self, writer, word, stage, revises):
        notes, text = self.sessions.get(LEGACY_SESSION, Notes()), self.text(word)
        given = {"thought": text, "stage": stage, "revises_thought_number": revises}
        if self.call(writer, "process_thought", notes.closed, **given):
            self.sessions.setdefault(LEGACY_SESSION, notes).add(text)

    @rule(writer=writers)
    def clear_history(self, writer):
        notes = self.sessions.get(LEGACY_SESSION, Notes())
        if result := self.call(writer, "clear_history", notes.closed):
            assert result["cleared_count"] == len(notes.steps)
            notes.version += bool(notes.steps)
            notes.steps, notes.refuted = {}, set()

    @rule(writer=writers, word=words, number=st.integers(1, 3), extended=st.booleans())
    def sequentialthinking(self, writer, word, number, extended):
        text = self.text(word)
        more = {"hypothesis": "It is the key.", "isHypothesis": True} if extended else {}
        result = self.call(writer, "sequentialthinking", thought=text, thoughtNumber=number, **more)
        assert number > 1 or result["sessionId"] not in self.sessions
        notes = self.sessions.setdefault(result["sessionId"], Notes())
        notes.add(text)
        assert (result["thoughtHistoryLength"], notes.finalized) == (len(notes.steps), False)

    @rule(writer=writers, word=words, revises=st.sampled_from([None, None, 9999]))
    def thinkseq(self, writer, word, revises):
        notes, text = self.sessions.get(self.named, Notes()), self.text(word)
        refusal = notes.closed or (revises and "E_REVISION_TARGET_NOT_FOUND")
        given = {"thought": text, "sessionId": "named", "revisesThought": revises}
        if result := self.call(writer, "thinkseq", refusal, **given):
            self.named = self.tools[writer].connection.current
            self.sessions.setdefault(self.named, notes).add(text)
            assert result["result"]["thoughtHistoryLength"] == len(notes.steps)

    @has_sessions
    @rule(writer=writers, pick=picks, is_stale=st.booleans(), deletes=st.booleans())
    def finalize_or_delete(self, writer, pick, is_stale, deletes):
        session_id, notes = self.session(pick)
        given = {"session_id": session_id, "expected_version": notes.version + is_stale}
        conflict = "CONFLICT" if is_stale else None
        if deletes:
            if result := self.call(writer, "delete_session", conflict, **given):
                assert result["deleted_steps"] == len(self.sessions.pop(session_id).steps)
                self.requests[1:] = [
                    r for r in self.requests[1:] if session_id not in r[2].values()
                ]
        elif self.write(
            writer, "finalize_session", notes.closed or conflict, completion="Done.", **given
        ):
            notes.version, notes.finalized = notes.version + 1, True

    @has_sessions
    @rule(writer=writers, pick=picks, view=st.sampled_from(VIEWS))
    def read(self, writer, pick, view):
        session_id, notes = self.session(pick)
        page = self.call(writer, "read_session", session_id=session_id, view=view)
        brief = self.call(writer, "resume", session_id=session_id)
        assert page["version"] == brief["version"] == notes.version

    @rule(writer=writers)
    def look_around(self, writer):
        listed = self.call(writer, "list_sessions", limit=100)["sessions"]
        assert {session["id"] for session in listed} == set(self.sessions)
        for hit in self.call(writer, "search_steps", query="cache")["results"]:
            assert hit["step_id"] in self.sessions[hit["session_id"]].steps
        self.call(writer, "generate_summary")
        self.call(writer, "resume")
        self.call(writer, "read_session", "UNKNOWN_SESSION", session_id="nothing")
        self.call(writer, "add_step", "INVALID_INPUT")

    @has_sessions
    @rule(writer=writers, pick=picks)
    def export_and_import(self, writer, pick):
        session_id, notes = self.session(pick)
        result = self.call(writer, "export_session", session_id=session_id, file_path="x.jsonl")
        assert result["record_count"] == len(notes.steps)
        self.call(writer, "import_session", "CONFLICT", file_path="x.jsonl")

    @has_sessions
    @rule(writer=writers, pick=picks, torn=st.sampled_from([b"", b'{"seq":', bytes(9)]))
    def restart(self, writer, pick, torn):
        with open(self.store / "sessions" / f"{self.session(pick)[0]}.jsonl", "ab") as log:
            log.write(torn)
        self.tools[writer].journal.close()
        self.tools[writer] = self._started(writer)

    @invariant()
    def the_logs_replay_to_the_model(self):
        journal = self.tools[0].journal
        assert set(journal.store.log_names("sessions")) == set(self.sessions)
        for session_id, notes in self.sessions.items():
            session = journal.load(session_id)
            history = session.history
            assert session.damage is None
            assert notes == Notes(
                session.version,
                session.last_ordinal,
                {step.id: step.text for step in history.steps},
                {step for step in history.by_id if history.fate(step).status == "refuted"},
                session.status == "finalized",
            )

    @rule(writer=writers)
    def the_live_state_is_the_replayed_state(self, writer):
        journal = self.tools[writer].journal
        for session_id in self.sessions:
            replayed = journal.load(session_id)
            with journal.reading(session_id) as live:
                assert plain(live) == plain(replayed)
                for view in VIEWS:
                    asked = ReadSession(session_id=session_id, view=view)
                    assert page_of(live, asked) == page_of(replayed, asked)

    def teardown(self):
        try:
            for writer in (0, 1):
                self.the_live_state_is_the_replayed_state(writer)
        finally:
            for tools in self.tools:
                tools.journal.close()
            self.folder.cleanup()


Journals.TestCase.settings = settings(max_examples=EXAMPLES, stateful_step_count=40)
TestJournals = Journals.TestCase
