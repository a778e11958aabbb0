import shutil

import pytest

from seqthink.domain.session import Session
from seqthink.exporting.html import render as to_html
from tests.exporting import double_charges, samples


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(chromium, tmp_path):
    """Open a session's page, or an export. No page may log an error or make a request."""
    problems, pages = [], []

    def opened(session, fragment="", **options):
        path = tmp_path / "page.html"
        content = to_html(session).encode() if isinstance(session, Session) else session.content
        path.write_bytes(content)
        page = chromium.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on(
            "request", lambda r: r.url.partition("#")[0] == path.as_uri() or problems.append(r.url)
        )
        page.set_default_timeout(10_000)
        page.goto(path.as_uri() + fragment)
        return page

    opened.problems = problems
    yield opened
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def charges(journal, project):
    samples.make_repository(project)
    return journal.load(double_charges.record(journal, project))
