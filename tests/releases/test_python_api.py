"""Programs and toolsets that were written from the released docs still run, and see the same."""

import json
import re
from pathlib import Path

import pytest

from tests.releases.comparing import steady
from tests.releases.recording import Recording

pytestmark = pytest.mark.release

TOUR = (Path(__file__).parent / "programs" / "api_tour.py").read_text()
TOUR_1_1 = (Path(__file__).parent / "programs" / "api_tour_1_1.py").read_text()
TOOLSET = (Path(__file__).parent / "programs" / "custom_toolset.py").read_text()


def examples(page):
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)


def documented_names(page):
    prose = re.sub(r"```.*?```", "", page, flags=re.DOTALL)
    prose = re.sub(r'"[^"\n]*"', "", prose)
    return set(re.findall(r"[A-Za-z_]\w+", " ".join(re.findall(r"`(.*?)`", prose))))


def test_the_programs_use_every_documented_name(release):
    not_python = {"python", "module"}
    toured = set(re.findall(r"\w+", TOUR + TOUR_1_1))
    assert documented_names(release.page("python-api.md")) - toured <= not_python
    used = set(re.findall(r"\w+", TOUR + TOOLSET))
    assert documented_names(release.page("extending.md")) - used <= not_python | {"TypedDict"}


def test_the_documented_api_gives_the_same_values(release):
    release.assert_same("api/tour", lambda sandbox: steady(json.loads(sandbox.script(TOUR))))


def test_what_1_1_added_to_it_gives_the_same_values(release):
    if not release.is_at_least("d267eb0"):
        pytest.skip("the release is older than these methods")
    release.assert_same("api/1.1", lambda sandbox: steady(json.loads(sandbox.script(TOUR_1_1))))


def test_the_examples_print_the_same(release):
    sources = examples(release.page("python-api.md")) + examples(release.page("extending.md"))
    printed = release.assert_same(
        "api/examples", lambda sandbox: [sandbox.script(source) for source in sources]
    )
    assert "['s2']\n" in printed


def test_custom_toolsets_give_the_same_results_and_logs(release):
    [example] = [text for text in examples(release.page("extending.md")) if "# adr.py" in text]

    def observe(sandbox):
        (sandbox.home / "adr.py").write_text(example)
        (sandbox.home / "custom.py").write_text(TOOLSET)
        with Recording(sandbox, ["serve", "--tools", "notes,adr:TOOLS,custom:TOOLS"]) as client:
            use_custom_tools(client)
        return client.observed()

    release.assert_same("api/toolsets", observe)


def use_custom_tools(client):
    client.call("where", {})
    client.call("decide", {"choice": "Use Postgres.", "rejected": '["MySQL", "Flat files"]'})
    client.call("add_step", {"content": "A built-in tool goes on in that session."})
    client.call("create_session", {"title": "Begun by a built-in tool"})
    client.call("decide", {"choice": "[1, 2]"})
    session = client.call("begin", {"name": "Begun by a custom tool"})["session_id"]
    dead_end = {"text": "Raise the body limit of the proxy to four gigabytes.", "kind": "Option"}
    client.call("jot", dead_end | {"places": {"uri": "src/cache.py", "line": "4"}})
    client.call("jot", {"text": "It fails anyway.", "refutes": "s1", "confidence": "80.5"})
    for _ in ("first", "retried"):
        warnings = client.call("jot", dead_end | {"loud": "true", "key": "k"})["warnings"]
        assert "That was loud." in warnings
        assert any("s1" in warning for warning in warnings)  # the journal's, of the dead end
    client.call("jot", {"text": "Other input.", "key": "k"})
    client.call("jot", {"text": "no"})
    client.call("jot", {"text": "Lost.", "refutes": ["s99"]})
    client.call("jot", {"kind": "musing"})
    client.call("pair", {"name": "One of two."})
    client.call("look", {})
    client.call("look", {"name": "nosuchone"})
    client.restart()
    client.call("resume", {"session_id": session})
    client.call("where", {})
    client.call("end", {"name": "Done."})
    doomed = client.call("begin", {"name": "Doomed"})["session_id"]
    client.call("jot", {"text": "Soon gone."})
    client.call("drop", {"name": doomed})
