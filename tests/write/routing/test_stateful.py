"""Known callers on two branches create, write, resume, get briefs and restart, in any order."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from seqthink import JournalError
from seqthink.domain import routing as current
from tests.write.routing.world import finalize, think

# Two conversations and a sub-agent share a server in one work tree. A third is in the other.
CALLERS = [("ui", "a", "a"), ("ui", "a", "child"), ("ui", "b", "b"), ("pay", "c", "c")]
callers = st.sampled_from(CALLERS)
picks = st.integers(0, 9)


class Callers(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world = world
        world.store = Path(tempfile.mkdtemp(dir=world.ui.parent))
        self.servers = {}
        self.open = []
        self.used = {caller: [] for caller in CALLERS}  # created, named or resumed; the latest last
        self.briefed = {}

    def tools(self, caller):
        tree, conversation, thread = caller
        if tree not in self.servers:
            self.servers[tree] = self.world.server(getattr(self.world, tree))
        return self.servers[tree].by(sessionId=conversation, threadId=thread)

    def own(self, caller):
        known = [self.briefed.get(caller), *self.used[caller]]
        return next((session for session in reversed(known) if session in self.open), None)

    def wrote(self, caller, session_id, is_new):
        assert is_new == all(session_id not in used for used in self.used.values())
        self.used[caller].append(session_id)
        self.open += [session_id] * is_new

    @rule(caller=callers)
    def create(self, caller):
        self.wrote(caller, self.tools(caller).create_session(title="Goal")["session_id"], True)

    @rule(caller=callers, linked=st.booleans(), request=st.sampled_from([None, "1"]))
    def write_without_an_id(self, caller, linked, request):
        own = self.own(caller)
        text = f"Step {len(self.used[caller])}"  # other callers send the very same request
        given = {"based_on": ["s1"] * linked, "request_id": request and text}
        try:
            result = self.tools(caller).add_step(content=text, **given)
        except JournalError as error:
            assert (linked, error.code) == (True, "INVALID_REFERENCE")
            return
        assert own in (None, result["session_id"])
        self.wrote(caller, result["session_id"], is_new=own is None)

    @rule(caller=callers, pick=picks)
    def write_by_name(self, caller, pick):
        for session_id in self.open[pick:][:1]:
            self.tools(caller).add_step(session_id=session_id, content="Named.")
            self.wrote(caller, session_id, False)

    @rule(caller=callers, number=st.integers(1, 2))
    def think(self, caller, number):
        session_id = think(self.tools(caller), number)
        self.wrote(caller, session_id, is_new=session_id not in self.used[caller])

    @rule(caller=callers)
    def resume(self, caller):
        own, given = self.own(caller), self.tools(caller).resume()["session_id"]
        assert own in (None, given)
        self.used[caller] += [given] * (given is not None)

    @rule(caller=st.sampled_from([CALLERS[0], *CALLERS[2:]]))
    def hook(self, caller):
        own = self.own(caller)
        told = self.world.hook(getattr(self.world, caller[0]), session_id=caller[1])
        for session_id in self.open:
            if f"with session_id {session_id}" in told:
                assert own in (None, session_id)
                self.briefed[caller] = session_id

    @rule(caller=callers, pick=picks)
    def finalize(self, caller, pick):
        if pick < len(self.open):
            finalize(self.tools(caller), self.open.pop(pick))

    @rule(tree=st.sampled_from(["ui", "pay"]), without_cache=st.booleans())
    def restart(self, tree, without_cache):
        if server := self.servers.pop(tree, None):
            server.journal.close()
        if without_cache and not self.servers:
            shutil.rmtree(self.world.store / "cache", ignore_errors=True)

    def teardown(self):
        for server in self.servers.values():
            server.journal.close()


def explore(world, **options):
    chosen = settings(max_examples=12, stateful_step_count=25, **options)
    run_state_machine_as_test(lambda: Callers(world), settings=chosen)


def test_a_write_never_goes_to_another_known_callers_session_unasked(world):
    explore(world)


def test_the_check_fails_if_a_restart_forgets_the_callers_sessions(world, monkeypatch):
    monkeypatch.setattr(current, "sessions_used", lambda caller, store: caller.used)
    with pytest.raises(AssertionError):
        explore(world, phases=[Phase.generate], report_multiple_bugs=False)
