import pytest

from tests.origins.shared.team import CACHE, Member
from tests.repo.clones import git, init


@pytest.fixture(scope="session")
def seed(tmp_path_factory):
    folder = init(tmp_path_factory.mktemp("seed"), first=None)
    (folder / "cache.py").write_text(CACHE)
    git(folder, "add", "--all")
    git(folder, "commit", "-qm", "Add a cache")
    return folder


@pytest.fixture
def join(tmp_path, seed):
    git(tmp_path, "clone", "-q", "--bare", seed, "hub.git")
    members = []

    def joined(name):
        members.append(Member(tmp_path, name, tmp_path / "hub.git"))
        return members[-1]

    yield joined
    for member in members:
        member.journal.close()


@pytest.fixture
def one(join):
    return join("one")


@pytest.fixture
def two(join, shared):
    return join("two")


@pytest.fixture
def written(one):
    """An open session: s1 constraint, s2 hypothesis, s3 decision on s2, s4 action on s3."""
    session_id = one.agent.create_session(title="Why are pages stale?")["session_id"]
    key = ["cache.py:1-2"]
    steps = [
        {"kind": "constraint", "content": "Keys stay under 250 bytes.", "sources": key},
        {"kind": "hypothesis", "content": "The key omits the locale.", "sources": key},
        {"kind": "decision", "content": "Add the locale.", "based_on": "@2", "sources": key},
        {"kind": "next_action", "content": "Flush the old entries.", "based_on": "@3"},
    ]
    one.agent.add_steps(steps=steps)
    return session_id


@pytest.fixture
def shared(one, written):
    one.publish(written)
    return written
