"""What the tests of the HTML page do in a browser."""

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
SIDEWAYS = {**PHONE, "viewport": {"width": 740, "height": 360}}


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def view(page, name):
    page.click(f"#tab-{name}")
    while page.locator("#view .more").count():
        page.locator("#view .more").first.click()


def selected(page):
    return page.text_content("#detail > .head > .id") if page.is_visible("#detail") else None


def entry(step_id):
    return f'#view .entry[data-step="{step_id}"]'


def focused(page, selector):
    return page.evaluate("(selector) => document.activeElement.matches(selector)", selector)
