import json
import re
import subprocess

import pytest

from seqthink.domain.history import History
from seqthink.domain.steps import Step
from seqthink.domain.text import one_line
from seqthink.exporting.mermaid import to_mermaid
from tests import peers
from tests.exporting import samples, teamwork

PARSE = """
import { JSDOM } from "jsdom";
import { readFileSync } from "node:fs";
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");
const charts = [];
for (const text of JSON.parse(readFileSync(0, "utf8"))) {
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  charts.push({ nodes: [...db.getVertices().keys()], edges: db.getEdges().length });
}
console.log(JSON.stringify(charts));
"""


def densest():
    history = History()
    for n in range(1, 201):
        earlier = [f"s{m}" for m in range(max(1, n - 20), n)]
        history.add(Step("{" * 99, "next_action", "}" * 99, resolves=earlier, id=f"s{n}"))
    return history


def test_links_and_fates_are_drawn(journal):
    chart = to_mermaid(journal.load(samples.investigation(journal)).history)
    assert re.search(r's3\["s3 hypothesis, refuted<br/>The proxy .*"\]:::ruledOut', chart)
    assert re.search(r"s4\[.*:::recheck", chart)
    for edge in ("s3 --> s4", "s3 -. refuted by .-> s8", "s7 -. abandoned by .-> s12"):
        assert edge in chart


def test_a_chart_stays_within_mermaids_limits_and_says_what_it_left_out():
    chart = to_mermaid(densest())
    assert len(chart) < 50_000
    assert chart.count(".->") <= 500
    assert re.search(r"Not drawn: 120 steps and [\d,]+ links", chart)


def test_long_names_make_a_chart_hold_fewer_steps():
    author = {"role": "person", "name": "{" * 99}
    steps = [step._replace(author=author) for step in densest().steps]
    assert 30_000 < len(to_mermaid(History(steps))) < 50_000


def test_an_early_decision_outlasts_later_notes():
    history = History()
    for n in range(1, 201):
        history.add(Step("text", "decision" if n == 5 else "note", id=f"s{n}"))
    assert re.findall(r"(s\d+)\[", to_mermaid(history, 4)) == ["s1", "s5", "s199", "s200"]


@pytest.mark.node
def test_the_real_mermaid_finds_the_steps_and_nothing_else(journal):
    hostile = journal.load(samples.hostile(journal)).history
    histories = [hostile, History(), densest(), samples.tangled(500).history]
    histories.append(journal.load(teamwork.record(journal)[1]).history)
    charts = [to_mermaid(history) for history in histories]
    output = subprocess.check_output(
        [peers.node(), "--input-type=module", "-e", PARSE],
        input=json.dumps(charts).encode(),
        cwd=peers.installed(peers.NODE_MODULES.parent),
    )
    parsed = json.loads(output)
    assert parsed[0] == {
        "nodes": [step.id for step in hostile.steps],
        "edges": sum(len(step.links()) for step in hostile.steps),
    }
    assert [len(chart["nodes"]) for chart in parsed[1:]] == [1, 81, 81, 12]


@pytest.mark.node
@pytest.mark.browser
def test_the_real_mermaid_draws_each_note_as_its_text(chromium):
    history = History()
    for n, note in enumerate(samples.HOSTILE, 1):
        history.add(Step(note, id=f"s{n}"))
    page = chromium.new_page()
    page.add_script_tag(path=peers.installed(peers.NODE_MODULES / "mermaid/dist/mermaid.min.js"))
    draw = "async (text) => { document.body.innerHTML = (await mermaid.render('g', text)).svg }"
    page.evaluate(draw, to_mermaid(history))
    labels = [text.replace("\u200b", "") for text in page.locator(".node p").all_text_contents()]
    assert labels == [f"{step.id} note{one_line(step.text, 60)}" for step in history.steps]
    assert page.locator(".node p :not(br)").count() == 0
