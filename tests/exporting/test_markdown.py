import re

import pytest
from markdown_it import MarkdownIt

from seqthink import Journal
from seqthink.exporting.markdown import render as to_markdown
from tests.exporting import samples


def sections(markdown):
    return dict(part.split("\n", 1) for part in markdown.split("\n## ")[1:])


@pytest.fixture
def session(store, project):
    samples.make_repository(project, "https://me:hunter2@github.com/example/uploader.git")
    with Journal(store, project=project) as journal:
        session_id = samples.investigation(journal)
        journal.finalize_session(session_id, {"outcome": "Fixed.", "evidence_step_ids": ["s8"]})
        return journal.load(session_id)


def test_a_reviewer_finds_each_thing_in_its_section(session):
    markdown = to_markdown(session)
    found = sections(markdown)
    link = f"(https://github.com/example/uploader/blob/{samples.COMMIT}/src/chunks.py#L41-L44)"
    assert next(iter(found)) == "Outcome"
    assert "Fixed." in found["Outcome"] and "It fails without the proxy" in found["Outcome"]
    assert "Widen the offset" in found["Decisions"] and link in found["Decisions"]
    assert "Raise" not in found["Decisions"]
    assert "Raise" in found["Recheck"] and "rests on s3, refuted by s8" in found["Recheck"]
    assert "Refuted by **s8** (evidence): It fails" in found["Ruled out"]
    assert "Abandoned by **s12**" in found["Ruled out"]
    assert "stored manifests" in found["Open"]
    assert "resolved by s8" in found["Settled or revised"]
    assert "```mermaid" in found["Graph"] and session.head in found["Graph"]
    assert "hunter2" not in markdown


def test_every_step_has_exactly_one_entry():
    session = samples.tangled(150)
    leads = re.findall(r"^(?:- )?(\*\*s\d+\*\*)", to_markdown(session), re.MULTILINE)
    assert sorted(leads) == sorted(f"**{step.id}**" for step in session.history.steps)


def test_a_chain_of_thoughts_reads_in_order(journal, tools):
    for number, text in enumerate(["First.", "Second.", "Second, better.", "So."], 1):
        revision = {"isRevision": True, "revisesThought": 2} if number == 3 else {}
        session_id = tools.sequentialthinking(
            thought=text,
            thoughtNumber=number,
            totalThoughts=4,
            nextThoughtNeeded=number < 4,
            **revision,
        )["sessionId"]
    found = sections(to_markdown(journal.load(session_id)))
    assert list(found) == ["Conclusion", "Thoughts", "Graph"]
    assert found["Thoughts"].strip().split("\n\n") == [
        "**s1** First.",
        "**s2** (superseded by s3) Second.",
        "**s3** (revises s2) Second, better.",
        "**s4** (conclusion) So.",
    ]
    assert "s1 --- s2" in found["Graph"]


def test_a_models_analysis_is_marked_as_one(session):
    session.analyses["s13"] = [{"step": "s13", "stage": "analysis", "model": "m1", "text": "Hm."}]
    assert "**A model's analysis** (`m1`): Hm." in sections(to_markdown(session))["Decisions"]


def test_hostile_notes_add_no_structure(journal):
    markdown = to_markdown(journal.load(samples.hostile(journal)))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    ours = {"heading", "paragraph", "bullet_list", "list_item", "inline", "fence", "hr"}
    assert {token.type.removesuffix("_open").removesuffix("_close") for token in tokens} == ours
    assert [token.info for token in tokens if token.info] == ["mermaid"]
    assert [token.tag for token in tokens].count("h1") == 2
    headings = [tokens[at + 1].content for at, t in enumerate(tokens) if t.tag == "h2"][::2]
    assert headings == ["Outcome", "Decisions", "Ruled out", "Notes", "Settled or revised", "Graph"]
    for child in (child for token in tokens for child in token.children or ()):
        assert child.type in ("text", "code_inline", "hardbreak", "strong_open", "strong_close")
        assert child.type != "text" or not samples.forge_would_act_on(child.content)
