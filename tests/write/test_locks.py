"""A write takes one lock once, and nothing runs git while it holds a lock of any kind."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from seqthink import Journal
from seqthink.index.database import Database
from seqthink.storage.store import Store
from tests.repo.repositories import commit, git, write
from tests.support import Tools, command

CODE = "".join(f"value_{number} = compute({number})\n" for number in range(20))


class Watch:
    """Notes each of the store's locks, and what was held whenever a program started."""

    def __init__(self, monkeypatch):
        self.taken, self.programs, self._held = [], [], []
        lock, run_on_file, popen = Store.lock, Database._run_on_file, subprocess.Popen

        @contextmanager
        def watched_lock(store, folder, name, *rest):
            self.taken.append(f"{folder}/{name}")
            with lock(store, folder, name, *rest), self._holding(name):
                yield

        def watched_work(database, path, work):
            with self._holding(path):
                return run_on_file(database, path, work)

        def watched_popen(*arguments, **keywords):
            self.programs.append(list(self._held))
            return popen(*arguments, **keywords)

        monkeypatch.setattr(Store, "lock", watched_lock)
        monkeypatch.setattr(Database, "_run_on_file", watched_work)
        monkeypatch.setattr(subprocess, "Popen", watched_popen)

    @contextmanager
    def _holding(self, name):
        self._held.append(name)
        try:
            yield
        finally:
            self._held.remove(name)

    @property
    def ran_git_only_without_a_lock(self):
        return self.programs and not any(self.programs)


@pytest.fixture
def cited(journal, store, project):
    """Two sessions that cite a file which was renamed since. No answer of git's is kept."""
    write(project, "old.py", CODE)
    commit(project)
    ids = [journal.create_session(title) for title in ("Earlier", "Now")]
    for session_id in ids:
        journal.add_step(session_id, "Keep it.", kind="decision", sources="old.py:3-5")
    journal.store.salt()  # a store's first use of it takes a lock of its own
    git(project, "mv", "old.py", "new.py")
    write(project, "new.py", f"# moved\n{CODE}")
    commit(project)
    journal.close()
    shutil.rmtree(store / "cache")
    return ids


WRITES = {
    "add_step": {"content": "Still so.", "confirms": ["s1"], "sources": ["new.py:4-6"]},
    "add_steps": {"steps": [{"content": "No.", "refutes": ["EARLIER:s1"]}, {"content": "So."}]},
    "finalize_session": {"completion": "Done."},
    "process_thought": {"thought": "A thought."},
}


@pytest.mark.parametrize("tool", WRITES)
def test_a_write_takes_one_lock_once_and_runs_git_before_it(
    tool, cited, store, project, monkeypatch
):
    earlier, session_id = cited
    arguments = json.loads(json.dumps(WRITES[tool]).replace("EARLIER", earlier))
    watch = Watch(monkeypatch)
    with Journal(store, project=project) as journal:
        Tools(journal).call(tool, {"session_id": session_id, **arguments})
    assert watch.taken == [f"sessions/{session_id}"]
    assert watch.ran_git_only_without_a_lock


@pytest.mark.parametrize("moment", ["SessionStart", "PostToolUse"])
def test_a_hook_after_a_rename_takes_no_lock_of_the_store_and_runs_git_under_none(
    moment, cited, store, project, monkeypatch
):
    event = {"hook_event_name": moment, "session_id": "talk", "cwd": str(project)}
    event |= {"tool_name": "Edit", "tool_input": {"file_path": "new.py"}}
    watch = Watch(monkeypatch)
    assert (
        "new.py:4-6" in command("hook", "claude-code", store=store, input=json.dumps(event)).stdout
    )
    assert watch.taken == []
    assert watch.ran_git_only_without_a_lock


@pytest.mark.parametrize(
    "words",
    ["note No. --session ID", "close ID", "share ID", "adopt ID", "resume ID", "delete ID --yes"],
)
def test_no_command_runs_git_under_a_lock(words, cited, store, monkeypatch):
    watch = Watch(monkeypatch)
    assert command(*words.replace("ID", cited[1]).split(), store=store).exit_code == 0
    assert not any(watch.programs)


def test_judging_a_change_reads_the_committed_files_under_no_lock(
    cited, journal, project, monkeypatch
):
    journal.share(cited[1])
    commit(project)
    watch = Watch(monkeypatch)
    journal.why_diff("HEAD")
    assert watch.ran_git_only_without_a_lock
