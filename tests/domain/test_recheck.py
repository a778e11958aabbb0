import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink import Step
from seqthink.domain.history import History
from seqthink.domain.recheck import Rechecks
from seqthink.storage.store import Store
from tests.storage.logs import note, put, reopened, sealed

SELF_STANDING = ("evidence", "observation")


def flagged_by_adding(history, step):
    before = history.updated_statuses()
    history.add(step)
    return history.flagged_since(before)


def history_of(*drafts):
    history = History()
    results = [flagged_by_adding(history, d._replace(id=f"s{n}")) for n, d in enumerate(drafts, 1)]
    return history, results


def test_a_recheck_spreads_through_dependents_and_stops_at_evidence():
    history, results = history_of(
        Step("guess", "hypothesis"),
        Step("choice", "decision", based_on=["s1"]),
        Step("todo", "next_action", based_on=["s2"]),
        Step("seen", "evidence", based_on=["s1"]),
        Step("other choice", "decision", based_on=["s4"]),
        Step("wrong", "evidence", refutes=["s1"]),
    )
    assert results[-1] == ["s2", "s3"]
    assert list(history.rechecks.causes("s3")) == ["s1"]


@pytest.mark.parametrize("link", [{"refutes": ["s1"]}, {"supersedes": "s1"}])
def test_a_step_is_not_flagged_for_what_it_corrected(link):
    history, results = history_of(
        Step("guess"),
        Step("built on it", based_on=["s1"]),
        Step("fix", based_on=["s1", "s2"], **link),
    )
    assert results[-1] == list(history.needs_recheck) == ["s2"]


def test_confirming_clears_the_step_and_what_was_doubted_only_through_it():
    history, _ = history_of(
        Step("a"),
        Step("b", based_on=["s1"]),
        Step("c", based_on=["s2"]),
        Step("d", based_on=["s2", "s1"]),
        Step("no", refutes=["s1"]),
        Step("b holds anyway", confirms=["s2"]),
    )
    assert list(history.needs_recheck) == ["s4"]


def test_a_confirmed_step_is_flagged_again_by_a_later_fall():
    _, results = history_of(
        Step("a"),
        Step("b"),
        Step("c", based_on=["s1", "s2"]),
        Step("no", refutes=["s1"]),
        Step("holds", confirms=["s3"]),
        Step("no", refutes=["s2"]),
    )
    assert results[-1] == ["s3"]


def test_a_new_step_on_fallen_ground_is_flagged_at_once():
    _, results = history_of(Step("a"), Step("no", refutes=["s1"]), Step("b", based_on=["s1"]))
    assert results[-1] == ["s3"]


def test_abandoning_a_branch_rules_out_its_claims_but_not_its_evidence():
    history, results = history_of(
        Step("start"),
        Step("try", "option", branch="b", forks_from="s1"),
        Step("measured", "evidence", branch="b"),
        Step("go", "decision", based_on=["s2"]),
        Step("too slow", abandons="b"),
    )
    assert [history.fate(s).status for s in ("s2", "s3")] == ["abandoned", "live"]
    assert results[-1] == ["s4"]


@st.composite
def linked_steps(draw):
    steps = []
    for number in range(1, draw(st.integers(2, 16))):
        earlier = [step.id for step in steps]
        some = st.lists(st.sampled_from(earlier), max_size=3, unique=True) if steps else st.just([])
        rarely = st.one_of(st.just([]), st.just([]), some)
        refutes = draw(rarely)
        steps.append(
            Step(
                "text",
                draw(st.sampled_from(["note", "decision", "next_action", "evidence"])),
                id=f"s{number}",
                based_on=draw(some),
                refutes=refutes,
                resolves=draw(rarely),
                confirms=[s for s in draw(rarely) if s not in refutes],
                supersedes=next(iter(draw(rarely)), None),
            )
        )
    return steps


def naive_flags(steps):
    """Walk every path from every live step, with nothing remembered."""
    by_id = {step.id: step for step in steps}

    def corrected(step):
        return {*step.refutes, step.supersedes} - {None}

    def fell_at(target):
        return min((s.ordinal for s in steps if target in corrected(s)), default=None)

    def rests_on(step, fallen):
        refuted = {target for s in steps for target in s.refutes}
        checks = [s.ordinal for s in steps if step.id in s.confirms and s.id not in refuted]
        if step.kind in SELF_STANDING or fallen in corrected(step):
            return False
        if any(check > fell_at(fallen) for check in checks):
            return False
        supports = set(step.based_on) - corrected(step)
        return fallen in supports or any(rests_on(by_id[s], fallen) for s in supports)

    fallen = [step.id for step in steps if fell_at(step.id)]
    done = {target for step in steps for target in step.resolves}
    live = [step for step in steps if step.id not in fallen and step.id not in done]
    flags = {step.id: {f for f in fallen if rests_on(step, f)} for step in live}
    return {step_id: causes for step_id, causes in flags.items() if causes}


@given(linked_steps())
def test_flags_equal_a_naive_recomputation_after_every_step(steps):
    history, before = History(), {}
    for count, step in enumerate(steps, 1):
        listed = flagged_by_adding(history, step)
        expected = naive_flags(steps[:count])
        assert {s: set(history.rechecks.causes(s)) for s in history.needs_recheck} == expected
        assert set(listed) == {s for s in expected if expected[s] - before.get(s, set())}
        assert listed == History(steps).flagged_by([step])
        before = expected
    replayed = History(steps)  # it updates its flags only once, at the end
    assert {s: set(replayed.rechecks.causes(s)) for s in replayed.needs_recheck} == before


def test_a_refuted_check_no_longer_vouches():
    history, results = history_of(
        Step("a"),
        Step("b", based_on=["s1"]),
        Step("no", refutes=["s1"]),
        Step("b holds anyway", confirms=["s2"]),
        Step("that check was flawed", refutes=["s4"]),
    )
    assert (results[-1], history.rechecks.confirmed_by("s2")) == (["s2"], None)


def test_refutations_at_the_head_of_a_chain_replay_with_one_pass_over_it(monkeypatch):
    chain = [{"text": "claim", "based_on": [f"s{n}"] if n else []} for n in range(400)]
    wrong = [{"text": "no", "kind": "evidence", "refutes": [f"s{n}"]} for n in range(1, 41)]
    events = [
        note("a", n, steps=[{"id": f"s{n}", **step}], request={"id": f"r{n}", "digest": ""})
        for n, step in enumerate(chain + wrong, 1)
    ]
    put(store := Store.in_memory(), "a", sealed(events))
    worked_out, mask_of = [], Rechecks._mask_of
    monkeypatch.setattr(Rechecks, "_mask_of", lambda *a: worked_out.append(a[1]) or mask_of(*a))
    journal = reopened(store)
    assert "## Recheck" in journal.resume("a").text
    with journal.reading("a") as session:
        assert len(session.history.needs_recheck) == 360
    assert len(worked_out) == len(set(worked_out)) == 399
