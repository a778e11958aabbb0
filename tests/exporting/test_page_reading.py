"""The HTML page tells what happened to someone who only reads."""

import pytest

from tests.exporting import double_charges, samples
from tests.exporting.browsing import PHONE, SIDEWAYS, entry, selected, texts, view

pytestmark = pytest.mark.browser
SIZES = pytest.mark.parametrize("device", [{}, PHONE, SIDEWAYS], ids=["desk", "phone", "sideways"])

# Whether any of the node's text lies outside a box that clips it sideways or cannot be scrolled.
IS_CUT = """(node) => {
  const range = document.createRange();
  range.selectNodeContents(node);
  const text = range.getBoundingClientRect();
  for (let box = node; box.id !== "reading"; box = box.parentElement) {
    const edge = box.getBoundingClientRect();
    const clips = getComputedStyle(box).overflow !== "visible";
    if (clips && (text.right > edge.right + 1 || text.bottom > edge.bottom + 1)) return true;
  }
  return text.right > innerWidth;
}"""


def text_of(number):
    return double_charges.STEPS[number - 1].text


def test_the_outcome_comes_first_and_then_every_step_once(show, charges):
    page = show(charges)
    assert page.text_content("#view .text") == double_charges.COMPLETION["outcome"]
    assert sorted(texts(page, "#view .entry > .head > .id")) == sorted(charges.history.by_id)
    assert texts(page, '[data-section="Decisions"] .head > .id') == ["s30", "s34"]
    assert page.locator("#view .more").count() == 0


def test_a_quoted_step_shows_its_status_and_the_badge_leads_to_the_cause(show, charges):
    page = show(charges)
    assert texts(page, '.card.outcome .quote[data-step="s16"] .badge') == ["superseded by s19"]
    assert texts(page, f"{entry('s6')} .quote .badge") == ["refuted by s8"]
    page.click(f"{entry('s6')} > .words")
    page.click("#detail .quote .badge")
    assert selected(page) == "s8"
    page.click(f"{entry('s6')} > .head .badge.recheck")
    assert selected(page) == "s5"
    assert texts(page, '#detail .quote[data-step="s6"] .badge') == ["recheck"]
    page.click("#row-s4 .badge")
    assert selected(page) == "s9"


def test_grounds_and_sources_are_all_shown_or_counted(show, charges, journal):
    page = show(charges)
    assert texts(page, f"{entry('s30')} .quote > .id") == double_charges.STEPS[29].based_on
    assert page.locator(f"{entry('s30')} .source a").count() == 6

    session = journal.create_session("Many grounds")
    grounds = [journal.add_step(session, "Seen.").steps[0].id for _ in range(13)]
    journal.add_step(session, "So.", kind="decision", based_on=grounds)
    page = show(journal.load(session))
    page.click(f"{entry('s14')} >> text=Show more (3 left)")
    assert texts(page, f"{entry('s14')} .quote > .id") == grounds


@SIZES
def test_the_title_and_the_reasons_are_whole(show, charges, device):
    page = show(charges, **device)
    whole = {"h1": double_charges.TITLE, f"{entry('s5')} .quote .text": text_of(8)}
    for selector, text in whole.items():
        assert page.text_content(selector) == text
        assert not page.eval_on_selector(selector, IS_CUT)
    assert texts(page, '[data-section="Ruled out"] .quote > .id') == ["s8", "s13", "s14", "s28"]


def test_a_very_long_text_opens_in_place(show, journal):
    text = "Long. " * 600 + "The point."
    page = show(journal.load(journal.add_step(None, text).session_id))
    page.click("text=Show all")
    assert page.text_content("#view .words") == text


def test_a_rewritten_step_is_shown_whole_and_an_edited_one_as_changes(show, charges):
    page = show(charges, "#view=revisions")
    assert texts(page, "#view .card:first-child .text") == [text_of(4), text_of(9)]
    assert texts(page, "del") == ["HTTP client", "sends"]
    assert texts(page, "ins") == ["job queue", "runs"]


def test_a_timeline_without_stages_lists_the_turning_points(show, charges):
    page = show(charges, "#view=timeline")
    points = [5, 6, 8, 9, 10, 13, 14, 16, 19, 21, 28, 30, 32, 34]
    assert texts(page, ".point > .head > .id") == [f"s{number}" for number in points]
    assert texts(page, '.point[data-step="s8"] :is(.badge, .text)') == ["refutes s5", text_of(8)]


def test_a_stage_shows_its_steps(show, journal):
    page = show(journal.load(samples.investigation(journal)), "#view=timeline")
    assert texts(page, ".card:has-text('Problem') .text") == [
        "The public upload API must not change.",
        "A 3 GB upload ends in HTTP 500. A 1.9 GB upload succeeds.",
    ]


def test_a_chain_is_in_order_with_its_conclusion_marked(show, journal):
    session = journal.create_session("A chain")
    for number in range(1, 13):
        revises = "s3" if number == 5 else None
        journal.add_step(session, f"T{number}", number=number, more=number < 12, supersedes=revises)
    page = show(journal.load(session))
    assert texts(page, "#view h2") == ["Conclusion", "Thoughts12"]
    assert texts(page, "#view .text") == ["T12", *(f"T{number}" for number in range(1, 13))]
    assert texts(page, ".entry:has(.badge:text('conclusion')) .text") == ["T12"]
    page.click("#earlier")
    assert texts(page, "#view h2") == ["Thoughts11"]


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS], ids=["phone", "sideways"])
def test_a_finger_can_hit_every_control(show, charges, device):
    page = show(charges, "#step=s30", **device)
    small = page.evaluate(
        """() => [...document.querySelectorAll("a, button, input")].filter((node) => {
          if (!node.offsetWidth || node.closest(".row")) return false;
          const reach = getComputedStyle(node, "::after");
          const width = Math.max(node.offsetWidth, parseFloat(reach.width) || 0);
          return Math.min(width, Math.max(node.offsetHeight, parseFloat(reach.height) || 0)) < 43.5;
        }).map((node) => node.outerHTML)"""
    )
    assert small == []
    page.tap("#detail .close")
    badge = page.locator(f"{entry('s30')} > .head .badge")
    badge.evaluate("node => node.scrollIntoView({ block: 'center' })")
    box = badge.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] + 9)
    assert selected(page) == "s32"


def test_a_phone_on_its_side_keeps_most_of_its_height_for_the_text(show, charges):
    page = show(charges, "#step=s30", **SIDEWAYS)
    text, pane = (page.locator(part).bounding_box() for part in ("#reading", "#detail"))
    assert text["height"] == pane["height"] > 0.7 * SIDEWAYS["viewport"]["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == SIDEWAYS["viewport"]["width"]
    view(page, "graph")
    assert page.is_visible("#row-s30")


def test_the_help_line_explains_the_keys_and_the_ticks(show, charges):
    page = show(charges)
    assert page.locator("#help kbd").all_inner_texts() == ["/", "j", "k", "Enter", "Esc", "[", "]"]
    for look in ("decision", "refutes"):
        tick = page.eval_on_selector(f"#marks .{look}", "node => getComputedStyle(node).stroke")
        key = "node => getComputedStyle(node, '::before').backgroundColor"
        assert page.eval_on_selector(f"#help .{look}", key) == tick


def test_code_is_set_as_code_and_only_a_web_address_is_a_link(show, journal):
    session = journal.create_session("Why does `seek()` fail?")
    text = "Call ``a`b`` so:\n```python\nif x:\n    f(`y`)\n```\nand `stop`."
    sources = ["https://example.invalid/a?b=1#c", "javascript:alert(1)", "https://a@b.invalid/"]
    journal.add_step(session, text, sources=sources)
    page = show(journal.load(session))
    assert texts(page, ":is(h1, #view .text) code") == [
        *("seek()", "a`b", "if x:\n    f(`y`)", "stop")
    ]
    links = page.eval_on_selector_all(".source a", "links => links.map((a) => a.href)")
    assert links == sources[:1]
