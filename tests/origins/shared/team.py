"""People with a clone and a store each, who exchange work through one bare repository."""

import json

from seqthink import Journal
from seqthink.domain.shared_files import decoded, encoded
from tests.repo.clones import git
from tests.support import Tools, command

CACHE = """\
def key(user, page):
    return f"{user}:{page}"


def lookup(cache, user, page):
    return cache.get(key(user, page))
"""


class Member:
    def __init__(self, folder, name, hub):
        self.name, self.root, self.store = name, folder / name, folder / f"{name}-store"
        git(folder, "clone", "-q", hub, self.root)
        self.git("config", "user.name", name)
        self.journal = Journal(self.store, project=self.root)
        self.agent = Tools(self.journal)
        self.folder = self.root / ".seqthink" / "shared"

    def git(self, *arguments):
        return git(self.root, *arguments)

    def run(self, *arguments, input=None):
        return command(*arguments, "--project", self.root, store=self.store, input=input)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", "Share")

    def publish(self, session_id):
        """Returns the new file."""
        path = self.journal.share(session_id).path
        self.commit()
        self.pull()
        self.git("push", "-q", "origin", "HEAD")
        return path and self.root / path

    def pull(self):
        self.git("pull", "-q", "--no-rebase", "--no-edit")

    def brief(self, session_id=None):
        return Tools(self.journal).resume(session_id=session_id)["brief"]

    def statuses(self, session_id):
        history = self.journal.load(session_id).history
        return {step.id: history.status(step.id).status for step in history.steps}


def forge(path, **changes):
    """Write a file that verifies, as anyone with a text editor and a hash function could."""
    file = decoded(path.name, json.loads(path.read_text("utf-8")))
    name, text = encoded(file._replace(**changes))
    (path.parent / name).write_text(text, "utf-8")
    return path.parent / name


def section(brief, title):
    return brief.partition(f"## {title}\n")[2].partition("\n## ")[0]
