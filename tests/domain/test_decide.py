import pytest

from seqthink import Step
from seqthink.domain import decide, limits
from seqthink.domain.events import Entry
from seqthink.domain.session import Session, evolve_with_receipt
from tests.support import refused


def apply(session, event, warnings=()):
    return evolve_with_receipt(session, Entry(event, "t", "tests", warnings=warnings))[1]


def given(*drafts):
    session = Session({"id": "x", "title": "Goal"})
    for draft in drafts:
        apply(session, *decide.add_steps(session, [draft]))
    return session


BRANCHED = (Step("one"), Step("two"), Step("side", branch="b", forks_from="s1"))


def test_links_are_stored_resolved_and_once():
    session = given(Step("one", original_id="AB-cd"))
    event, _ = decide.add_steps(
        session, [Step("x"), Step("y", based_on=["1", " S1", "ab-CD", "@1"])]
    )
    assert event.steps[1].record() == {
        "id": "s3",
        "text": "y",
        "based_on": ["s1", "s2"],
        "position": 3,
    }


@pytest.mark.parametrize(
    ("draft", "code", "names"),
    [
        (Step("x", based_on=["s9"]), "INVALID_REFERENCE", "s1 to s3"),
        (Step("x", resolves=["s4"]), "INVALID_REFERENCE", "resolves"),
        (Step("x", refutes=["@1"]), "INVALID_REFERENCE", "earlier step of this batch"),
        (Step("x", branch="new"), "INVALID_REFERENCE", "branch_from_step_id"),
        (Step("x", branch="b", forks_from="s2"), "INVALID_REFERENCE", "starts from s1"),
        (Step("x", supersedes="s3"), "INVALID_REFERENCE", "stays on its branch"),
        (Step("x", abandons="main"), "INVALID_REFERENCE", "It has: 'b'"),
        (Step("x", merges="nope"), "INVALID_REFERENCE", "merges_branch"),
        (Step("x", branch="b", merges="b"), "INVALID_REFERENCE", "takes it in"),
        (Step("x", refutes=["s1"], confirms=["1"]), "INVALID_INPUT", "both"),
        (Step("x" * (limits.NOTE_CHARS + 1)), "INVALID_INPUT", "100,000"),
        (Step("x", confidence=float("nan")), "INVALID_INPUT", "0 to 100"),
        (Step("x", kind="musing"), "INVALID_INPUT", "next_action"),
    ],
)
def test_refusals_name_the_cause(draft, code, names):
    with refused(code, names):
        decide.add_steps(given(*BRANCHED), [draft])


def test_only_the_current_step_can_be_revised_also_within_a_batch():
    with refused("CONFLICT", "already superseded by s2"):
        decide.add_steps(given(Step("a")), [Step("b", supersedes="s1"), Step("c", supersedes="s1")])


def test_a_merged_step_can_be_revised_from_the_branch_that_took_it_in():
    session = given(*BRANCHED, Step("keep it", merges="b"), Step("better", supersedes="s3"))
    assert session.history.fate("s3") == ("superseded", "s5")


def test_a_step_on_a_closed_branch_opens_it_again_with_a_warning():
    session = given(*BRANCHED, Step("no good", abandons="b"))
    receipt = apply(session, *decide.add_steps(session, [Step("again", branch="b")]))
    assert "abandoned by s4" in receipt.warnings[0]
    assert session.history.branches["b"].status == "open"
    assert session.history.fate("s3").status == "abandoned"


def test_confirming_a_refuted_step_warns_and_does_not_revive_it():
    session = given(Step("a"), Step("no", refutes=["s1"]))
    receipt = apply(session, *decide.add_steps(session, [Step("yes", confirms=["s1"])]))
    assert "stays so" in receipt.warnings[0]
    assert session.history.fate("s1").status == "refuted"


def test_step_ids_are_not_reused_after_the_history_is_cleared():
    session = given(Step("a"), Step("b"))
    apply(session, decide.replace_history(session, []))
    step = apply(session, *decide.add_steps(session, [Step("c")])).steps[0]
    assert (step.id, step.position, session.version) == ("s3", 1, 4)


def test_a_full_session_names_its_limit():
    session = given(Step("a"))
    session.history.steps *= limits.SESSION_STEPS
    with refused("INVALID_INPUT", "1,000,000 steps"):
        decide.add_steps(session, [Step("b")])


def test_a_zero_confidence_and_a_false_more_are_stored():
    assert Step("x", confidence=0, more=False).record() == {
        "text": "x",
        "confidence": 0,
        "more": False,
    }
