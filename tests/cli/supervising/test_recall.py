"""`seqthink recall`, beside the hooks and the project's page."""

import json
import re

import pytest

from seqthink import project_page
from seqthink.read.recall import Look, for_hook
from tests.exporting import uploader
from tests.exporting.test_project import data_of
from tests.repo.repositories import commit, git, needs_git, write
from tests.support import command, refused

pytestmark = needs_git


@pytest.fixture
def named(journal, project):
    return uploader.record(journal, project)


def ids(items):
    return [f"{item['session_id']}:{item['step_id']}" for item in items]


def test_it_lists_what_stands_by_folder_and_narrows_on_request(named, journal, project, store):
    def recalled(*arguments):
        return json.loads(command("recall", "--json", *arguments, store=store).stdout)

    shown = command("recall", store=store).stdout
    assert re.findall(r"^\S.*", shown, re.MULTILINE) == [
        *("Pinned", "deploy/", "src/api/", "src/storage/", "src/upload/", "Not tied to a file"),
        "4 constraints, 7 decisions, 4 dead ends. 2 in doubt: run `seqthink review`.",
    ]
    assert re.search(rf"{named.rule} · \d{{4}}-\d\d-\d\d · by Reviewer, a person\n", shown)
    assert f"retry.py:7-13, changed since · {named.current} · " in shown
    assert "why not: Video shrinks" in shown and "five seconds" not in shown

    everything = recalled()
    assert everything == json.loads(json.dumps(journal.knowledge()))
    assert (ids(everything)[0], everything[0]["source"]) == (named.rule, None)
    why = json.loads(command("why", "src/upload/chunks.py", "--json", store=store).stdout)
    assert recalled("src/upload/chunks.py") == why
    assert ids(recalled("--changed")) == [named.current]
    assert ids(recalled("--query", "shrinking videos")) == [named.dead_end]
    assert ids(recalled("src/upload/chunks.py:5", "--kind", "dead_end")) == [named.dead_end]
    assert named.ground in ids(recalled("--kind", "evidence"))
    assert "Only this folder" in command("recall", "src/storage/bucket.py", store=store).stdout
    git(project, "mv", "src/upload/manifest.py", "src/parts.py")
    assert [item["source"]["path"] for item in recalled("src/upload/manifest.py")] == [
        "src/parts.py"
    ]
    assert "There is no" in command("recall", "src/uplod", store=store).stderr


def test_recall_review_and_the_page_agree_with_the_hooks(named, journal):
    page = data_of(project_page(journal, private=True))["steps"]
    in_doubt = set()
    for path in uploader.FILES:
        view = journal.reader.view()
        told = for_hook(view, {view: [Look(path)]}, (), 100_000)
        on_page = [
            step["id"]
            for step in page
            if any(path.startswith(place["path"]) for place in step.get("places", ()))
        ]
        assert sorted(told.step_ids) == sorted(ids(journal.knowledge(path))) == sorted(on_page)
        in_doubt.update(re.findall(r"^(\S+) .*(?:changed since|recheck:)", told.text, re.MULTILINE))
    assert in_doubt == {named.current, named.unfounded} == set(ids(journal.to_review()))
    assert in_doubt == {step["id"] for step in page if "flags" in step}


def test_what_is_not_merged_comes_last_and_is_not_reviewed(journal, project, store):
    commit(project)
    git(project, "checkout", "-b", "spike")
    write(project, "a/quic.py", "TRANSPORT = 'quic'\n")
    journal.add_step(None, "Use QUIC.", kind="constraint", pinned=True, sources=["a/quic.py:1"])
    commit(project)
    git(project, "checkout", "main")
    journal.add_step(None, "Use TCP.", kind="decision")
    shown = command("recall", store=store).stdout
    assert re.search(
        r"(?s)Use TCP.*Not in this checkout.*Use QUIC.*on spike, not merged here", shown
    )
    assert "gone" not in shown and journal.to_review() == []
    assert journal.knowledge()[1]["applies"]["state"] == "unmerged"


def test_bad_input_is_named(journal, store, tmp_path):
    assert "No constraint, decision or dead end" in command("recall", store=store).stdout
    assert "outside this project" in command("recall", tmp_path / "home", store=store).stderr
    with refused("INVALID_INPUT", "kind"):
        journal.knowledge(kinds="decisions")
