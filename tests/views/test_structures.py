from seqthink import Step
from seqthink.domain.history import History
from seqthink.views.similarity import SimilarSteps
from seqthink.views.structures import branch_map, revision_chains, timeline
from seqthink.views.why import why


def history_of(*drafts):
    history = History()
    for n, draft in enumerate(drafts, 1):
        history.add(draft._replace(id=f"s{n}", at=f"2026-01-01T10:{n % 60:02}:00+00:00"))
    return history


def test_a_stage_lasts_until_the_next_and_takes_in_unstaged_steps():
    history = history_of(
        Step("a", stage="Research"),
        Step("b", based_on=["s1"]),
        Step("c", stage="Analysis"),
        Step("d", stage="Research", refutes=["s1"]),
    )
    spans = [(s["stage"], s["step_count"], s["seconds"], s["recheck"]) for s in timeline(history)]
    assert spans == [("Research", 2, 120, ["s2"]), ("Analysis", 1, 60, []), ("Research", 1, 0, [])]


def test_why_on_a_wide_fan_out_keeps_the_refutation_and_counts_the_rest():
    history = history_of(
        Step("root"), *[Step("x", based_on=["s1"])] * 300, Step("no", refutes=["s1"])
    )
    answer = why(history, history.by_id["s1"], 6)
    assert [link["id"] for link in answer["led_to"]] == [f"s{n}" for n in (*range(2, 101), 302)]
    assert answer["left_out"] == {"led_to": 201}
    assert "left_out" not in why(history, history.by_id["s2"], 6)


def test_why_is_bounded_over_all_depths_and_in_characters():
    middle = [f"s{n}" for n in range(2, 82)]
    drafts = [*[Step("x", based_on=["s1"])] * 80, *[Step("y", based_on=middle)] * 80]
    history = history_of(Step("root"), *drafts)
    links = why(history, history.by_id["s1"], 6)["led_to"]
    assert len(links) == 80
    assert sum(len(link["links"]) for link in links) == 420
    assert {len(link["links"]) + link.get("left_out", 0) for link in links} == {80}

    history = history_of(Step("root"), *[Step("x" * 90_000, based_on=["s1"])] * 10)
    assert why(history, history.by_id["s1"], 6)["left_out"] == {"led_to": 7}


def test_the_branch_map_says_where_each_began_and_how_it_ended():
    history = history_of(
        Step("root"),
        Step("a", branch="a", forks_from="s1"),
        Step("b", branch="b", forks_from="s2"),
        Step("fold", branch="a", merges="b"),
        Step("drop", abandons="a"),
    )
    keys = ("branch_id", "parent_branch_id", "status", "merged_into", "live_step_count")
    assert [tuple(view[key] for key in keys) for view in branch_map(history)] == [
        ("main", None, "open", None, 2),
        ("a", "main", "abandoned", None, 0),
        ("b", "a", "merged", "a", 1),
    ]


def test_a_projection_goes_on_from_where_it_was():
    history = history_of(Step("v1"), Step("v2", supersedes="s1"))
    assert revision_chains(history)[0]["current_step_id"] == "s2"
    history.add(Step("v3", supersedes="s2", id="s3"))
    (chain,) = revision_chains(history)
    assert [(step["content"], step["status"]) for step in chain["steps"]] == [
        ("v1", "superseded"),
        ("v2", "superseded"),
        ("v3", "live"),
    ]


def test_similar_steps_are_found_in_any_script_and_at_any_distance():
    texts = ["缓存键缺少区域设置", "Ключ кэша не содержит локаль", "The café façade leaks"]
    filler = [Step(f"common filler number{n}") for n in range(500)]
    index = history_of(*map(Step, texts), *filler).project(SimilarSteps)
    for text, asked in zip(
        texts, ["缓存键没有区域设置", "локаль кэша", "cafe facade"], strict=True
    ):
        assert [step.text for step, _ in index.like(asked)] == [text]
