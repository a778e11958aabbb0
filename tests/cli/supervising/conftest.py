import pytest

from tests.repo.clones import git, init
from tests.support import command


@pytest.fixture(autouse=True)
def repository(project, monkeypatch):
    monkeypatch.setenv("SEQTHINK_AUTHOR", "Reviewer")
    init(project)
    (project / "upload.py").write_text("LIMIT = 2\nRETRIES = 3\n")
    git(project, "add", "--all")
    git(project, "commit", "-qm", "Add uploads")
    git(project, "checkout", "-qB", "main")
    return project


@pytest.fixture
def journal(repository, journal):
    return journal


@pytest.fixture
def run(store):
    """A command that must succeed. Returns what it printed."""

    def run(*arguments):
        result = command(*arguments, store=store)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
def working(tools):
    """An agent's open session: s1 evidence, s2 a decision on it, s3 an action."""
    session_id = tools.create_session(title="Fix uploads")["session_id"]
    tools.add_steps(
        steps=[
            {"kind": "evidence", "content": "Tests pass.", "sources": ["upload.py:1"]},
            {"kind": "decision", "content": "Ship it.", "based_on": "@1"},
            {"kind": "next_action", "content": "Open the pull request."},
        ]
    )
    return session_id
