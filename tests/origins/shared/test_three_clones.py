"""Three clones share, continue and move commits at random, with real git."""

import json
import random
import subprocess

import pytest

from seqthink import Journal, JournalError
from seqthink.domain.references import Viewpoint
from tests.exhaustive import sampled

CLOSING = ("resolves", "refutes", "supersedes")


def write(member, chance):
    sessions = sorted(member.journal.list_sessions(), key=lambda each: each.created_at)
    session = chance.choice(sessions) if sessions and chance.random() < 0.85 else None
    fields = {"kind": chance.choice(["hypothesis", "decision", "note"])}
    for name in chance.sample([*CLOSING, "confirms", "based_on"], 2) if sessions else ():
        other = session if session and chance.random() < 0.7 else chance.choice(sessions)
        step = chance.choice(member.journal.load(other.id).history.steps)
        fields[name] = f"{other.id}:{step.id}"
    try:
        member.journal.add_step(session and session.id, "A step.", **fields)
    except JournalError as refusal:  # such as a second revision of one step
        assert refusal.code in ("CONFLICT", "INVALID_INPUT")


def share_all(member):
    for log in member.journal.reader.logs.logs("sessions"):
        member.journal.share(log.name)
    member.commit()


def take(member, other, chance):
    """Any conflict makes git fail, and with it the test."""
    member.git("fetch", "-q", other.root, "main")
    way = chance.choice(["merge", "rebase", "squash", "cherry-pick"])
    if way == "merge":
        member.git("merge", "-q", "--no-edit", "FETCH_HEAD")
    elif way == "rebase":
        member.git("rebase", "-q", "FETCH_HEAD")
    elif way == "squash":
        quiet = ["git", "-c", "user.email=a@example.com", "merge", "-q", "--squash", "FETCH_HEAD"]
        subprocess.run(quiet, cwd=member.root, check=True, capture_output=True)
        member.commit()
    elif commits := member.git("rev-list", "--no-merges", "HEAD..FETCH_HEAD").split():
        member.git(
            "cherry-pick", "--allow-empty", "--keep-redundant-commits", chance.choice(commits)
        )


def closed_by_files(member):
    """Read without seqthink: the references of the steps that a file in the work tree closes."""
    closed = set()
    for path in member.folder.glob("*.json"):
        file = json.loads(path.read_bytes())
        for targets in (step.get(link, []) for step in file["steps"] for link in CLOSING):
            for target in [targets] if isinstance(targets, str) else targets:
                closed.add(target if ":" in target else f"{file['session']}:{target}")
    return closed


def state(journal):
    """For each session and step: its reference, its status, and whether it needs a recheck."""
    found = {}
    for session in journal.list_sessions():
        history = journal.load(session.id).history
        for step in history.steps:
            is_flagged = step.id in history.needs_recheck
            reference = Viewpoint(session.id, history.inherited).reference(step.id)
            found[session.id, step.id] = reference, history.status(step.id).status, is_flagged
    return found


@pytest.mark.parametrize("number", sampled(range(3), every=3))
def test_no_conflict_nothing_comes_back_and_all_agree(join, number, tmp_path):
    chance, members = random.Random(number), [join(name) for name in ("one", "two", "three")]
    for _ in range(24):
        member, other = chance.sample(members, 2)
        for _ in range(chance.randint(1, 2)):
            write(member, chance)
        if chance.random() < 0.7:
            share_all(member)
        take(member, other, chance)
        live = {
            reference for reference, status, _ in state(member.journal).values() if status == "live"
        }
        assert not live & closed_by_files(member)

    for member in members:
        share_all(member)
    for member in [*members, *members]:
        for other in members:
            member.git("pull", "-q", "--no-rebase", "--no-edit", other.root, "main")
    with Journal(tmp_path / "empty", project=members[0].root) as newcomer:
        expected = state(newcomer)
    assert {status for _, status, _ in expected.values()} >= {"live", "refuted", "superseded"}
    assert (
        len(set(expected.values())) == len({each[0] for each in expected.values()}) < len(expected)
    )
    for member in members:
        assert state(member.journal) == expected
        assert member.journal.reader.view().shared_problems() == []
