"""Running one operation on a simulated machine, with a fault at each of its steps in turn."""

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from seqthink import Journal, JournalError
from seqthink.domain.codec import decode
from seqthink.domain.session import replay
from seqthink.storage.lines import intact_event
from seqthink.storage.store import SESSIONS, Store
from tests.faults.machine import CUTS, Killed, Machine, Process

ROOT = os.path.abspath("/home/store")
FAULTS = ("kill", "fail")


@dataclass(frozen=True)
class Scenario:
    """`act` must be safe to repeat, as a client repeats a call that got no answer."""

    prepare: Callable[[Journal], object]
    act: Callable[[Journal], object]
    finished: Callable[[Machine], None] = lambda machine: None  # further checks


def start(machine):
    return Journal(Store(ROOT, Process(machine)), project=os.sep)


def state_of(machine):
    """Each session as a new process finds it: its title, its steps and its damaged line."""
    journal, state = start(machine), {}
    for name in journal.store.log_names(SESSIONS):
        try:
            session = replay(map(decode, journal.events(name)))
        except JournalError as error:
            state[name] = error.code
            continue
        if session and not session.deletion:
            texts = [step.text for step in session.history.steps]
            state[name] = (session.title, texts, session.damage and session.damage.line)
    list(journal.writer.logs.calls.entries())  # raises at damage
    return state


def attempt(journal, act, step, fault):
    """Whether the fault came, and whether the operation was acknowledged."""
    journal.store.disk.plan(step, fault)
    acknowledged = False
    with suppress(Killed):
        try:
            act(journal)
            acknowledged = True
        except JournalError as error:
            assert error.code == "STORAGE_ERROR", error
    return journal.store.disk.is_struck(), acknowledged


def power_cuts(machine, seed):
    return [machine.after_power_cut(cut, seed) for cut in CUTS]


class Explorer:
    """Strikes every step, cuts the power or not, and then does the same to the retry."""

    def __init__(self, scenario, machine=None):
        self.scenario = scenario
        self.faults = 0
        self._seen = set()
        self._first = machine or Machine()
        scenario.prepare(start(self._first))
        self._before = state_of(self._first)
        done = self._first.copy()
        scenario.act(start(done))
        self._after = state_of(done)

    def explore(self, depth):
        level = [(self._first, ())]
        for remaining in range(depth, -1, -1):
            for machine, story in level:
                self._finish(machine.copy(), story)
            if remaining:
                level = [found for known in level for found in self._struck(*known)]

    def _struck(self, origin, earlier):
        for fault in FAULTS:
            for step in itertools.count():
                journal = start(machine := origin.copy())
                struck, acknowledged = attempt(journal, self.scenario.act, step, fault)
                if not struck:
                    break
                self.faults += 1
                story = (*earlier, journal.store.disk.steps[step], fault)
                if acknowledged:
                    self._check_kept(machine, story)
                elif self._is_new(machine):
                    yield self._checked(machine, story)
                    for cut, after in zip(CUTS, power_cuts(machine, self.faults), strict=True):
                        if self._is_new(after):
                            yield self._checked(after, (*story, cut))

    def _is_new(self, machine):
        known = len(self._seen)
        self._seen.add(machine.shape())
        return len(self._seen) > known

    def _checked(self, machine, story):
        state = state_of(machine)
        assert state in (self._before, self._after), f"half applied, or a write lost: {story}"
        return machine, story

    def _finish(self, machine, story):
        try:
            self.scenario.act(start(machine))
        except JournalError as error:
            raise AssertionError(f"the retry lost its way: {story}") from error
        self._check_kept(machine, story)

    def _check_kept(self, machine, story):
        for cut in ("drop", "scatter"):
            after = machine.after_power_cut(cut, self.faults)
            assert state_of(after) == self._after, f"acknowledged and lost: {story}, {cut}"
            self.scenario.finished(after)


def write_to_all(journal, text):
    """Add a step to each session that takes one. Returns the ids."""
    written = []
    for name in journal.store.log_names(SESSIONS):
        with suppress(JournalError):
            written.append(journal.add_step(name, text).session_id)
    return written


def events_in(data):
    return [event for event in map(intact_event, data.split(b"\n")) if event]
