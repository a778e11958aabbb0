"""A finalized session whose decision later sessions replaced, again and again."""

import pytest

from seqthink.exporting import export
from seqthink.exporting.project import export_project
from tests.exporting.browsing import entry, selected, texts
from tests.exporting.samples import KEY
from tests.exporting.test_markdown import sections
from tests.repo.repositories import commit, git, needs_git, write
from tests.support import command


@pytest.fixture
def chain(journal):
    """The references of a decision and of its three replacements, each in a session of its own."""
    ids = []
    for title, times in (("Retry", 3), ("Flaky", 5), ("Slow", 8), (f"Rotate `{KEY}`", 2)):
        session = journal.create_session(title)
        text = f"Retry an upload {times} times."
        journal.add_step(session, text, kind="decision", supersedes=ids[-1] if ids else None)
        journal.finalize_session(session, {"outcome": f"It retries {times} times."})
        ids.append(f"{session}:s1")
    return ids


def test_revisions_go_on_to_the_step_that_stands(chain, store, tools):
    first = chain[0].partition(":")[0]
    shown = command("replay", first, "--view", "revisions", store=store).stdout
    assert " → ".join(["s1", *chain[1:]]) in shown and "[-8-]{+2+}" in shown
    (revisions,) = tools.read_session(session_id=first, view="revisions")["revisions"]
    assert revisions["current_step_id"] == chain[3]


def test_another_sessions_own_revisions_are_not_listed(chain, journal, store):
    session = journal.add_step(None, "So a timeout of 1 s will do.", based_on=chain[0]).session_id
    shown = command("replay", session, "--view", "revisions", store=store).stdout
    assert "No step has been revised." in shown


@pytest.mark.browser
def test_the_outcome_leads_to_the_decision_that_stands_and_to_its_session(show, journal, chain):
    page = show(export(journal, chain[0].partition(":")[0], "html"))
    assert texts(page, ".outcome.dated .overtaken :is(.text, .command code)") == [
        *("Retry an upload 3 times.", "Retry an upload 2 times."),
        *("Rotate [REDACTED]", f"seqthink open {chain[3]}"),
    ]
    page.click(f'.overtaken a.id[data-step="{chain[3]}"]')
    assert selected(page) == chain[3]
    page.click(f"{entry('s1')} > .words")
    assert texts(page, "#detail dt") == ["revised by", "latest"]
    page.click("#tab-revisions")
    assert texts(page, "#view .head > .id") == ["s1", *chain[1:]]
    page.click("#tab-branches")
    assert texts(page, "#view .head > .badge") == ["finalized"]


@pytest.mark.browser
def test_an_outcome_that_stands_has_no_notice(show, journal, chain):
    page = show(export(journal, chain[3].partition(":")[0], "html", step_id="s1"))
    assert page.locator(".overtaken, .dated").count() == 0
    assert selected(page) == "s1"  # though the URL names no step
    page.keyboard.press("Escape")
    page.reload()
    assert selected(page) is None


@pytest.fixture
def beside_a_spike(journal, project):
    """A session on main, whose decision was replaced on a git branch that is not merged."""
    commit(project)
    session = journal.add_step(None, "Use TCP.", kind="decision").session_id
    git(project, "checkout", "-b", "spike")
    write(project, "quic.py", "TRANSPORT = 'quic'\n")
    spike = journal.add_step(None, "Use QUIC.", kind="decision", supersedes=f"{session}:s1")
    commit(project)
    git(project, "checkout", "main")
    return session, spike.session_id


@needs_git
def test_an_unmerged_revision_is_marked_and_replaces_nothing(journal, store, tools, beside_a_spike):
    session, _ = beside_a_spike
    report = export(journal, session, "md").content.decode()
    assert "Use TCP." in sections(report)["Decisions"] and "on spike, not merged here" in report
    assert (
        "not merged here" in command("replay", session, "--view", "revisions", store=store).stdout
    )
    (revisions,) = tools.read_session(session_id=session, view="revisions")["revisions"]
    assert revisions["current_step_id"] == "s1"


@pytest.mark.browser
def test_an_unmerged_revision_overtakes_nothing_on_the_page(show, journal, beside_a_spike):
    session, spike = beside_a_spike
    page = show(export(journal, session, "html"))
    assert texts(page, '[data-section="Decisions"] .text') == ["Use TCP."]
    assert texts(page, "#view .badge") == ["on spike, not merged here"]
    page = show(export(journal, spike, "html"))
    assert "on spike, not merged here" in page.text_content("header .facts")


@pytest.mark.browser
def test_dead_ends_of_one_step_and_of_an_outcome(show, journal):
    session = journal.add_step(None, "Polling was too slow.", kind="dead_end").session_id
    journal.finalize_session(session, {"rejected_options": ["Sockets: the proxy drops them."]})
    journal.note("The new proxy keeps them.", supersedes=f"{session}:s2")
    page = show(export(journal, session, "html", step_id="s2"))
    assert texts(page, '[data-section="Ruled out"] .text') == ["Polling was too slow."]
    page.click("#tab-revisions")
    page = show(export_project(journal, private=True), f"#step={session}:s2")
    assert texts(page, "#view .entry .text") == ["Polling was too slow."]
    assert texts(page, "#detail .successor .text") == ["The new proxy keeps them."]
