import json
import random

import pytest

from seqthink import Journal
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.exporting.thoughts_file import export_thoughts
from seqthink.importing.one_file import import_file
from seqthink.views.numbering import DEFAULT_STAGES
from seqthink.write.calls import Call
from tests.fixtures.old_stores import HERE, peer
from tests.storage.logs import write_as


def unruly_history(seed):
    """Steps that break each of the replaced tool's rules, and mostly several at once."""
    pick = random.Random(seed).choice
    journal = Journal(ephemeral=True)
    for count in range(25):
        earlier = [None, *(f"s{n}" for n in range(1, count + 1))]
        draft = Step(
            text=pick(["A thought.", " ", "é\u2028"]),
            branch=pick(["main"] * 4 + ["a", "a b", "a_b", "語" * 70, "é" * 70, "main (branch)"]),
            stage=pick([None, "Triage", *DEFAULT_STAGES]),
            tags=pick([[], ["t"], ["t" * 1001] * 101]),
            supersedes=pick([None, pick(earlier)]),
            forks_from=pick([None, pick(earlier)]),
            number=pick([None, 1, 2, 3, count + 1, 40]),
            total=pick([None, 1, 50]),
            more=pick([None, True, False]),
            original_id=pick([None, "x", "6c15b3b9-850a-4be8-9367-82cdfa40d170"]),
        )
        write_as(journal, "legacy", "Unruly", [draft])
    return journal


def holding(path):
    journal = Journal(ephemeral=True)
    import_file(journal, str(path), Call("import"))
    return journal


def test_a_history_of_the_replaced_tool_is_exported_as_that_tool_does():
    theirs = HERE / "0.7.0" / "thoughts.json"
    export = export_thoughts(holding(theirs).load("legacy"))
    ours = json.loads(export.content)
    assert ours["thoughts"] == json.loads(theirs.read_bytes())["thoughts"]
    assert (list(ours), export.warnings) == (["version", "thoughts", "lastUpdated"], [])


def test_numbers_that_restart_are_made_unique_and_come_back(tmp_path):
    journal = holding(HERE / "0.6.1" / "thoughts.json")
    export = export_thoughts(journal.load("legacy"))
    mainline = [t for t in json.loads(export.content)["thoughts"] if "branchId" not in t]
    assert [t["thoughtNumber"] for t in mainline] == [1, 2, 3, 4, 5, 6, 7, 9]
    assert [t.get("revisesThoughtNumber") for t in mainline[-2:]] == [6, None]
    assert export.warnings[0].startswith("4 thoughts had to change")
    (tmp_path / "out.json").write_bytes(export.content)
    before, after = (
        j.load("legacy").history.steps for j in (journal, holding(tmp_path / "out.json"))
    )
    assert after == before


@pytest.mark.parametrize("seed", range(3))
def test_our_import_puts_back_what_had_to_change(tmp_path, seed):
    def said(journal):
        steps = journal.load("legacy").history.steps
        return [
            (s.text, s.branch, s.stage, s.tags, s.number or s.position, s.total, s.more, s.at)
            for s in steps
        ]

    journal = unruly_history(seed)
    (tmp_path / "out.json").write_bytes(export_thoughts(journal.load("legacy")).content)
    assert said(holding(tmp_path / "out.json")) == said(journal)


def test_it_is_redacted(tools, journal):
    tools.process_thought(thought="It connects to postgres://app:hunter2hunter2@db/main.")
    exported = export_thoughts(journal.load("legacy"))
    assert b"hunter2" not in exported.content and exported.redactions == 1


@pytest.mark.peer
def test_the_replaced_tool_imports_any_history(tmp_path):
    journals = [holding(HERE / "0.6.1" / "thoughts.json"), *map(unruly_history, range(20))]
    empty = Session({"id": "legacy", "title": "Nothing yet"})
    (tmp_path / "exports").mkdir()
    with peer("0.7.0", tmp_path) as server:
        for session in [empty, *(journal.load("legacy") for journal in journals)]:
            export = export_thoughts(session)
            (tmp_path / "exports" / "ours.json").write_bytes(export.content)
            answer = server.ok("import_session", file_path="ours.json")
            assert answer["record_count"] == export.step_count
