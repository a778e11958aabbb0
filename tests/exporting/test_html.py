import re

import pytest

from seqthink.domain.history import History
from seqthink.exporting.html import render as to_html
from seqthink.views import resume
from seqthink.views.structures import branch_map, revision_chains, timeline
from tests.exporting import samples
from tests.exporting.browsing import selected, texts, view

browser = pytest.mark.browser


def test_notes_cannot_leave_the_data_element(journal):
    page = to_html(journal.load(samples.hostile(journal)))
    assert page.count("<script") == page.count("</script") == 2
    assert not re.search("<img|<!--|[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", page)


@pytest.fixture
def investigation(journal):
    return journal.load(samples.investigation(journal))


@browser
def test_the_slider_shows_pythons_views(show):
    session = samples.tangled(120, seed=2)
    page = show(session)
    for count in (120, 1, 47, 90):
        history = History()
        for step in session.history.steps[:count]:
            history.add(step)
        page.fill("#time", str(count - 1))

        view(page, "resume")
        sections = resume.sections(history)
        titles = [title for title in texts(page, "#view h2") if not title.startswith("Settled")]
        assert titles == [f"{s.title}{s.size}" for s in sections]
        assert page.locator("#view .entry").count() == count
        for title, _, steps in sections:
            shown = texts(page, f'[data-section="{title}"] .head > .id')
            assert sorted(shown) == sorted(step.id for step in steps)
        view(page, "timeline")
        stages = [span["stage"] for span in timeline(history)]
        named = [stage or "Before the first stage" for stage in stages] if any(stages) else []
        assert texts(page, "#view .name") == named
        view(page, "branches")
        assert sorted(texts(page, "#view .end")) == sorted(
            f"{b['step_count']} step{'s' * (b['step_count'] > 1)}, {b['live_step_count']} live"
            for b in branch_map(history)
        )
        view(page, "revisions")
        revised = [step["id"] for chain in revision_chains(history) for step in chain["steps"]]
        assert texts(page, "#view .head > .id") == revised


@browser
def test_hostile_notes_stay_text(show, journal):
    page = show(journal.load(samples.hostile(journal)), viewport={"width": 1300, "height": 900})
    assert "<script>window.hacked = 1</script>" in page.text_content("h1")
    for name in ("timeline", "branches", "revisions", "resume"):
        view(page, name)
        assert page.locator('main :is(img, script, style, a:not([href^="#"]))').count() == 0
        assert page.eval_on_selector("#reading", "node => node.scrollWidth == node.clientWidth")
    page.click("#row-s2")
    assert page.text_content("#detail > .words") == samples.HOSTILE[0]
    page.fill("#search", "[link](")
    assert page.text_content("#found") == "5 found"
    assert page.evaluate("window.hacked") is None


@browser
def test_the_policy_forbids_requests(show, investigation, tmp_path):
    (tmp_path / "beside.js").write_text("window.loaded = true")
    page = show(investigation)
    violated = page.evaluate(
        """() => new Promise((done) => {
          document.addEventListener("securitypolicyviolation", (e) => done(e.effectiveDirective));
          const script = Object.assign(document.createElement("script"), { src: "beside.js" });
          script.onload = () => done("nothing");
          document.body.append(script);
        })"""
    )
    assert violated == "script-src-elem"
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv*=Policy]", "content")
    page.close()
    show.problems.clear()


@browser
def test_the_keyboard_reaches_everything(show, investigation):
    page = show(investigation)
    keys = page.keyboard

    keys.press("/")
    keys.type("PRÓXY")
    keys.press("Enter")
    keys.press("Enter")
    assert (selected(page), page.text_content("#found")) == ("s5", "2 of 3")
    page.fill("#search", "")
    for key in ("Shift+Tab", "ArrowLeft"):
        keys.press(key)
    assert (texts(page, "del"), texts(page, "ins")) == (["size"], ["offset"])
    page.focus("#graph")
    for key in ("Home", "ArrowDown", "j", "j"):
        keys.press(key)
    assert selected(page) == "s4" and "rests on s3, refuted by s8" in page.text_content("#detail")
    for _ in range(8):
        keys.press("[")
    assert page.text_content("#when").startswith("Step 7 of 15")
    assert "refuted" not in page.text_content("main")
    keys.press("Escape")
    assert page.is_hidden("#detail")


@browser
def test_two_thousand_steps_keep_few_elements(show):
    page = show(samples.tangled(2000))
    page.press("#graph", "End")
    assert page.locator("#row-s2000").is_visible()
    assert page.locator("body *").count() < 3000


@browser
def test_the_outcome_and_a_models_words_are_marked(show, journal):
    session_id = journal.add_step(None, "Mine.").session_id
    journal.finalize_session(session_id, {"outcome": "Settled."})
    session = journal.load(session_id)
    session.analyses["s1"] = [{"step": "s1", "stage": "analysis", "model": "m1", "text": "Hm."}]
    page = show(session)
    page.click("#row-s1")
    assert page.text_content("#detail dl") == "a model's analysism1Hm."
    assert "Settled." in page.text_content("#view")
    page.click("#earlier")
    assert "Settled." not in page.text_content("#view")


@browser
def test_dark_and_narrow(show, investigation):
    page = show(investigation, color_scheme="dark", viewport={"width": 360, "height": 700})
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(15, 18, 24)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.is_hidden("#graph")
    page.click("#tab-graph")
    assert page.is_visible("#row-s1")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@browser
def test_an_empty_session(show, journal):
    page = show(journal.load(journal.create_session("Empty")))
    page.press("#graph", "ArrowDown")
    page.click("#later")
    assert page.text_content("#view") == "Nothing yet."
