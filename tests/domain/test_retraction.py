from hypothesis import given
from hypothesis import strategies as st

from seqthink import Step
from seqthink.domain.history import History
from seqthink.domain.steps import LINKS
from seqthink.views.structures import branch_map
from tests.domain.test_recheck import linked_steps
from tests.support import status_view

NO_LINKS = {name: Step._field_defaults[name] for name in (*LINKS, "merges", "abandons", "rewinds")}
del NO_LINKS["forks_from"]  # where a branch began is a fact, and closes nothing


@st.composite
def branched_steps(draw):
    steps = draw(linked_steps())
    for place, step in enumerate(steps):
        steps[place] = step._replace(
            branch=draw(st.sampled_from(["main", "main", "side"])),
            rewinds=draw(st.booleans()),
            **draw(st.sampled_from([{}, {}, {}, {"abandons": "side"}, {"merges": "side"}])),
        )
    return steps


def views(history):
    ruled_out = [step.id for step in history.ruled_out]
    statuses = {step.id: status_view(history, step.id) for step in history.steps}
    return statuses, ruled_out, branch_map(history), +history.retired


@given(branched_steps(), st.data())
def test_a_retracted_step_counts_as_if_its_links_were_never_set(steps, data):
    mistakes = data.draw(st.lists(st.sampled_from([s.id for s in steps]), min_size=1, unique=True))
    retraction = Step("Sent to the wrong session.", id="s99", retracts=mistakes)
    unlinked = [step._replace(**NO_LINKS) if step.id in mistakes else step for step in steps]
    history, never_set = History([*steps, retraction]), History(unlinked)

    for step in steps:
        expected = ("retracted", "s99") if step.id in mistakes else never_set.status(step.id)
        assert history.status(step.id) == expected
    assert views(history) == views(History([*unlinked, retraction]))


@given(branched_steps(), st.data())
def test_retracting_a_retraction_puts_everything_back(steps, data):
    first = Step("Oops.", id="s98", retracts=[data.draw(st.sampled_from(steps)).id])
    history = History([*steps, first, Step("It was right after all.", id="s99", retracts=["s98"])])
    assert views(history)[0].items() >= views(History(steps))[0].items()


def test_what_a_mistake_closed_is_live_again_and_what_rested_on_it_needs_a_recheck(tools):
    tools.add_step(content="The proxy rejects the body.", kind="hypothesis")
    tools.add_step(content="Raise its limit.", kind="decision", based_on=["s1"])
    assert tools.add_step(content="Tests pass.", kind="evidence", refutes=["s1"])["recheck"] == [
        "s2"
    ]
    tools.add_step(content="Ship it.", kind="decision", based_on=["s3"])
    taken_back = {"content": "That was another task's.", "retracts": ["s3"], "request_id": "r"}
    assert (
        tools.add_step(**taken_back)["recheck"] == tools.add_step(**taken_back)["recheck"] == ["s4"]
    )

    brief = tools.resume()["brief"]
    assert "s1 hypothesis: The proxy rejects the body." in brief
    assert "## Decisions\ns2 Raise its limit." in brief
    assert "s4 Ship it. (rests on s3, retracted by s5)" in brief
    assert "Tests pass" not in brief
    assert "Left out: 1 retracted step." in brief
    assert "warnings" not in tools.add_step(content="The proxy rejects the body.")


def test_closing_a_closed_step_warns_and_names_what_closed_it(tools):
    tools.add_step(content="Add a test.", kind="next_action")
    assert "warnings" not in tools.add_step(content="Added.", resolves=["s1"])
    again = tools.add_step(content="Done.", resolves=["s1"])
    assert again["warnings"] == ["s1 was already resolved by s2."]
    batch = tools.add_steps(
        steps=[{"content": text, "refutes": ["s2"]} for text in ("No.", "Not so.")]
    )
    assert batch["warnings"] == ["s2 was already refuted by s4."]


def test_a_revision_that_was_retracted_can_be_made_again(tools):
    session_id = tools.add_step(content="First.")["session_id"]
    tools.add_step(content="Wrong revision.", supersedes_step_id="s1")
    tools.add_step(content="Take that back.", retracts=["s2"])
    (chain,) = tools.read_session(session_id=session_id, view="revisions")["revisions"]
    assert chain["current_step_id"] == "s1"
    assert tools.add_step(content="Right revision.", supersedes_step_id="s1")["step_id"] == "s4"
