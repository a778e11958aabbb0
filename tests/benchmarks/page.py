"""The project's page at ten times the sessions: its export, its size, and how it responds."""

import shutil
import sys
from functools import partial
from importlib.util import find_spec

from tests.benchmarks.corpus import WORDS
from tests.benchmarks.harness import SEQTHINK, Figure, compared, medians, timed
from tests.benchmarks.large_project import large_project, shared_clone

_LINEAR = 12
# Each does something, and leaves the page as it was. The layout is forced, so that it counts too.
_ACTIONS = {
    "a key in its search": f"type({WORDS[60][:3]!r}); layout(); type('')",
    "a filter": "click('.chip.decision'); layout(); click('.chip.decision')",
    "opening a step": "click('#view .entry a'); layout(); click('#detail .close')",
}
_TIMED = """() => {
  const click = (selector) => document.querySelector(selector).click();
  const layout = () => document.body.offsetHeight;
  const field = document.getElementById("search");
  const type = (value) => Object.assign(field, { value }).dispatchEvent(new Event("input"));
  const started = performance.now();
  ACTION;
  layout();
  return (performance.now() - started) / 2000;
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
        pages = [browser.new_page(viewport={"width": 1500, "height": 900}) for _ in paths]
        loads = [
            partial(timed, partial(page.goto, path.as_uri()))
            for page, path in zip(pages, paths, strict=True)
        ]
        yield compared("Loading it in Chromium", *medians(*loads, rounds=3), _LINEAR)
        for name, action in _ACTIONS.items():
            timers = [partial(page.evaluate, _TIMED.replace("ACTION", action)) for page in pages]
            yield compared(f"There, {name}", *medians(*timers, rounds=7), _LINEAR)
