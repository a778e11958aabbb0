"""A repository with two work trees, and the servers and hooks of several clients in it."""

import json

from seqthink import Journal
from tests.repo.clones import git, init
from tests.support import Tools, command


class World:
    def __init__(self, folder):
        self.store = folder / "store"
        self.ui = init(folder / "ui")
        git(self.ui, "switch", "-qc", "ui")
        self.pay = folder / "pay"
        git(self.ui, "worktree", "add", "-qb", "pay", self.pay)

    def server(self, tree, **environment):
        """One server process. `server.by(sessionId="a")` is a caller that sends that `_meta`."""
        return Tools(Journal(self.store, project=tree), environment=environment)

    def hook(self, tree, **event):
        """What the start hook tells the model."""
        sent = json.dumps({"hook_event_name": "SessionStart", "cwd": str(tree), **event})
        printed = command("hook", "claude-code", store=self.store, input=sent).stdout
        return printed and json.loads(printed)["hookSpecificOutput"]["additionalContext"]


def start(caller, title, *steps):
    session_id = caller.create_session(title=title)["session_id"]
    for step in steps or [title]:
        caller.add_step(session_id=session_id, content=step)
    return session_id


def think(caller, number, more=True):
    given = {"thoughtNumber": number, "totalThoughts": 3, "nextThoughtNeeded": more}
    return caller.sequentialthinking(thought=f"Thought {number}.", **given)["sessionId"]


def finalize(caller, session_id):
    version = caller.read_session(session_id=session_id)["version"]
    caller.finalize_session(session_id=session_id, completion="Done.", expected_version=version)
