import json

import pytest

from tests.support import Tools, refused


def think(tools, stage="Research", thought="A thought.", **more):
    return tools.process_thought(
        thought=thought, stage=stage, total_thoughts=10, next_thought_needed=True, **more
    )


def test_progress_counts_the_mainline_only(tools):
    think(tools, thought="The first. And more.")
    think(tools, branch_from_thought=1, branch_id="alt")
    analysis = think(tools, is_revision=True, revises_thought_number=1)["analysis"]
    assert (analysis["main_line_position"], analysis["main_line_progress"]) == (1, 10)
    assert (analysis["branch_count"], analysis["revision_count"]) == (1, 1)
    assert analysis["revision_of"]["snippet"] == "The first."
    steps = tools.read_session(session_id="legacy", view="steps")["steps"]
    assert [(s["branch_id"], s["position"]) for s in steps] == [
        ("main", 1),
        ("legacy-alt", 2),
        ("main", 2),
    ]


def import_thoughts(tools, store, thoughts):
    (store / "exports").mkdir(parents=True)
    (store / "exports" / "old.json").write_text(json.dumps({"thoughts": thoughts}))
    tools.import_session(file_path="old.json")


def test_chains_that_each_start_at_one_count_once_towards_progress(tools, store):
    import_thoughts(tools, store, [{"thought": "t", "thoughtNumber": n} for n in (1, 2) * 3])
    analysis = tools.process_thought(thought="t", thought_number=3, total_thoughts=3)["analysis"]
    assert (analysis["main_line_position"], analysis["main_line_progress"]) == (3, 100)


def test_a_branch_with_a_small_total_does_not_pass_100_percent(tools):
    for _ in range(5):
        think(tools)
    result = tools.process_thought(
        thought="t", total_thoughts=2, branch_from_thought=1, branch_id="b"
    )
    assert result["analysis"]["main_line_progress"] == 100


@pytest.mark.parametrize("migrated", [0, 1, 2])
def test_revising_a_thought_twice_leaves_only_the_last_revision_live(tools, store, migrated):
    revision = {"thought": "t", "is_revision": True, "revises_thought_number": 1}
    import_thoughts(tools, store, [{"thought": "t"}, *[revision] * migrated])
    for _ in range(2 - migrated):
        analysis = tools.process_thought(**revision)["analysis"]
        assert analysis["revised_thought"] == analysis["revision_of"]["thought_number"] == 1
    history = tools.journal.load("legacy").history
    assert [step.id for step in history.steps if history.is_live(step.id)] == ["s3"]
    assert tools.generate_summary()["content"]["revision_chains"] == [
        {"branch_id": None, "original_thought_number": 1, "replaced_by": [2, 3]}
    ]
    tools.export_session(file_path="again.json")
    thoughts = json.loads((store / "exports" / "again.json").read_bytes())["thoughts"]
    assert [thought.get("revisesThoughtNumber") for thought in thoughts] == [None, 1, 1]


def test_a_repeated_number_names_the_next_free_one(tools):
    think(tools, thought_number=4)
    with refused("CONFLICT", "next free one is 5"):
        think(tools, thought_number=4)


@pytest.mark.parametrize(
    ("stage", "word"), [("Synthesis", "skipped"), ("Problem Definition", "reversed")]
)
def test_a_stage_out_of_order_warns_or_under_strict_stages_is_refused(journal, stage, word):
    think(Tools(journal))
    with refused("INVALID_INPUT", word):
        think(Tools(journal, strict_stages=True), stage)
    assert word in think(Tools(journal), stage)["warnings"][0]


def test_a_number_that_fills_a_gap_mends_the_summarys_stage_order(tools):
    think(tools, "Research", thought_number=1)
    think(tools, "Synthesis", thought_number=3)
    assert len(tools.generate_summary()["content"]["stage_transitions"]) == 1
    think(tools, "Analysis", thought_number=2)
    assert tools.generate_summary()["content"]["stage_transitions"] == []


def test_other_stages_replace_the_five(journal):
    tools = Tools(journal, stages=("Plan", "Build", "検証"))
    assert think(tools, "検証")["context"]["current_stage"] == "検証"
    assert tools.generate_summary()["structure"]["completion"]["stages_not_used"] == [
        "Plan",
        "Build",
    ]
    with refused("INVALID_INPUT", "Plan, Build"):
        think(tools, "Research")


def test_related_thoughts_share_words_and_the_same_category_shares_tags(tools):
    think(tools, thought="The cache key omits the locale.", tags=["cache"])
    think(tools, thought="Deploys happen on Fridays.", tags=["ops", "cache"])
    analysis = think(tools, thought="Add the locale to the cache key.", tags=["ops"])["analysis"]
    assert [thought["number"] for thought in analysis["related_thoughts"]] == [1]
    assert [(t["number"], t["reason"]) for t in analysis["same_category_thoughts"]] == [
        (2, "tag:ops")
    ]


@pytest.mark.parametrize("stem", ["cache", "queue", "proxy"])
def test_of_equally_related_thoughts_the_latest_are_shown(tools, stem):
    words = [f"{stem}{n}" for n in range(11)]
    for word in words:
        think(tools, thought=word)
    related = think(tools, thought=" ".join(words))["analysis"]["related_thoughts"]
    assert [thought["number"] for thought in related] == [11, 10, 9]


@pytest.mark.parametrize("max_chars", [1000, 2500, 50_000])
def test_the_summary_is_bounded_and_its_counts_are_whole(tools, max_chars):
    for n in range(45):
        think(tools, thought=f"Thought {n} " * 30, assumptions_challenged=[f"assumption {n} " * 9])
    summary = tools.generate_summary(max_chars=max_chars)
    assert len(json.dumps(summary, ensure_ascii=False)) <= max_chars
    assert summary["truncated"]
    assert summary["structure"]["stages"] == {"Research": 45}


def test_clearing_is_an_event_and_the_thoughts_stay_in_the_log(tools):
    assert not tools.generate_summary()["has_thoughts"]
    assert tools.clear_history()["cleared_count"] == 0
    think(tools, thought="Before")
    assert tools.clear_history()["cleared_count"] == 1
    assert tools.resume()["session_id"] is None
    assert think(tools)["current_thought"]["thought_number"] == 1
    assert tools.read_session(session_id="legacy", at=1)["steps"][0]["content"] == "Before"


def test_the_staged_tools_work_on_a_session_of_notes(tools):
    session_id = tools.add_step(content="A note")["session_id"]
    assert think(tools, session_id=session_id)["current_thought"]["thought_number"] == 2
    assert tools.generate_summary(session_id=session_id)["total_recorded"] == 2
    assert not tools.generate_summary()["has_thoughts"]
