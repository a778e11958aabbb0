"""What 1.2.0 wrote on several branches. The folder fixtures/team-1.2.0 was written once, and stays.

shop.bundle is the repository, in which only main is left. The sessions are:

- `main`, which `--auto-share` shared. It has a dead end on a folder, and rejected options.
- `squashed`, whose branch was squashed and deleted.
- `reverted`, which was committed on main and then reverted.
- `spike`, which supersedes a decision of `main`. It was written before its first edit, and its
  branch was deleted unmerged. Only `traces/` still knows its commit. Its dead ends were shared.
"""

import json
import shutil
from pathlib import Path

import pytest

from seqthink import Journal
from tests.repo.clones import git
from tests.support import command
from tests.test_released_team import as_expected

FOLDER = Path(__file__).parent / "fixtures" / "team-1.2.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
NAMES = {session["id"]: name for name, session in EXPECTED.items()}
SHARED = {f"main:s{number}": "holds" for number in (1, 2, 3, 6, 7)}
SHARED |= {"spike:s2": "holds", "spike:s4": "holds"}


@pytest.fixture
def shop(project):
    git(project, "clone", "-q", "--config", "core.autocrlf=false", FOLDER / "shop.bundle", ".")
    git(project, "remote", "set-url", "origin", "https://github.com/example/shop.git")
    return project


def recalled(store):
    rows = json.loads(command("recall", "--json", store=store).stdout)
    return {
        f"{NAMES[row['session_id']]}:{row['step_id']}": row.get("applies", {}).get("state", "holds")
        for row in rows
    }


@pytest.mark.parametrize("source", ["store", "backup"])
def test_every_session_opens_whole_and_holds_where_it_did(shop, store, source):
    if source == "store":
        shutil.copytree(FOLDER / "store", store)
    else:
        assert command("restore", FOLDER / "exports" / "backup.zip", store).exit_code == 0
    assert command("verify", store=store).exit_code == 0
    with Journal(store) as journal:
        assert {name: as_expected(journal.load(id_)) for id_, name in NAMES.items()} == EXPECTED
    assert recalled(store) == SHARED | {
        "squashed:s1": "holds",
        "reverted:s1": "reverted",
        "spike:s1": "unmerged",
    }


def test_the_shared_files_open_without_the_store(store, project):
    shutil.copytree(FOLDER / "shared", project / ".seqthink" / "shared")
    assert command("verify", store=store).exit_code == 0
    assert recalled(store) == SHARED


@pytest.mark.parametrize("name", ["uploads.json", "uploads.jsonl"])
def test_an_export_comes_back_whole(journal, store, name):
    assert command("import", FOLDER / "exports" / name, store=store).exit_code == 0
    assert as_expected(journal.load(EXPECTED["main"]["id"])) == EXPECTED["main"]
