"""Each real client, set up by `seqthink setup`, has one conversation with a scripted model.

The tests then look at what the model was sent, and at where its steps went.
"""

import json

import pytest

from seqthink import Journal
from tests.clients import drivers
from tests.repo.repositories import commit

pytestmark = pytest.mark.client

CLIENTS = [*drivers.CLIENTS, drivers.ClaudePlugin]
GOAL, RULE, DEAD_END = "Widen the offset", "Never round the total", "Floats lose cents"


class Conversation:
    def __init__(self, driver):
        self.driver, self.store = driver, driver.home / ".seqthink"
        driver.project.mkdir()
        for name in ("read.py", "edited.py", "other.py"):
            (driver.project / name).write_text("x = 1\n")
        commit(driver.project)
        driver.prepare()
        with self.journal() as journal:
            self.earlier = journal.create_session("Earlier work")
            journal.add_step(self.earlier, RULE, kind="constraint", sources=["read.py:1"])
            journal.add_step(self.earlier, DEAD_END, kind="decision", sources=["edited.py"])
            version = journal.finalize_session(self.earlier, {"outcome": "Done."}).version
            self.deletion = {"session_id": self.earlier, "expected_version": version}
            self.current = journal.create_session("Uploads")
            journal.add_step(self.current, GOAL, kind="decision")
        driver.connect()
        self.requests = driver.run(self.parent_turns(), self.child_turns())

    def journal(self):
        return Journal(self.store, project=self.driver.project)

    def parent_turns(self):
        """A label names the request that the model answers with that turn."""
        do = self.driver
        first, *rest = do.delegate()
        return [
            {"label": "start", "call": do.read("read.py")},
            {"label": "read", "call": do.read("read.py")},
            {"label": "read twice", "call": do.edit("edited.py")},
            {"label": "edited", "call": first},
            *({"call": call} for call in rest),
            {"call": do.ours("add_step", content="By the parent", kind="decision")},
            {"call": do.read("other.py"), "tokens": do.full},
            # Copilot CLI compacts in the background, during the next turn.
            {"label": "compacting", "call": do.ours("list_sessions")},
            {"label": "compacted", "call": do.read("read.py")},
            {"label": "read again", "call": do.ours("delete_session", **self.deletion)},
        ]

    def child_turns(self):
        do = self.driver
        own_session = [do.ours("create_session", title="Aside"), do.ours("add_step", content="Own")]
        # Gemini CLI gives a sub-agent's calls its parent's id.
        rest = [*(own_session if do.name != "gemini" else ()), *do.child_ends]
        return [
            {"label": "child starts", "call": do.read("read.py")},
            {"label": "child read", "call": do.ours("add_step", content="By the child")},
            *({"call": call} for call in rest),
        ]

    def sent(self, label):
        (request,) = [request for request in self.requests if request["turn"] == label]
        return json.dumps(request["body"])

    def steps(self):
        with self.journal() as journal:
            return {
                session.title: [step.text for step in journal.load(session.id).history.steps]
                for session in journal.list_sessions()
            }


@pytest.fixture(scope="module", params=CLIENTS, ids=lambda driver: driver.__name__)
def conversation(request, tmp_path_factory):
    return Conversation(request.param(tmp_path_factory.mktemp("client")))


def test_the_first_request_has_the_brief(conversation):
    sent = conversation.sent("start")
    assert sent.count(f"s1 {GOAL}") == 1
    assert f"session_id {conversation.current}" in sent
    assert RULE not in sent
    if isinstance(conversation.driver, drivers.ClaudePlugin):
        offered = [tool["name"] for tool in json.loads(sent)["tools"] if "seqthink" in tool["name"]]
        assert sorted(name.rpartition("__")[2] for name in offered) == ["add_step", "resume"]


def test_a_file_that_is_read_or_edited_brings_its_notes_once(conversation):
    counts = [
        [conversation.sent(label).count(note) for note in (RULE, DEAD_END)]
        for label in ("read", "read twice", "edited")
    ]
    assert counts == [[1, 0], [1, 0], [1, 1]]


def test_a_sub_agent_gets_the_session_and_notes_of_its_own(conversation):
    assert f"session_id {conversation.current}" in conversation.sent("child starts")
    assert RULE not in conversation.sent("child starts")
    assert RULE in conversation.sent("child read")


def test_each_write_goes_to_its_callers_session(conversation):
    steps = conversation.steps()
    assert steps["Uploads"] == [GOAL, "By the child", "By the parent"]
    assert steps.get("Aside") == (None if conversation.driver.name == "gemini" else ["Own"])
    with conversation.journal() as journal:
        events = [event for event in journal.events(conversation.current) if event.get("steps")]
    child, parent = (event["author"]["id"] for event in events[1:])
    assert (
        child == parent if conversation.driver.name == "gemini" else child.startswith(f"{parent}/")
    )


def test_after_a_compaction_the_brief_is_new_and_notes_come_again(conversation):
    sent = conversation.sent("compacted")
    assert "SUMMARY of" in sent
    assert "s3 By the parent" in sent
    assert conversation.sent("read again").count(RULE) == sent.count(RULE) + 1


def test_deleting_is_not_allowed_unasked(conversation):
    assert conversation.sent("read again")  # so the model did try
    assert "Earlier work" in conversation.steps()
