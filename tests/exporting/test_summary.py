from markdown_it import MarkdownIt

from seqthink import Journal
from seqthink.exporting.summary import SCREEN_CHARS
from seqthink.exporting.summary import render as to_summary
from tests.exporting import double_charges, samples
from tests.support import Tools, command, refused


def sections(summary):
    return dict(part.split("\n\n", 1) for part in summary.split("\n### ")[1:])


def test_it_tells_the_outcome_the_decisions_the_dead_ends_and_what_is_open(charges):
    summary = to_summary(charges)
    found = sections(summary)
    assert list(found) == ["Recheck", "Decisions", "Ruled out", "Still open"]
    assert summary.split("\n\n")[1] == double_charges.COMPLETION["outcome"]
    assert "(s6)  \n  It rests on s5, refuted by s8." in found["Recheck"]
    assert "(s16, **superseded** by s19)" in found["Recheck"]
    assert "*Why:* With the slow stub" in found["Decisions"] and "(s6)" not in found["Decisions"]
    assert "(s21 and 7 more steps)" in found["Decisions"]
    assert f"*Refuted:* {double_charges.STEPS[7].text} (s8)" in found["Ruled out"]
    assert found["Ruled out"].count("(s14)") == 1 and "Reverting the key" in found["Ruled out"]
    assert all(text in found["Still open"] for text in ("(s35)", "(s37)", "Watch the ledger"))
    assert "(s19)" not in found["Still open"]  # it was confirmed


def test_a_long_session_fits_a_screen_and_says_what_it_left_out():
    session = samples.tangled(400)
    summary = to_summary(session)
    *shown, more = sections(summary)["Recheck"].split("\n- ")
    assert len(summary) <= SCREEN_CHARS
    assert more.strip() == f"*And {len(session.history.needs_recheck) - len(shown)} more.*"


def test_a_chain_gives_its_conclusion(journal):
    session = journal.add_step(None, "First.", number=1, more=True).session_id
    assert "**Latest thought:** First. (s1)" in to_summary(journal.load(session))
    journal.add_step(session, "So.", number=2, more=False)
    assert "**Conclusion:** So. (s2)" in to_summary(journal.load(session))


def test_hostile_notes_stay_text(journal):
    tokens = MarkdownIt("commonmark").parse(to_summary(journal.load(samples.hostile(journal))))
    inner = [child for token in tokens for child in token.children or ()]
    assert not {t.type for t in tokens + inner} & {
        "html_block",
        "html_inline",
        "image",
        "link_open",
    }
    assert not any(samples.forge_would_act_on(t.content) for t in inner if t.type == "text")
    assert [t.tag for t in tokens if t.type == "heading_open"] == ["h2", "h3", "h3", "h3"]


def test_the_tool_and_the_command_give_the_same_redacted_text(tools, store):
    tools.add_step(content=f"Rotate {samples.KEY}.", kind="decision")
    result = tools.export_session(summary=True)
    assert "### Decisions\n\n- Rotate \\[REDACTED\\]. (s1)" in result["summary"]
    assert samples.KEY not in result["summary"] and not list(store.glob("exports/*"))
    assert command("export", "--summary", store=store).stdout == result["summary"]
    tools.export_session(summary=True, file_path="pr.md")
    assert (store / "exports" / "pr.md").read_text() == result["summary"]


def test_a_file_name_is_never_taken_for_a_placeholder(tools, store):
    session_id = tools.add_step(content="Kept.")["session_id"]
    tools.export_session(session_id=session_id, file_path="none")
    assert "Kept." in (store / "exports" / "none").read_text()


def test_the_tool_needs_no_files_for_a_summary():
    tools = Tools(Journal(ephemeral=True))
    tools.add_step(content="Kept in memory.")
    assert "**Latest note:** Kept in memory." in tools.export_session(summary=True)["summary"]
    with refused("INVALID_INPUT", "file_path is required.*summary=true"):
        tools.export_session()
    with refused("INVALID_INPUT", "a summary is Markdown, not html"):
        tools.export_session(summary=True, file_path="a.html")
