import pytest

from tests.read.pool import OLD, Clone
from tests.repo.clones import git, init
from tests.repo.repositories import write
from tests.support import Tools

UPLOAD = """\
import struct

HEADER = struct.Struct("<i")


def send(chunks, connection):
    for offset, chunk in chunks:
        connection.write(HEADER.pack(offset) + chunk)


def retry(attempt, limit):
    delay = min(2**attempt, limit)
    return delay
"""


@pytest.fixture
def repository(project):
    init(project)
    write(project, "src/upload.py", UPLOAD)
    write(project, "src/other.py", "NAME = 'other'\n")
    git(project, "add", "--all")
    git(project, "commit", "-qm", "Add uploads")
    return project


@pytest.fixture
def first(repository, journal):
    """The id of a finalized session: s1 constraint, s2 refuted by s3, s4 decision, s5 action."""
    agent = Tools(journal)
    session_id = agent.create_session(title="Why do large uploads fail?")["session_id"]
    send, retry = ["src/upload.py:6-8"], ["src/upload.py:11-13"]
    agent.add_steps(
        steps=[
            {"kind": "constraint", "content": "The wire format must not change.", "sources": send},
            {"kind": "option", "content": "Compress each chunk with gzip before sending."},
            {
                "kind": "evidence",
                "content": "Video does not shrink.",
                "refutes": "@2",
                "sources": send,
            },
            {
                "kind": "decision",
                "content": "Back off exponentially.",
                "based_on": "@1",
                "sources": retry,
            },
            {"kind": "next_action", "content": "Add jitter.", "based_on": "@4", "sources": retry},
        ]
    )
    agent.finalize_session(completion="Retries back off.")
    return session_id


@pytest.fixture
def app(project, store):
    clone = Clone(project, store)
    clone.git("init", "-qb", "main")
    clone.edit(OLD)
    clone.commit("Begin")
    return clone


@pytest.fixture
def policy(app):
    return app.note("Four workers at most.")
