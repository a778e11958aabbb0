import json
import random

from seqthink import Journal, Step
from tests.repo.clones import git


def test_the_project_at_a_glance(run, working, journal, project):
    journal.note("Three fail.", refutes="s1")
    git(project, "checkout", "-qb", "docs")
    done = journal.create_session("Write the guide")
    journal.add_step(done, "Which format?", kind="question")
    journal.finalize_session(done, {"next_actions": ["Publish it."]})
    rule = journal.note("Keep the format.", kind="constraint", pinned=True).session_id
    assert run("status").splitlines() == [
        f"{project} on docs",
        "",
        "Pinned",
        f"  {rule}:s1 constraint by Reviewer, a person  Keep the format.",
        "",
        "1 open session",
        f"  {working}  Fix uploads",
        "    on main · by tests · 4 steps · written just now",
        "    s2 decision [recheck: rests on s1, refuted by s4]  Ship it.",
        "    s3 next action  Open the pull request.",
        "",
        "Left open by finalized sessions",
        f"  {done}  Write the guide",
        "    on docs · by an agent · 1 step · finalized just now",
        "    outcome's next action  Publish it.",
        "    s1 question  Which format?",
    ]
    assert json.loads(run("status", "--json")) == journal.status()


def test_it_creates_no_store(run, store):
    assert "No open session" in run("status")
    assert not (store / "sessions").exists()


def test_it_replays_only_what_it_shows_and_this_branch_comes_first(
    working, journal, store, project, monkeypatch
):
    git(project, "checkout", "-qb", "later")
    for number in range(9):
        session_id = journal.add_step(None, "Do it.", kind="next_action").session_id
        if number > 3:
            journal.add_step(session_id, "Done.", resolves="s1")
        if number < 7:
            journal.finalize_session(session_id, {})
    git(project, "checkout", "-q", "main")
    journal.list_sessions()
    with Journal(store) as fresh:
        read, reading = set(), fresh.reader.logs.reading
        monkeypatch.setattr(fresh.reader.logs, "reading", lambda id_: read.add(id_) or reading(id_))
        status = fresh.status(limit=1)
    assert [work["session_id"] for work in status["open"]] == [working]
    assert (status["open_count"], status["more_left_open"], len(read)) == (3, True, 3)


def test_a_damaged_session_is_named_and_the_rest_is_shown(run, working, journal, store):
    broken = journal.create_session("Broken")
    journal.add_step(broken, "One.")
    log = store / "sessions" / f"{broken}.jsonl"
    log.write_bytes(log.read_bytes().replace(b"One.", b"Won."))
    shown = run("status")
    assert "SESSION_CORRUPT" in shown
    assert "Open the pull request." in shown


def test_the_work_left_open_is_what_a_full_replay_finds(project):
    chance = random.Random(15)
    with Journal(ephemeral=True, project=project) as journal:
        earlier, expected = [], {}
        for _ in range(60):
            session_id = journal.create_session("Work")
            for _ in range(2):
                link = chance.choice(["resolves", "resolves", "refutes", "retracts"])
                links = {link: chance.sample(earlier[-5:], min(2, len(earlier)))}
                step = Step("Text.", chance.choice(["next_action", "question", "note"]), **links)
                earlier.append(f"{session_id}:{journal.add_steps(session_id, [step]).steps[0].id}")
            journal.finalize_session(session_id, {})
        for summary in journal.list_sessions():
            live = journal.load(summary.id).history.live
            if ids := [*live["next_action"], *live["question"]]:
                expected[summary.id] = ids
        found = {
            work["session_id"]: [item["id"] for item in work["next_actions"] + work["questions"]]
            for work in journal.status(limit=100)["left_open"]
        }
    assert 5 < len(expected) < 55
    assert list(found.items()) == list(expected.items())
