"""A small repository, and what people and agents do in it."""

import json
import shutil

from seqthink import Journal
from seqthink.domain.card import card_of
from tests.repo.repositories import git, write
from tests.support import command

LINE = "pool.py:3"
OLD, NEW = "    size = min(cpus, 4)", "    size = autoscale(load_average())"


class Clone:
    def __init__(self, root, store):
        self.root, self.store = root, store

    def git(self, *words):
        return git(self.root, *words).strip()

    def edit(self, line, path="pool.py"):
        write(
            self.root,
            path,
            f"def make_pool(cpus):\n    check(cpus)\n{line}\n    return Pool(size)\n",
        )

    def commit(self, subject="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def journal(self):
        return Journal(self.store, project=self.root)

    def note(self, text, kind="decision", session=None, finalize=True, **fields):
        with self.journal() as journal:
            receipt = journal.add_step(session, text, kind=kind, **{"sources": [LINE], **fields})
            if finalize:
                journal.finalize_session(receipt.session_id, {"outcome": "Done."})
        return f"{receipt.session_id}:{receipt.steps[0].id}"

    def card(self, reference):
        with self.journal() as journal:
            return card_of(journal.reader.view().history([reference]), reference)

    def state(self, reference):
        return (self.card(reference).applies or {"state": "holds"})["state"]

    def run(self, *words, **more):
        return command(*words, "--project", self.root, store=self.store, **more)

    def hook(self, name, **fields):
        event = {"hook_event_name": name, "cwd": str(self.root), **fields}
        self.run("hook", "claude-code", input=json.dumps({"hook_event_name": "SessionStart"}))
        said = self.run("hook", "claude-code", input=json.dumps(event)).stdout
        return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else ""

    def on_read(self):
        return self.hook("PostToolUse", tool_name="Read", tool_input={"file_path": "pool.py"})

    def spike(self, name="spike", *, line=NEW, **fields):
        """A note on work that is committed on a branch of its own."""
        self.git("checkout", "-qb", name)
        self.edit(line)
        reference = self.note(f"Scale by load, on {name}.", **fields)
        self.commit(f"Scale the pool by load on {name}")
        self.git("checkout", "-q", "main")
        return reference

    def squash(self, name="spike"):
        self.git("merge", "-q", "--squash", name)
        self.commit("Pull request 7")
        self.git("branch", "-qD", name)

    def clone(self, name, *options):
        self.git("clone", "-q", *options, self.root.as_uri(), self.root.parent / name)
        return Clone(self.root.parent / name, self.root.parent / f"{name}-store")

    def forget(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")
        shutil.rmtree(self.store / "cache")
