import pytest

from seqthink import Journal
from seqthink.tools.context import Connection
from tests.support import Tools


def think(tools, number, more=True, **fields):
    fields.setdefault("thought", f"Thought {number}")
    return tools.sequentialthinking(
        thoughtNumber=number, totalThoughts=5, nextThoughtNeeded=more, **fields
    )


def history(tools):
    return tools.journal.load(tools.connection.current).history


def test_the_result_has_the_official_keys_and_the_session(tools):
    think(tools, 1)
    assert think(tools, 2, branchFromThought=1, branchId="plan B / 二") == {
        "thoughtNumber": 2,
        "totalThoughts": 5,
        "nextThoughtNeeded": True,
        "branches": ["plan B / 二"],
        "thoughtHistoryLength": 2,
        "sessionId": tools.connection.current,
    }


def test_interleaved_chains_stay_apart(tools):
    chains = [think(tools, number)["sessionId"] for number in (1, 2, 1, 3, 2, 4, 9)]
    a, b = chains[0], chains[2]
    assert a != b
    assert chains == [a, a, b, a, b, a, a]


@pytest.mark.parametrize(
    "link", [{"isRevision": True, "revisesThought": 1}, {"branchFromThought": 1, "branchId": "b"}]
)
def test_thought_one_continues_when_it_revises_or_branches(tools, link):
    assert think(tools, 1)["sessionId"] == think(tools, 1, **link)["sessionId"]


def test_a_new_process_picks_up_this_projects_unfinished_chain(tools, store, project, tmp_path):
    unfinished = think(tools, 1)["sessionId"]
    think(tools, 1, more=False)
    assert think(Tools(Journal(store, project=tmp_path)), 2)["thoughtHistoryLength"] == 1
    assert think(Tools(tools.journal, Connection(alone=False)), 2)["thoughtHistoryLength"] == 1
    assert think(Tools(Journal(store, project=project)), 2)["sessionId"] == unfinished


def test_after_resume_any_number_continues_that_chain(tools):
    chain = think(tools, 1)["sessionId"]
    later = Tools(tools.journal)
    later.resume()
    assert think(later, 7)["sessionId"] == chain


def test_a_stateless_client_continues_a_chain_by_its_id(journal):
    def stateless():
        return Tools(journal, Connection(remembers=False, alone=False))

    chain = think(stateless(), 1)["sessionId"]
    assert think(stateless(), 2, sessionId=chain)["thoughtHistoryLength"] == 2
    assert "sessionId" in think(stateless(), 3)["warnings"][0]


def test_a_thought_outlives_its_deleted_chain(tools):
    tools.journal.delete_session(think(tools, 1)["sessionId"])
    assert "a new one began" in think(tools, 2)["warnings"][0]


def test_a_retry_key_returns_the_first_result(tools):
    firsts = [think(tools, number, requestId=f"r{number}") for number in (1, 2)]
    for client in (tools, Tools(tools.journal)):
        assert [think(client, number, requestId=f"r{number}") for number in (1, 2)] == firsts


def test_revising_twice_leaves_only_the_latest_live(tools):
    think(tools, 1)
    for number in (2, 3):
        think(tools, number, isRevision=True, revisesThought=1)
    assert list(history(tools).live["note"]) == ["s3"]


def test_a_branch_keeps_its_first_origin(tools):
    for number, origin in ((1, None), (2, None), (3, 1), (4, 2)):
        think(tools, number, branchFromThought=origin, branchId=origin and "b")
    assert history(tools).branches["b"].origin == "s1"


def test_no_metadata_loses_a_thought(tools):
    result = tools.sequentialthinking(
        thought="Kept",
        thoughtNumber=-3,
        totalThoughts=10**30,
        nextThoughtNeeded="maybe",
        branchId={"a": 1},
        confidenceLevel=400,
        validationStatus="great",
        mergeBranchId="nowhere",
        isVerification=True,
    )
    assert history(tools).steps[0].text == "Kept"
    assert len(result["warnings"]) == 9


def test_the_hypothesis_fields_come_back_as_they_were_sent(tools):
    plain = think(tools, 1)
    sent = {
        "isChainOfThought": True,
        "chainOfThoughtStep": 1,
        "totalChainOfThoughtSteps": 3,
        "isHypothesis": True,
        "hypothesisId": "h1",
        "confidenceLevel": 0,
        "isVerification": False,
        "validationStatus": "uncertain",
        "validationReason": "Not measured.",
        "mergeBranchId": "main",
        "mergeBranchPoint": 1,
    }
    for _ in range(2):
        result = think(tools, 2, **sent, openFiles=["a.py"], requestId="r")
        assert {key: result[key] for key in result.keys() - plain.keys()} == sent


def test_hypotheses_verifications_and_merges_become_kinds_and_links(tools):
    think(tools, 1, isHypothesis=True, hypothesisId="h1", confidenceLevel=70)
    think(tools, 2, isHypothesis=True, hypothesisId="h2", branchFromThought=1, branchId="b")
    think(tools, 3, isVerification=True, hypothesisId="h1", validationStatus="invalid")
    think(tools, 4, isVerification=True, validationStatus="valid", mergeBranchId="b")
    context = {"fileStructure": '{"src": []}', "openFiles": ["a.py"], "mergeBranchPoint": 2}
    think(tools, 5, **context)
    recorded = history(tools)
    assert (recorded.steps[0].kind, recorded.steps[0].confidence) == ("hypothesis", 70)
    assert recorded.fate("s1") == ("refuted", "s3")
    assert recorded.rechecks.confirmed_by("s2") == "s4"
    assert recorded.branches["b"].status == "merged"
    assert recorded.steps[4].details == context


@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ({"chainOfThoughtStep": 2, "totalChainOfThoughtSteps": 3}, "valid", "not judged"),
        ({"chainOfThoughtStep": 4, "totalChainOfThoughtSteps": 3}, "invalid", "total of 3"),
        ({"chainOfThoughtStep": 3}, "invalid", "out of order"),
        ({"chainOfThoughtStep": 2, "isVerification": True}, "invalid", "no earlier hypothesis"),
        ({}, "uncertain", "chainOfThoughtStep"),
        ({"chainOfThoughtStep": 9, "validationStatus": "valid"}, "valid", "caller"),
    ],
)
def test_chain_validation_is_structural(tools, fields, status, reason):
    think(tools, 1, isChainOfThought=True, chainOfThoughtStep=1)
    result = think(tools, 2, isChainOfThought=True, **fields)
    assert result["validationStatus"] == status
    assert reason in result["validationReason"]


def test_a_step_back_stays_in_its_chain_though_a_finished_one_stands_there(tools):
    finished = [think(tools, number, more=number < 3) for number in (1, 2, 3)][-1]["sessionId"]
    latest = think(tools, 1)["sessionId"]
    for number in (2, 3, 4, 5):
        think(tools, number)
    assert think(tools, 4, branchFromThought=3, branchId="b")["sessionId"] == latest != finished


def test_a_retry_finds_its_chain_though_the_new_process_has_another(tools):
    think(tools, 1)
    first = think(tools, 2, requestId="r")
    later = Tools(tools.journal)
    think(later, 1)
    assert think(later, 2, requestId="r") == first
