"""What 1.1.0 wrote for two projects. The folder fixtures/team-1.1.0 was written once, and stays.

The projects `blog` and `shop` wrote the session `legacy` in turns, `shop` last. shop.bundle is that
repository. Each other session is named after the git branch on which it was written:

- `main` is finalized with every field of an outcome, and was shared twice.
- `merged` is finalized too. It was written before its commit, and came in by a merge commit.
- `squashed` was written after its commit.
- `spike` supersedes a decision of `main`, and was never merged.
"""

import json
import shutil
from pathlib import Path

import pytest

from seqthink import Journal
from tests.repo.clones import git, init
from tests.support import Tools, command

FOLDER = Path(__file__).parent / "fixtures" / "team-1.1.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
THOUGHTS = [text for *_, text in EXPECTED["legacy"]["steps"]]


@pytest.fixture
def shop(project):
    git(project, "clone", "-q", "--config", "core.autocrlf=false", FOLDER / "shop.bundle", ".")
    git(project, "remote", "set-url", "origin", "https://github.com/example/shop.git")
    return project


@pytest.fixture
def blog(tmp_path):
    return init(tmp_path / "blog", first=None, remote="https://github.com/example/blog.git")


@pytest.fixture
def released(store):
    return shutil.copytree(FOLDER / "store", store)


def as_expected(session):
    steps = [[step.id, step.kind, step.branch, step.text] for step in session.history.steps]
    known = {name: getattr(session, name) for name in ("id", "title", "version", "completion")}
    return known | {"steps": steps}


def default_thoughts(store, project):
    with Journal(store, project=project) as journal:
        steps = Tools(journal).read_session(session_id="legacy", view="steps")["steps"]
    return [step["content"] for step in steps]


def test_every_session_opens_whole_in_its_project(released, shop):
    assert command("verify", store=released).exit_code == 0
    with Journal(released) as journal:
        assert {
            name: as_expected(journal.load(s["id"])) for name, s in EXPECTED.items()
        } == EXPECTED
        branches = {each.id: each.branch for each in journal.list_sessions(all_projects=False)}
    assert branches == {s["id"]: name.replace("legacy", "main") for name, s in EXPECTED.items()}


def test_the_shared_files_open_whole_without_the_store(store, project):
    shutil.copytree(FOLDER / "shared", project / ".seqthink" / "shared")
    assert command("verify", store=store).exit_code == 0
    with Journal(store) as journal:
        session = journal.load(EXPECTED["main"]["id"])
    assert as_expected(session) == EXPECTED["main"]
    statuses = [session.history.fate(step.id).status for step in session.history.steps]
    assert statuses == ["live", "live", "abandoned", "live", "live", "retracted", "live"]


@pytest.mark.parametrize("name", ["uploads.json", "uploads.jsonl"])
def test_an_export_comes_back_whole(journal, store, name):
    assert command("import", FOLDER / "exports" / name, store=store).exit_code == 0
    assert as_expected(journal.load(EXPECTED["main"]["id"])) == EXPECTED["main"]


def test_a_thoughts_file_goes_to_the_project_that_imports_it(released, shop, blog):
    with Journal(released, project=shop) as journal:
        Tools(journal).process_thought(thought="Only the shop's.")
    file = FOLDER / "exports" / "thoughts.json"
    assert command("import", file, "--project", blog, store=released).exit_code == 0
    assert default_thoughts(released, blog) == THOUGHTS
    assert default_thoughts(released, shop) == [*THOUGHTS, "Only the shop's."]


def test_legacy_stays_whole_with_the_project_that_wrote_it_last(released, shop, blog):
    with Journal(released, project=blog) as journal:
        agent = Tools(journal)
        assert agent.search_steps(query="carts")["results"] == []
        assert agent.list_sessions()["sessions"] == []
        agent.clear_history()
        agent.process_thought(thought="Only the blog's.")
    assert default_thoughts(released, blog) == ["Only the blog's."]
    assert default_thoughts(released, shop) == THOUGHTS


def test_the_changelogs_step_gives_legacy_to_the_other_project(released, shop, blog):
    assert command("adopt", "legacy", "--project", blog, store=released).exit_code == 0
    assert (default_thoughts(released, blog), default_thoughts(released, shop)) == (THOUGHTS, [])


def test_the_changelogs_step_gives_it_a_copy(released, shop, blog):
    log = released / "sessions" / "legacy.jsonl"
    assert command("import", "--copy", log, "--project", blog, store=released).exit_code == 0
    with Journal(released, project=blog) as journal:
        [copy] = journal.list_sessions(all_projects=False)
        assert [step.text for step in journal.load(copy.id).history.steps] == THOUGHTS
    assert default_thoughts(released, shop) == THOUGHTS
