"""What the project's page holds, and what it must not give away."""

import json
import re
import webbrowser

import pytest

from seqthink import project_page
from tests.exporting.samples import KEY
from tests.repo.repositories import commit, needs_git, write
from tests.support import command

pytestmark = needs_git


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


@pytest.fixture
def shared(journal, project):
    """A session that is shared, with a decision on committed lines."""
    write(project, "src/a.py", "first = 1\nsecond = 2\n")
    write(project, ".gitignore", "local.ini\n")
    commit(project)
    session = journal.create_session("In the open")
    journal.add_step(session, "Count from one.", kind="decision", sources=["src/a.py:1"])
    journal.share(session)
    return session


def test_an_export_holds_only_what_is_shared_and_counts_the_rest(journal, store, shared, tmp_path):
    journal.add_step(shared, "A hushed afterthought.", kind="constraint")
    journal.finalize_session(shared, {"outcome": "A hushed outcome."})
    other = journal.create_session("A hushed title")
    journal.add_step(other, "A hushed reversal.", kind="decision", supersedes=f"{shared}:s1")
    target = tmp_path / "all.html"

    result = command("export", "--all", "-o", target, store=store)
    page = target.read_text("utf-8")
    assert "hushed" not in page and other not in page and str(tmp_path) not in page
    (step,) = data_of(page)["steps"]
    assert (step["text"], step["group"], "status" in step) == ("Count from one.", "decision", False)
    assert "Left out: 2 steps of 2 sessions" in page
    assert "Left out 2 steps of 2 sessions" in result.stderr and "--private" in result.stderr

    result = command("export", "--all", "--private", "-o", target, store=store)
    assert len(data_of(target.read_text("utf-8"))["steps"]) == 3 and "Left out" not in result.stderr


def test_a_public_page_quotes_only_committed_lines(journal, project, shared):
    write(project, "local.ini", "customer = Hushed Ltd\n")
    journal.add_step(shared, "Keep it local.", kind="constraint", sources=["local.ini:1"])
    journal.add_step(shared, "Then two.", kind="decision", sources=["src/a.py:2"])
    journal.share(shared)
    write(project, "src/a.py", "first = 1\nsecond = 2 + hushed\n")
    public, private = project_page(journal), project_page(journal, private=True)
    assert "first = 1" in public and "hushed" not in public.lower()
    assert "Hushed Ltd" in private and "2 + hushed" in private


def test_secrets_are_redacted_in_steps_outcomes_and_code(journal, store, project, shared):
    write(project, "src/b.py", f"key = '{KEY}'\nused = True\n")
    commit(project)
    journal.add_step(shared, f"Use {KEY}.", kind="decision", sources=["src/b.py:1-2"])
    journal.finalize_session(shared, {"outcome": f"It is {KEY}."})
    write(project, "src/b.py", f"key = '{KEY}'\nused = False\n")
    arguments = ["export", "--all", "--private", "--format", "html"]
    assert KEY[8:] not in command(*arguments, store=store).stdout
    whole = command(*arguments, "--no-redact", store=store)
    assert whole.stdout.count(KEY) == 3 and "not redacted" in whole.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--all"], "-o FILE.html"),
        (["--all", "-o", "all.md"], "-o FILE.html"),
        (["--all", "uploads", "-o", "all.html"], "not both"),
        (["--private", "-o", "one.html"], "is for --all"),
    ],
)
def test_wrong_usage(store, arguments, told):
    result = command("export", *arguments, store=store)
    assert result.exit_code == 2 and told in result.stderr


def test_open_shows_everything_until_a_session_is_deleted(journal, store, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    session = journal.add_step(None, "Not shared.", kind="decision").session_id
    url = command("open", "--all", f"{session}:s1", store=store).stdout.strip()
    (page,) = (store / "exports" / "pages").iterdir()
    assert url == f"{page.as_uri()}#step={session}:s1" and "Not shared." in page.read_text("utf-8")
    journal.delete_session(session)
    assert not page.exists()
