"""The project's page at ten times the sessions: its export, its size, and how it responds."""

import shutil
import sys
from functools import partial
from importlib.util import find_spec

from tests.benchmarks.corpus import WORDS
from tests.benchmarks.harness import SEQTHINK, Figure, compared, medians
from tests.benchmarks.large_project import large_project, shared_clone

_LINEAR = 12
# Each does two things, the second of which undoes the first.
_ACTIONS = {
    "a key in its search": f"type({WORDS[60][:3]!r}); await drawn(); type('')",
    "a filter": "click('.chip.decision'); await drawn(); click('.chip.decision')",
    "opening a step": "click('#view .entry a'); await drawn(); click('#detail .close')",
}
_SCRIPT = """async () => {
  const click = (selector) => document.querySelector(selector).click();
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const field = document.getElementById("search");
  const type = (value) => Object.assign(field, { value }).dispatchEvent(new Event("input"));
  ACTION;
  await drawn();
}"""


def project_page(bench):
    sizes = bench.sessions, bench.sessions // 10
    pages = [bench.folder() / "page.html" for _ in sizes]

    def export(project, page, *flags):
        where = ["--store", project.store, "--project", project.root]
        return bench.run([SEQTHINK, "export", "--all", "-o", page, *flags, *where])[0]

    for build, flags in ((shared_clone, []), (large_project, ["--private"])):
        timers = [
            partial(export, build(bench, size), page, *flags)
            for size, page in zip(sizes, pages, strict=True)
        ]
        name = " ".join(["export --all", *flags])
        yield compared(f"`{name}`, at ten times the sessions", *medians(*timers, rounds=1), _LINEAR)
    large, small = (page.stat().st_size / 2**20 for page in pages)
    yield Figure(
        "The size of that page", f"{large:.1f} MiB; {small:.1f} MiB", large / small, _LINEAR
    )
    if find_spec("playwright") and shutil.which("chromium"):
        yield from _in_a_browser(pages)
    else:
        print("Without Chromium and `uv run --all-groups`, the page is not timed.", file=sys.stderr)


def _in_a_browser(paths):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tabs = [_Tab(browser, path) for path in paths]
        yield compared("Loading it in Chromium", *(tab.seconds() for tab in tabs), _LINEAR)
        for name, action in _ACTIONS.items():
            timers = [partial(tab.time, action) for tab in tabs]
            yield compared(f"There, {name}", *medians(*timers, rounds=5), _LINEAR)


class _Tab:
    def __init__(self, browser, path):
        self._page = browser.new_page(viewport={"width": 1500, "height": 900})
        self._devtools = self._page.context.new_cdp_session(self._page)
        self._devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self._page.goto(path.as_uri())

    def seconds(self):
        """The CPU time of the page's main thread so far."""
        metrics = self._devtools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    def time(self, action):
        before = self.seconds()
        self._page.evaluate(_SCRIPT.replace("ACTION", action))
        return (self.seconds() - before) / 2
