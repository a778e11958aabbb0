"""Every export shows who wrote a step, what is pinned or retracted, and other sessions' part."""

import re

import pytest

from seqthink.exporting import export
from seqthink.exporting.frames import record_frames
from tests.exporting import teamwork
from tests.exporting.browsing import PHONE, entry, selected, texts
from tests.exporting.test_markdown import sections
from tests.support import status_view


@pytest.fixture
def ids(journal):
    return teamwork.record(journal)


def exported(journal, session_id, format):
    return export(journal, session_id, format).content.decode()


def test_markdown(journal, ids):
    earlier, own, later = ids
    found = sections(exported(journal, own, "md"))
    assert "**s1** (pinned, by Reviewer, a person) Never" in found["Constraints"]
    assert f"Based on **{earlier}:s2** (assumption, **refuted**): Tax rates" in found["Recheck"]
    assert f"Refutes {earlier}:s3." in found["Evidence"]
    assert "Retracted by **s6** (note, by Reviewer, a person): Three" in found["Retracted"]
    assert "stale rate" in found["Open"]
    leads = re.findall(r"^- \*\*(\S+)\*\*", found["From other sessions"], re.MULTILINE)
    assert leads == [*(f"{earlier}:s{n}" for n in (1, 2, 3)), f"{later}:s1", f"{later}:s2"]


def test_the_summary(journal, ids):
    earlier, own, _ = ids
    summary = exported(journal, own, "summary")
    found = sections(summary.replace("\n### ", "\n## "))
    assert "address. (s1, pinned, by Reviewer, a person)" in found["Pinned for the project"]
    assert "fail on CI. (s6, by Reviewer, a person)" in found["From a person"]
    assert f"({earlier}:s3)  \n  *Refuted:* The second" in found["Closes in other sessions"]
    assert "tests pass" not in summary and "Warm the cache" not in summary


def test_mermaid(journal, ids):
    earlier, own, later = ids
    chart = exported(journal, own, "mermaid").replace("#58;", ":")
    assert 's1(["s1 constraint, pinned, by Reviewer, a person<br/>' in chart
    assert 's5["s5 evidence, retracted<br/>' in chart and "s2 -. resolved by" not in chart
    node = {id_: name for name, id_ in re.findall(r'(\w+)\[\["(\S+) ', chart)}
    assert len(set(node.values())) == 5
    assert f"{node[f'{earlier}:s1']} --> s3" in chart
    assert f"s7 -. resolved by .-> {node[f'{later}:s2']}" in chart


@pytest.mark.parametrize("format", ["md", "summary", "mermaid", "html"])
def test_another_sessions_step_is_redacted_and_its_unlinked_steps_stay_out(journal, ids, format):
    earlier, own, _ = ids
    journal.add_step(earlier, "Log in with ghp_" + "zebra0" * 6, based_on="s4")
    journal.add_step(own, "Use that login.", kind="decision", based_on=f"{earlier}:s5")
    text = exported(journal, own, format)
    assert "Log in with" in text and "zebra" not in text and "unrelated" not in text


def test_the_last_frame_has_the_statuses_that_other_sessions_made(journal, ids):
    history = journal.load(ids[1]).history
    recorded = record_frames(history.all_steps, history.others)
    assert [frame[0] for frame in recorded["frames"]] == [*range(1, 8), 7]
    last = {}
    for which, first, end in (run for frame in recorded["frames"] for run in frame[1]):
        last |= dict.fromkeys(range(first, end + 1), recorded["statuses"][which])
    for place, step in enumerate([*history.steps, *history.others]):
        assert last[place].items() >= status_view(history, step.id).items()


def test_a_chains_conclusion_outlasts_a_persons_note(journal):
    session_id = journal.create_session("A chain")
    for number in range(1, 31):
        journal.add_step(
            session_id, f"T{number} " + "and so on " * 9, number=number, more=number < 30
        )
    for _ in range(3):
        journal.add_step(session_id, "Noted. " * 12, call=teamwork.PERSON)
    lines = journal.resume(session_id, max_chars=600).text.split("## Notes\n")[1].splitlines()
    assert lines[0].startswith("s1 T1 ") and re.fullmatch(r"s30 T30 .* \(conclusion\)", lines[1])
    found = sections(exported(journal, session_id, "md"))
    assert "T30" in found["Conclusion"] and "**s30** (conclusion) T30" in found["Thoughts"]
    assert "**Conclusion:** T30" in exported(journal, session_id, "summary")
    assert "s30 thought 30, conclusion<br/>" in exported(journal, session_id, "mermaid")


@pytest.mark.browser
def test_the_page_marks_a_persons_steps_and_what_is_pinned_or_retracted(show, journal, ids):
    page = show(journal.load(ids[1]))
    assert texts(page, f"{entry('s1')} .badge") == ["by Reviewer, a person", "pinned"]
    assert texts(page, "#row-s6 .badge") == ["by Reviewer, a person"]
    retracted = texts(page, '[data-section="Retracted"] :is(.badge, .text)')
    assert retracted == [
        *("retracted by s6", "All tests pass."),
        *("by Reviewer, a person", "Three invoice tests fail on CI."),
    ]
    page.click(f"{entry('s2')} > .words")
    assert "resolved" not in page.text_content("#detail")
    page.fill("#search", "reviewer")
    assert texts(page, "#view .entry > .head > .id") == ["s1", "s6"]


@pytest.mark.browser
@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
def test_the_page_quotes_and_opens_the_steps_of_other_sessions(show, journal, ids, device):
    earlier, own, later = ids
    page = show(journal.load(own), **device)
    assert texts(page, f"{entry('s3')} .quote .badge") == [f"refuted by {later}:s1"]
    assert texts(page, f"{entry('s4')} .quote > .id") == [f"{earlier}:s3"]
    assert texts(page, f"{entry('s7')} .badge") == [f"resolved by {later}:s2"]
    assert page.locator('[data-section="From other sessions"] .entry').count() == 5
    assert page.eval_on_selector("#reading", "node => node.scrollWidth <= node.clientWidth")
    page.click(f"{entry('s3')} .quote .badge")
    page.reload()
    assert selected(page) == f"{later}:s1" and "twice today" in page.text_content("#detail")
    page.keyboard.press("[")  # before the later session, nothing had fallen
    assert "Not yet recorded" in page.text_content("#detail")
    assert texts(page, '[data-section="Decisions"] .head > .id') == ["s3"]
    page.keyboard.press("j")
    assert ":" not in selected(page)
    for name in ("timeline", "branches", "revisions"):
        page.click(f"#tab-{name}")
