import webbrowser

import pytest

from tests.exporting.samples import KEY
from tests.support import command


@pytest.mark.parametrize("has_browser", [True, False])
def test_open_hands_a_redacted_page_to_the_browser(journal, store, monkeypatch, has_browser):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or has_browser)
    session = journal.add_step(None, f"The old key is {KEY}.").session_id
    result = command("open", store=store)
    page = store / "exports" / "pages" / f"{session}.html"
    assert (result.exit_code, opened) == (0, [page.as_uri()]) and result.stdout.split() == opened
    assert "The old key is [REDACTED]" in page.read_text(encoding="utf-8")
    assert ("set $BROWSER" in result.stderr) != has_browser


def test_open_goes_to_a_step(journal, store, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    session = journal.add_step(None, "Uploads: why they fail").session_id
    assert command("open", f"{session[:6]}:1", store=store).stdout.endswith(".html#step=s1\n")
    assert command("open", "uploads: why", store=store).stdout.endswith(f"{session}.html\n")
    assert "has no step 's2'" in command("open", f"{session}:s2", store=store).stderr.replace(
        '"', "'"
    )


def test_an_item_of_an_outcome_opens_on_the_projects_page(journal, store, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    session = journal.add_step(None, "Begin.").session_id
    journal.finalize_session(session, {"rejected_options": ["Polling: too slow."]})
    assert command("open", "--all", f"{session}:s2", store=store).stdout.endswith(f"{session}:s2\n")
    assert command("open", f"{session}:s2", store=store).exit_code == 0


def test_an_unknown_session_opens_nothing(store, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", pytest.fail)
    assert command("open", "absent", store=store).stderr.startswith("UNKNOWN_SESSION")


@pytest.mark.parametrize("removal", ["delete", "erase a step", "erase a text"])
def test_a_removed_text_leaves_its_page_and_those_that_quote_it(
    journal, store, monkeypatch, removal
):
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    first = journal.add_step(None, "The customer is Halvorsen.").session_id
    quoting = journal.add_step(None, "So bill in kroner.", based_on=f"{first}:s1").session_id
    for session in (first, quoting):
        command("open", session, store=store)

    def holders():
        return [p for p in store.rglob("*") if p.is_file() and b"Halvorsen" in p.read_bytes()]

    assert sum(path.suffix == ".html" for path in holders()) == 2
    words = {
        "delete": ["delete", first],
        "erase a step": ["erase", f"{first}:s1"],
        "erase a text": ["erase", "--text"],
    }[removal]
    journal.close()
    assert command(*words, "--yes", store=store, input="Halvorsen").exit_code == 0
    assert holders() == []
