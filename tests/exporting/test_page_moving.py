"""Moving about the HTML page: its URL, search, the focus, time and paper."""

import pytest

from seqthink import Step
from tests.exporting import samples
from tests.exporting.browsing import entry, focused, selected, texts

pytestmark = pytest.mark.browser


def scrolled(page, selector):
    return page.eval_on_selector(selector, "node => node.scrollTop")


def search(page, query):
    page.fill("#search", query)
    page.press("#search", "Enter")


def test_back_retraces_the_links_that_were_followed(show, charges):
    page = show(charges)
    page.click(f"{entry('s6')} > .head > .id")
    page.click("#detail .quote > .id")
    page.click("#detail > .head .badge")
    assert (selected(page), page.url.partition("#")[2]) == ("s8", "step=s8")
    for before in ("s5", "s6", None):
        page.go_back()
        assert selected(page) == before
    page.go_forward()
    assert selected(page) == "s6"


def test_a_copied_url_has_the_step_the_view_and_the_moment(show, charges):
    page = show(charges)
    page.click("#row-s5")
    page.click("#tab-timeline")
    for position in (20, 10, 6):
        page.fill("#time", str(position))
    page.wait_for_url("**#view=timeline&step=s5&at=s7")
    copy = show(charges, "#" + page.url.partition("#")[2])
    assert (selected(copy), texts(copy, ".point > .head > .id")) == ("s5", ["s5", "s6"])
    page.go_back()  # a drag of the slider is one move
    assert page.text_content("#when").startswith("Finalized")
    assert page.get_attribute("#tab-timeline", "aria-selected") == "true"


def test_a_url_that_names_nothing_shows_the_start(show, charges):
    page = show(charges, "#view=constructor&step=s99&at=%&q=")
    assert (selected(page), page.text_content("#view h2")) == (None, "Outcome")


def test_search_finds_the_outcome_a_status_and_an_exact_id(show, charges):
    page = show(charges, "#view=branches")
    search(page, "reimbursement")
    assert (page.text_content("#found"), texts(page, ".outcome mark")) == (
        "1 of 1",
        ["reimbursement"],
    )
    search(page, "refuted")
    assert texts(page, "#view .entry > .head > .id") == ["s5", "s10", "s26"]
    search(page, "recheck")
    assert selected(page) == "s6"
    page.click("#row-s10")
    search(page, "S1")
    assert (selected(page), page.text_content("#found")) == ("s1", "1 of 1")


def test_search_finds_a_match_later_in_time(show, charges):
    page = show(charges, "#at=s7")
    page.fill("#search", "subscription")
    assert "1 more found later" in page.text_content("#view .notice")
    page.press("#search", "Enter")
    assert (selected(page), page.locator(".notice").count()) == ("s37", 0)


def test_the_focus_follows_to_the_pane_and_returns(show, charges):
    page = show(charges)
    link = f"{entry('s34')} > .head > .id"
    page.press(link, "Enter")
    assert focused(page, "#detail")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert selected(page) == "s2" and focused(page, "#detail")
    page.keyboard.press("Escape")
    assert focused(page, link)

    for key in ("Enter", "[", "Escape"):  # the link is drawn anew in between
        page.keyboard.press(key)
    assert focused(page, link)
    page.keyboard.press("]")
    assert focused(page, link)

    page.press("#graph", "Home")
    page.keyboard.press("Enter")
    assert selected(page) == "s1" and focused(page, "#detail")
    page.go_back()
    assert selected(page) is None and focused(page, "#graph")


def test_a_link_opens_at_the_top_of_the_pane_and_back_returns_to_the_place(show, charges):
    page = show(charges, "#step=s30", viewport={"width": 1100, "height": 520})
    link = page.locator('#detail .quote[data-step="s19"] > .id')
    link.evaluate("node => node.scrollIntoView()")
    place = scrolled(page, "#detail")
    link.click()
    assert place > 0 and scrolled(page, "#detail") == 0
    assert page.eval_on_selector("#detail", "node => node.scrollHeight > node.clientHeight")
    page.go_back()
    assert (selected(page), scrolled(page, "#detail")) == ("s30", place)


def test_moving_in_time_keeps_the_selection(show, charges):
    page = show(charges, "#step=s19")
    page.fill("#time", "3")
    assert selected(page) == "s19" and "Not yet recorded" in page.text_content("#detail")
    page.click("#detail .place")
    assert page.text_content("#when").startswith("Step 19 of 37")
    assert selected(page) == "s19" and texts(page, "#detail > .head .badge") == []


def test_paper_gets_every_step(show):
    page = show(samples.tangled(300), color_scheme="dark")
    collapsed = page.locator("#view .entry").count()
    page.evaluate(
        """addEventListener("beforeprint", () => {
          window.printed = [".entry", ".more"].map((s) => document.querySelectorAll(s).length);
        })"""
    )
    assert page.pdf().count(b"/Type /Page\n") > 10
    assert page.evaluate("printed") == [300, 0]
    assert page.locator("#view .entry").count() == collapsed < 300
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_a_reload_keeps_the_theme_and_the_place(show, charges):
    page = show(charges)
    page.click("#theme")
    page.click(f"{entry('s36')} > .words")
    place = scrolled(page, "#reading")
    page.wait_for_function("() => history.state !== null")
    page.reload()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"
    assert (selected(page), scrolled(page, "#reading")) == ("s36", place)


@pytest.fixture
def many_rules(journal):
    session = journal.add_step(None, "Rule 1.", kind="constraint", pinned=True).session_id
    journal.add_steps(session, [Step(f"Rule {n}.", "constraint") for n in range(2, 51)])
    return journal.load(session)


def test_a_list_that_was_expanded_keeps_the_place(show, many_rules):
    page = show(many_rules)
    assert texts(page, "#view .entry .text")[:2] == ["Rule 1.", "Rule 31."]  # the first is pinned
    page.click("text=Show earlier (29 left)")
    page.click(f"{entry('s22')} > .words")
    place = scrolled(page, "#reading")
    page.click("#tab-timeline")
    for move in (page.go_back, page.reload):
        move()
        assert (page.locator("#view .entry").count(), scrolled(page, "#reading")) == (50, place)
    copy = show(many_rules, "#step=s22")
    assert 0 < copy.locator(entry("s22")).bounding_box()["y"] < copy.viewport_size["height"]


def test_the_keys_scroll_after_a_click_on_a_tab(show, charges):
    page = show(charges)
    page.click("#tab-timeline")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => document.getElementById('reading').scrollTop > 100")


def test_enter_goes_on_from_the_hit_that_was_clicked(show, many_rules):
    page = show(many_rules)
    search(page, "rule")
    page.click(f"{entry('s40')} > .words")
    page.keyboard.press("Enter")
    assert selected(page) == "s41"
    page.press("#search", "Enter")
    assert (selected(page), page.text_content("#found")) == ("s42", "42 of 50")


def test_search_marks_accented_words_and_takes_a_phrase(show, journal):
    session = journal.add_step(None, "The 🙂 Café cache is\ncold.").session_id
    journal.add_step(session, "A cold cafe\u0301 is no cache.")
    page = show(journal.load(session))
    page.fill("#search", "cafe")
    assert texts(page, "#view mark") == ["Café", "cafe\u0301"]
    for query in ('"cache is cold"', "“Cache is cold”", '"cache is cold'):
        page.fill("#search", query)
        assert texts(page, "#view mark") == ["cache is\ncold"]
