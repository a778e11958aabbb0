"""Dead ends in one step, the items of an outcome, and the files that a step's text names."""

import json
import shutil
from pathlib import Path

import pytest

from seqthink import Journal
from tests.repo.repositories import write
from tests.support import Tools, command

FAILED = "Closing the socket before the flush crashed on musl."
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def code(project):
    for path in ("net.py", "src/pool.py", "src/disk.py"):
        write(project, path, "".join(f"{Path(path).stem}_line_{n} = {n}\n" for n in range(1, 31)))


@pytest.fixture
def later(journal):
    agent = Tools(journal)
    agent.create_session(title="Other work")
    return agent


def dead_end(tools, **more):
    result = tools.add_step(kind="dead_end", content=FAILED, sources=["net.py:3"], **more)
    return f"{result['session_id']}:{result['step_id']}"


def test_a_dead_end_is_ruled_out_everywhere_and_worded_as_one_attempt(tools, later, store):
    reference = dead_end(tools)
    line = f"{reference} ruled out: {FAILED} (one failed attempt) [net.py:3]"
    assert later.add_step(content="Hm.", sources=["net.py:3"])["related"]["text"] == line
    for asked in ({}, {"paths": ["net.py"]}, {"query": "socket flush"}):
        assert line in later.recall(**asked)["text"]
    assert f"## Ruled out\ns1 one failed attempt: {FAILED}" in tools.resume()["brief"]
    assert "was tried and failed" in later.add_step(content=FAILED, kind="option")["warnings"][0]
    session = reference.partition(":")[0]
    for words in (["why", "net.py:3"], ["export", session], ["export", session, "--summary"]):
        said = command(*words, store=store).stdout
        assert "ruled out" in said.lower() and "musl" in said, words


@pytest.mark.parametrize("link", ["refutes", "supersedes_step_id", "retracts"])
def test_a_dead_end_that_is_closed_is_no_longer_told(tools, later, link):
    reference = dead_end(tools)
    later.add_step(content="It works since 1.2.5.", **{link: reference})
    assert reference not in later.recall(paths=["net.py"])["step_ids"]
    assert "Ruled out" not in tools.resume()["brief"]


def test_a_dead_end_outlives_its_abandoned_branch(tools):
    tools.add_step(content="Start.")
    reference = dead_end(tools, branch_id="early", branch_from_step_id="s1")
    tools.add_step(content="Give that up.", abandons_branch="early")
    assert tools.recall(paths=["net.py"])["step_ids"] == [reference]


@pytest.mark.parametrize("word", ["dead end", "Dead-End", "ruled_out", "failed attempt"])
def test_other_spellings_of_the_kind_are_taken(tools, word):
    tools.add_step(kind=word, content=FAILED, sources=["net.py"])
    assert tools.search_steps(query="musl")["results"][0]["kind"] == "dead_end"


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Keep `net.py` free of asyncio.", ["net.py"]),
        ("The lock in src/pool.py:4-6 guards disk.py too.", ["src/pool.py:4-6", "src/disk.py"]),
        ("In net.py, line 7 must come first.", ["net.py:7"]),
        ("net.py stays under 20 lines, and 3 imports.", ["net.py"]),
        ("Use time.sleep, as Node.js does. See https://example.com/net.py", []),
    ],
)
def test_a_step_without_sources_takes_the_files_that_it_names(journal, text, places):
    receipt = journal.add_step(None, text, kind="constraint")
    marks = [source["fingerprint"] for source in receipt.steps[0].sources]
    lines = ("-".join(map(str, dict.fromkeys(mark.get("lines", ())))) for mark in marks)
    assert [f"{m['path']}:{n}".rstrip(":") for m, n in zip(marks, lines, strict=True)] == places
    assert any("no file will bring it back" in each for each in receipt.warnings) == (not places)


def test_pinned_steps_and_other_kinds_need_no_file(journal):
    assert not journal.add_step(None, "No tabs.", kind="constraint", pinned=True).warnings
    receipt = journal.add_step(None, "Look at net.py next.", kind="next_action")
    assert not (receipt.warnings or receipt.steps[0].sources)


@pytest.fixture
def finalized(tools):
    session_id = tools.add_step(kind="decision", content="Keep it.", sources=["net.py:3-5"])[
        "session_id"
    ]
    outcome = {
        "rejected_options": ["Jitter broke the tests.", "A queue in src/pool.py:9 starved it."],
        "risks": ["The vendor may throttle us."],
        "assumptions": ["Clocks are monotonic."],
    }
    tools.finalize_session(completion=outcome)
    return session_id


def test_a_rejected_option_is_a_dead_end_on_the_files_it_names_or_else_its_sessions(
    finalized, later, store
):
    for path, there, not_there in (
        ("net.py", "Jitter", "queue"),
        ("src/pool.py", "queue", "Jitter"),
    ):
        for said in (later.recall(paths=[path])["text"], command("why", path, store=store).stdout):
            assert there in said and not_there not in said and "ruled out" in said
    assert "(rejected option)" in later.recall(query="jitter")["text"]
    assert "Jitter" in command("why", f"{finalized}:s2", store=store).stdout


@pytest.mark.parametrize(
    ("word", "kind"), [("jitter", "dead_end"), ("throttle", "risk"), ("monotonic", "assumption")]
)
def test_an_outcomes_items_are_found(finalized, later, word, kind):
    [hit] = later.search_steps(query=word)["results"]
    assert (hit["session_id"], hit["kind"]) == (finalized, kind) and word in hit["excerpt"].lower()
    reference = f"{finalized}:{hit['step_id']}"
    assert later.recall(query=word)["step_ids"] == [reference]
    [step] = later.read_session(session_id=reference)["steps"]
    assert (step["kind"], step["content"]) == (kind, hit["excerpt"])


def test_a_rejected_option_can_be_refuted_and_goes_when_its_session_is_reopened(
    finalized, later, journal
):
    later.add_step(content="It is seeded now.", refutes=[f"{finalized}:s2"])
    assert "Jitter" not in later.recall(paths=["net.py"])["text"]
    assert later.read_session(session_id=f"{finalized}:s2")["steps"][0]["status"] == "refuted"
    assert len(journal.load(finalized).history.steps) == 1
    journal.reopen_session(finalized)
    assert journal.search("queue") == []
    journal.add_step(finalized, "A new second step.")
    assert journal.load(finalized).history.is_live("s2")


@pytest.mark.parametrize("fixture", ["outcome-1.0.0", "team-1.1.0"])
def test_the_rejected_options_of_released_logs_are_found(fixture, store):
    shutil.copytree(FIXTURES / fixture / "store", store)
    lines = (line for log in store.glob("sessions/*") for line in log.read_bytes().splitlines())
    options = [
        o
        for line in lines
        for o in json.loads(line).get("completion", {}).get("rejected_options", ())
    ]
    with Journal(store) as journal:
        found = [
            journal.search(text, kind="dead_end", all_projects=True)[0].excerpt for text in options
        ]
    assert found == options and options


@pytest.mark.parametrize("kind", ["option", "hypothesis", "dead_end"])
def test_a_rejected_option_is_one_dead_end_also_if_a_step_has_its_words(tools, later, kind):
    tools.add_step(kind=kind, content="Add jitter.", sources=["net.py:3"])
    tools.finalize_session(completion={"rejected_options": ["Add jitter."]})
    assert later.recall(paths=["net.py"])["text"].count("ruled out: Add jitter.") == 1
