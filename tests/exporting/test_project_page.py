"""The project's page in a browser."""

import pytest

from seqthink import Journal, Step
from seqthink.exporting.project import export_project
from tests.exporting import samples, uploader
from tests.exporting.browsing import PHONE, entry, focused, texts
from tests.repo.repositories import commit, git, write

pytestmark = pytest.mark.browser
WIDE = {"viewport": {"width": 1500, "height": 900}}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("uploader")
    root = scratch / "uploader"
    root.mkdir()
    with pytest.MonkeyPatch.context() as patch, Journal(scratch / "store", project=root) as journal:
        patch.setenv("HOME", str(scratch))
        named = uploader.record(journal, root)
        for hours in (1, 48):
            name = f"links-{hours}"
            git(root, "checkout", "-b", name, "main")
            write(root, f"{name}.txt", f"{hours} hours\n")
            text = f"Upload links last {hours} hours."
            journal.add_step(None, text, kind="decision", supersedes=named.contested)
            commit(root)
        git(root, "checkout", "-b", "spike", "main")
        write(root, "src/quic.py", "TRANSPORT = 'quic'\n")
        journal.add_step(None, "Upload over QUIC.", kind="decision", sources=["src/quic.py:1"])
        commit(root)
        git(root, "checkout", "main")
        git(root, "merge", "--no-edit", "links-1", "links-48")
        return export_project(journal, private=True), named


@pytest.fixture
def export(recorded):
    return recorded[0]


@pytest.fixture
def named(recorded):
    return recorded[1]


def opened(page):
    return page.text_content("#detail .facts .id") if page.is_visible("#detail") else None


def listed(page):
    return texts(page, "#view .entry > .words")


def tab_to(page, selector, key="Tab"):
    for _ in range(80):
        page.keyboard.press(key)
        if focused(page, selector):
            return
    pytest.fail(f"{key} never reaches {selector}")


def test_it_opens_on_what_holds(show, export, named):
    page = show(export, **WIDE)
    assert page.text_content("h1") == "What uploader knows"
    headings = page.eval_on_selector_all(
        "#view h2", "all => all.map((h) => h.firstChild.textContent)"
    )
    assert headings == [
        *("Pinned", "deploy/", "src/api/", "src/storage/", "src/upload/"),
        *("Not tied to a file", "Not in this checkout"),
    ]
    assert listed(page)[0].startswith("Never change the /v1 wire format")
    assert not any("three times" in text or "five seconds" in text for text in listed(page))
    assert "Video shrinks" in page.text_content(f"{entry(named.dead_end)} .because")
    upload = page.get_attribute('#map [data-key="path src/upload/"]', "aria-label")
    assert upload == "src/upload/: 5 steps, 1 to review"


@pytest.mark.parametrize(
    "device", [WIDE, {**PHONE, "color_scheme": "dark"}], ids=["desk", "dark phone"]
)
def test_from_a_file_to_its_decision_to_what_that_replaced_and_back(show, export, named, device):
    page = show(export, **device)
    if device is not WIDE:
        page.click("#tab-map")
    page.click("#map >> text=retry.py")
    page.click(f"{entry(named.current)} > .words")
    assert texts(page, "#detail .line.removed :last-child")[0].endswith("min(30, 2**attempt)))")
    assert "Let slow links wait longer" in page.text_content("#detail .cited")
    assert "9,000 cameras" in page.text_content("#detail .part:has(h2:text('Grounds'))")
    page.click(f'#detail .point a[data-step="{named.first}"]')
    assert opened(page) == named.first
    page.click(f'#detail .successor a[data-step="{named.current}"]')
    assert opened(page) == named.current
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.eval_on_selector("#detail", "node => node.scrollWidth <= node.clientWidth")
    for before in (named.first, named.current, None):
        page.go_back()
        assert opened(page) == before
    assert page.inner_text("h1") == "uploader/src/upload/retry.py"


def test_the_same_way_with_the_keyboard(show, export, named):
    page = show(export, **WIDE)
    keys = page.keyboard
    tab_to(page, '#map [data-key="path src/upload/retry.py"]', "Shift+Tab")
    keys.press("Enter")
    keys.press("j")
    assert opened(page) == named.current and focused(page, "#detail")
    tab_to(page, f'.point a[data-step="{named.first}"]')
    keys.press("Enter")
    tab_to(page, f'.successor a[data-step="{named.current}"]')
    keys.press("Enter")
    assert opened(page) == named.current
    keys.press("Escape")
    assert opened(page) is None and focused(page, f"{entry(named.current)} a")
    keys.press("/")
    keys.type('"a 500"')
    keys.press("Enter")
    assert page.text_content("#detail .statement") == "Retry a 500 as well."


def test_filters_and_search_narrow_the_list_and_are_in_the_url(show, export, named):
    page = show(export, **WIDE)
    for chip, expected in (
        ("changed", ["Back off exponentially with full jitter, for at most 30 seconds."]),
        ("conflict", ["Upload links last 48 hours.", "Upload links last 1 hours."]),
        ("recheck", ["Delete unfinished uploads after seven days."]),
        ("unmerged", ["Upload over QUIC."]),
    ):
        page.click(f".chip.{chip}")
        assert listed(page) == expected and focused(page, f".chip.{chip}")
    assert texts(page, "#view .entry .badge") == ["on spike, not merged here"]
    page.click(".chip.unmerged")
    page.click(".chip.dead_end")
    page.fill("#search", "BUCKET twice")
    page.wait_for_url("**#kind=dead_end&q=BUCKET+twice")
    copy = show(export, "#" + page.url.partition("#")[2], **WIDE)
    assert listed(page) == listed(copy) == ["Retry a 500 as well."]


def test_a_step_in_doubt_gives_the_commands_that_settle_it(show, export, named):
    page = show(export, f"#step={named.unfounded}", **WIDE)
    assert "offline for up to 40 days" in page.text_content("#detail .doubt")
    keep, _, retire = texts(page, "#detail .command code")
    assert keep == f'seqthink note "{named.unfounded} still holds." --confirms {named.unfounded}'
    assert retire.endswith(f' no longer applies." --supersedes {named.unfounded}')


def test_an_old_session_leads_to_the_decision_that_stands(show, export, named):
    page = show(export, **WIDE)
    page.click("#tab-sessions")
    page.click("text=Why do uploads over 2 GB fail?")
    page.reload()
    page.click(f'.overtaken a[data-step="{named.current}"]')
    assert opened(page) == named.current
    page.click("#detail .name a")
    assert page.text_content("h1") == "The bursts came back, five seconds later"


def test_a_long_list_stays_small_and_keeps_the_place(show, journal):
    session = journal.create_session("Many")
    for start in range(0, 300, 50):
        journal.add_steps(session, [Step(f"D{n}.", "decision") for n in range(start, start + 50)])
    export = export_project(journal, private=True)
    page = show(export, **WIDE)
    assert len(listed(page)) == 20
    page.click("text=Show more (280 left)")
    page.click(f"{entry(f'{session}:s200')} > .words")
    place = page.eval_on_selector("#reading", "node => node.scrollTop")
    page.click("#tab-sessions")
    for move in (page.go_back, page.reload):
        move()
        assert page.eval_on_selector("#reading", "node => node.scrollTop") == place
    copy = show(export, f"#step={session}:s5", **WIDE)
    assert 0 < copy.locator(entry(f"{session}:s5")).bounding_box()["y"] < 900


def test_hostile_text_stays_text_in_cited_code_too(show, journal, project):
    name = "<img src=x onerror=hacked=1>/__proto__.html"
    write(project, name, "\n".join(samples.HOSTILE[:3]) + "\n")
    commit(project)
    session = samples.hostile(journal)
    journal.reopen_session(session)
    source = {"uri": name, "locator": "1-3"}
    step = journal.add_step(session, samples.HOSTILE[1], kind="decision", sources=[source]).steps[0]
    export = export_project(journal, private=True)
    assert export.content.count(b"<script") == export.content.count(b"</script") == 2
    for fragment in ("#q=script", f"#session={session}", "#path=<b>&kind=toString"):
        page = show(export, f"{fragment}&step={session}:{step.id}", **WIDE)
        assert texts(page, "#detail .line :last-child") == samples.HOSTILE[:3]
        assert page.locator('main :is(img, b, script, style, a:not([href^="#"]))').count() == 0
        assert page.eval_on_selector("#reading", "node => node.scrollWidth == node.clientWidth")
        assert page.evaluate("window.hacked") is None


def test_a_project_that_shares_nothing_says_so(show, journal):
    journal.add_step(None, "Mine.", kind="decision")
    page = show(export_project(journal, private=False))
    page.keyboard.press("j")
    assert "Nothing is shared yet" in page.text_content("#view")
