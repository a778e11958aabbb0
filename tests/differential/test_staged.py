"""The staged tools against mcp-sequential-thinking 0.7.0."""

import shutil
from random import Random

import pytest

from tests.differential.texts import sometimes, text
from tests.support import Tools

pytestmark = pytest.mark.peer

STAGES = ["Problem Definition", "Research", "Analysis", "Synthesis", "Conclusion"]
TAGS = ["perf", "io", "Perf", "api", "缓存", "db", "two words"]


class Thinker:
    """Sends only what 0.7.0 takes or what we refuse too; the rest is in test_deliberate.py."""

    def __init__(self, twins, seed):
        self.twins = twins
        self.random = Random(seed)
        self.start_over()

    def start_over(self):
        self.numbers = {None: []}  # by branch
        self.origins = {}
        self.revised = set()

    def think(self):
        random = self.random
        branch, given = None, {}
        if self.numbers[None] and random.random() < 0.3:
            branch = random.choice(["alt", "Alt", "plan-b", "7"])
            origin = self.origins.get(branch) or random.choice(self.numbers[None])
            given = {"branch_id": branch, "branch_from_thought": origin}
        taken = self.numbers.get(branch, [])
        after = max(taken, default=given.get("branch_from_thought", 0))
        lowest = given.get("branch_from_thought", 0) + 1
        number = random.choice([after + 1] * 4 + [after + 3, random.randint(lowest, after + 1)])
        if number != after + 1 or random.random() < 0.5:
            given["thought_number"] = number
        earlier = [other for other in taken if other < number]
        unrevised = [other for other in earlier if other not in self.revised]
        if unrevised and not branch and random.random() < 0.3:
            given |= {"is_revision": True, "revises_thought_number": random.choice(unrevised)}
            self.revised.add(given["revises_thought_number"])
        elif earlier and not branch:  # an origin without a branch_id stays on the mainline
            given |= sometimes(random, 0.15, branch_from_thought=random.choice(earlier))
        given |= sometimes(random, 0.6, tags=random.choices(TAGS, k=random.randrange(4)))
        given |= sometimes(
            random,
            0.25,
            axioms_used=[text(random, 4)],
            assumptions_challenged=[text(random, 1), "It is the proxy."],
        )
        spelled = random.choice([str, str, str.lower, str.upper])
        if self.twins.call(
            "process_thought",
            thought=text(random),
            total_thoughts=number + random.choice([0, 1, 6]),
            next_thought_needed=random.random() < 0.85,
            stage=spelled(random.choice(STAGES)),
            **given,
        ):
            self.numbers.setdefault(branch, []).append(number)
            self.origins[branch] = given.get("branch_from_thought")

    def look(self):
        self.twins.call("generate_summary", max_chars=50_000)
        for view in ("resume", "steps"):
            self.twins.read(session_id="legacy", view=view, limit=self.random.choice([7, 20]))

    def run(self, thoughts):
        for _ in range(thoughts):
            self.think()
            if self.random.random() < 0.15:
                self.look()
        self.look()


@pytest.mark.parametrize("seed", range(6))
def test_generated_calls(twins, seed):
    thinker = Thinker(twins, seed)
    for thoughts in (0, 5, 18, 70):
        thinker.run(thoughts)
        twins.call("generate_summary")
        twins.call("clear_history")
        thinker.start_over()
    twins.assert_alike()
    assert "CONFLICT" in twins.refusals


@pytest.mark.parametrize("peer_flags", [["--strict-stages"]])
def test_strict_stages_refuse_the_same_thoughts(twins, journal):
    twins.tools = Tools(journal, strict_stages=True)
    Thinker(twins, "strict").run(80)
    twins.assert_alike()
    assert "INVALID_INPUT" in twins.refusals


def test_a_summary_that_max_chars_cuts_keeps_its_counts(twins):
    Thinker(twins, "cut").run(40)
    for max_chars in (1000, 2000, 4000):
        asked = {"max_chars": max_chars}
        summaries = [side("generate_summary", asked) for side in (twins.theirs, twins.ours)]
        assert summaries[0]["truncated"]
        twins.compare("generate_summary", asked, *map(_without_lists, summaries))
    twins.assert_alike()


def _without_lists(value):
    if not isinstance(value, dict):
        return value
    return {key: _without_lists(item) for key, item in value.items() if not isinstance(item, list)}


@pytest.mark.parametrize("exchanged", [False, True], ids=["its own file", "the other's file"])
def test_an_import_replaces_the_history_with_an_export(twins, store, peer_store, exchanged):
    thinker = Thinker(twins, "export")
    thinker.run(30)
    assert twins.call("export_session", file_path="kept.json")
    if exchanged:
        ours, theirs = (folder / "exports" / "kept.json" for folder in (store, peer_store))
        written = ours.read_bytes()
        shutil.copy(theirs, ours)
        theirs.write_bytes(written)
    assert twins.call("clear_history")
    Thinker(twins, "in between").run(3)
    assert twins.call("import_session", file_path="kept.json")

    listing = {"session_id": "legacy", "view": "steps", "limit": 100, "max_chars": 50_000}
    [theirs], [ours] = twins.pages("read_session", listing)
    for their_step, our_step in zip(theirs["steps"], ours["steps"], strict=True):
        twins.our_id[their_step["id"]] = our_step["id"]
    thinker.run(10)
    twins.assert_alike()


def test_refusals_have_the_same_codes(twins):
    valid = {"thought": "x", "total_thoughts": 3, "next_thought_needed": True, "stage": "Research"}
    for change in [{"thought": ""}, {"thought": " "}, {"stage": "Musing"}, {"tags": ["t"] * 21}]:
        assert twins.call("process_thought", **valid | change) is None
    assert twins.call("generate_summary", max_chars=10) is None
    assert twins.call("import_session", file_path="absent.json") is None
    assert twins.call("export_session", file_path="../out.json") is None

    assert twins.call("process_thought", **valid)
    closing = {"completion": {"outcome": "Done."}, "expected_version": 1, "request_id": "f"}
    assert twins.call("finalize_session", session_id="legacy", **closing)
    assert twins.call("process_thought", **valid) is None
    assert twins.call("clear_history") is None
    twins.assert_alike()
