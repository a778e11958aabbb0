"""A hook starts after every tool, so most of its time is what it imports."""

import json
import subprocess
import sys

import pytest

from tests.repo.repositories import commit
from tests.support import SEQTHINK

NEVER = {"click", "pydantic", "portalocker", "mcp", "rich", "seqthink.write", "seqthink.api"}
ONLY_TO_INDEX = {"orjson", "seqthink.index.indexer", "seqthink.origins", "seqthink.storage.log"}
ONLY_TO_INDEX |= {"seqthink.domain.session", "seqthink.domain.events"}
# Take `TypedDict` from seqthink.domain.typed, and import the others where they are used.
SLOW = {"subprocess", "urllib.parse", "dataclasses", "pathlib"}
if sys.version_info >= (3, 11):
    SLOW |= {"typing_extensions", "inspect"}


def imported_by(argv, stdin=""):
    python, *words = map(str, argv)
    done = subprocess.run(
        [python, "-X", "importtime", *words], input=stdin, capture_output=True, text=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


@pytest.fixture
def hook(journal, store, project):
    def run(name, **fields):
        event = {"hook_event_name": name, "session_id": "talk", "cwd": str(project), **fields}
        return imported_by([*SEQTHINK, "hook", "claude-code", "--store", store], json.dumps(event))

    (project / "cache.py").write_text("KEY = 1\n")
    commit(project)
    journal.add_step(None, "Keys stay short.", kind="constraint", sources="cache.py:1")
    return run


def test_even_a_cold_hook_imports_no_writer_and_no_large_library(hook, journal, store):
    journal.close()
    for path in (store / "cache").glob("catalog*"):
        path.unlink()
    modules, said = hook("SessionStart")
    assert "Keys stay short." in said
    assert modules & (NEVER | ONLY_TO_INDEX) == ONLY_TO_INDEX


def test_a_warm_hook_gives_notes_from_the_catalog_alone(hook):
    read = {"tool_name": "Read", "tool_input": {"file_path": "cache.py"}}
    hook("PostToolUse", **read, session_id="earlier")  # the first one may ask git
    modules, said = hook("PostToolUse", **read)
    assert "Keys stay short." in said
    at_any_start, _ = imported_by([sys.executable, "-c", "import runpy, importlib.util"])
    assert (modules - at_any_start) & (NEVER | ONLY_TO_INDEX | SLOW) == set()
