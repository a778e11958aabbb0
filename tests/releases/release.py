"""One released commit beside today's code."""

import re
import shutil
import sys
from random import Random

import pytest

from tests import peers
from tests.releases.comparing import differences
from tests.releases.corrections import CORRECTIONS
from tests.releases.recording import Recording
from tests.releases.sandbox import Sandbox
from tests.releases.scenarios import SCENARIOS, SINCE

_AGE = re.compile(r"just now|\d+ \w+ ago")


class Release:
    def __init__(self, commit, scratch):
        self.commit, self._scratch = commit, scratch
        # The two take turns in one folder.
        self.then = Sandbox(scratch / "run", peers.release_python(commit))
        self.today = Sandbox(scratch / "run", sys.executable)
        self._recordings = {}

    def is_at_least(self, commit):
        return peers.RELEASES.index(self.commit) >= peers.RELEASES.index(commit)

    @property
    def scenarios(self):
        return [name for name in SCENARIOS if self.is_at_least(SINCE.get(name, self.commit))]

    def page(self, name):
        return peers.released_text(self.commit, f"docs/{name}")

    def recording(self, scenario):
        """That conversation with the release. It is held once."""
        if scenario not in self.scenarios:
            pytest.skip("the release is older than these features")
        if scenario not in self._recordings:
            converse, flags = SCENARIOS[scenario]
            with Recording(self.then.start_empty(), flags.split()) as recording:
                converse(recording, Random(scenario))
            shutil.copytree(self.then.root, self._scratch / scenario)
            self._recordings[scenario] = recording
        return self._recordings[scenario]

    def left_by(self, scenario):
        """The folder with the store and the repository as that conversation left them."""
        self.recording(scenario)
        return self._scratch / scenario

    def assert_kept(self, place, released, today):
        found = list(differences(released, today, place, CORRECTIONS.get(self.commit, ())))
        if found:
            heading = (
                f"{len(found)} differences from the release {self.commit}. "
                "If one is meant, see tests/releases/corrections.py."
            )
            pytest.fail("\n".join([heading, *found[:25]]), pytrace=False)

    def assert_same(self, place, observe, after=None):
        """Runs `observe(sandbox)` with each version, on an empty store or `after` a scenario."""
        saved = after and self.left_by(after)
        for _ in range(3):
            released, today = (
                observe(sandbox.start_from(saved) if saved else sandbox.start_empty())
                for sandbox in (self.then, self.today)
            )
            # An age can tick between the two runs, and its length moves columns and budgets.
            if set(_AGE.findall(str(released))) == set(_AGE.findall(str(today))):
                break
        self.assert_kept(place, released, today)
        return released
