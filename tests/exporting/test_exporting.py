import json
from unittest.mock import Mock

import orjson
import pytest

from seqthink.domain import redaction
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.steps import Step
from seqthink.exporting import FORMATS, export, format_of
from tests.exporting.samples import KEY
from tests.storage.logs import add_analysis
from tests.support import command, refused

FOR_PEOPLE = ("md", "html", "mermaid", "summary")


@pytest.fixture
def leaky(journal):
    """A secret in each of 16 places."""
    session = journal.create_session(f"Title {KEY}")
    journal.add_step(session, f"{'x' * 45} {KEY}", request_id="first")  # across the graph's cut
    everywhere = Step(
        "Plain.",
        branch=f"b {KEY}",
        forks_from="s1",
        stage=f"s {KEY}",
        tags=[KEY],
        axioms=[KEY],
        challenged=[KEY],
        label=KEY,
        sources=[{"uri": f"https://example.invalid/?k={KEY}", "locator": KEY, "excerpt": KEY}],
        details={KEY: [{"password": "Zq7Lm"}]},
    )
    journal.add_steps(session, [everywhere])
    add_analysis(journal, session, "s1", KEY)
    journal.finalize_session(session, {"outcome": KEY, "risks": [KEY]})
    return session


def log_of(store, session):
    return store / "sessions" / f"{session}.jsonl"


@pytest.mark.parametrize(
    ("path", "format"),
    [("a.MD", "md"), ("a.b.htm", "html"), ("a.mmd", "mermaid"), ("a.jsonl", "jsonl"), ("md", None)],
)
def test_format_of(path, format):
    assert format_of(path) == format


@pytest.mark.parametrize("format", [*FOR_PEOPLE, "json"])
def test_no_part_of_a_secret_survives(journal, leaky, format):
    exported = export(journal, leaky, format)
    assert b"Zq7" not in exported.content and b"sk-proj" not in exported.content
    assert exported[1:] == (2, 16, [])


@pytest.mark.parametrize("format", FORMATS)
def test_an_unredacted_export_warns(journal, leaky, format):
    exported = export(journal, leaky, format, redact=False if format in FOR_PEOPLE else None)
    assert b"sk-proj" in exported.content
    assert exported.redactions == 0
    assert "16 likely secrets" in exported.warnings[0]


def test_a_redacted_archive_imports(journal, tmp_path):
    session = journal.create_session("t" * 485 + " password=abcd")  # its mark is longer
    journal.add_step(session, "Start.")
    for name in (KEY, KEY + "2"):
        journal.add_step(session, "Try.", branch=name, forks_from="s1")
    journal.add_step(session, "Drop the first.", abandons=KEY)
    path = tmp_path / "archive.json"
    path.write_bytes(export(journal, session, "json", redact=True).content)
    assert command("import", path, store=tmp_path / "other").exit_code == 0
    again = command("export", session, "--format", "json", store=tmp_path / "other").stdout
    statuses = [step["status"] for step in json.loads(again)["steps"]]
    assert statuses == ["live", "abandoned", "live", "live"]


def test_the_log_is_refused_for_a_secret_in_a_refused_call(journal, tools):
    session = tools.add_step(content="Start.")["session_id"]
    with refused("INVALID_REFERENCE"):
        tools.add_step(content=KEY, based_on=["s9"])
    with refused("INVALID_INPUT", "1 likely secret.*--no-redact"):
        export(journal, session, "jsonl")
    assert export(journal, session, "jsonl", redact=False).warnings
    assert not export(journal, session, "json").warnings


@pytest.mark.parametrize("redact", [None, False])
@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_the_projects_path_stays_private(journal, project, format, redact):
    (project / "a.py").write_text("x\n")
    text = f"See {project}/a.py in {project}."
    receipt = journal.add_step(None, text, sources=[f"{project}/a.py:1", f"file://{project}/b.py"])
    content = export(journal, receipt.session_id, format, redact=redact).content.decode()
    assert "See a.py in .." in content
    assert project.parent.name not in content


def test_only_the_project_itself_is_made_relative():
    text = "/srv/api-old/x /old/srv/api/x /app/login"
    assert Scrubber(["/srv/api", "/app"]).text(text) == text


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_session_exports_what_precedes_the_damage(journal, store, format):
    session = journal.add_step(None, "Before.").session_id
    for text in ("Harmed.", "Beyond."):
        journal.add_step(session, text)
    log = log_of(store, session)
    log.write_bytes(log.read_bytes().replace(b"Harmed", b"Edited"))
    exported = export(journal, session, format)
    assert b"Before." in exported.content
    assert b"Edited" not in exported.content and b"Beyond" not in exported.content
    assert exported.step_count == 1
    assert "line 2" in exported.warnings[0]


@pytest.mark.parametrize("ending", [b"\n", b"", b'\n{"seq":2,"at', b"\0\0"])
def test_the_log_is_verbatim_up_to_its_last_whole_line(journal, store, ending):
    session = journal.add_step(None, "One\u2028line.").session_id
    log = log_of(store, session)
    whole = log.read_bytes()
    log.write_bytes(whole[:-1] + ending)
    assert export(journal, session, "jsonl") == (whole, 1, 0, [])


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_session_exports_and_an_unknown_one_does_not(journal, format):
    exported = export(journal, journal.create_session("Empty"), format)
    assert exported.content and exported.step_count == 0
    with refused("UNKNOWN_SESSION"):
        export(journal, "../nothing", format)


def test_an_unknown_format_is_refused(journal):
    with refused("INVALID_INPUT", "md, html"):
        export(journal, journal.create_session("Empty"), "pdf")


def test_the_log_is_exported_in_one_pass_without_a_costly_pattern(journal, monkeypatch):
    session = journal.create_session("Goal")
    for _ in range(4):
        journal.add_step(session, "The cache key omits the locale.")
    monkeypatch.setattr(redaction, "_assigned", Mock(side_effect=AssertionError))
    monkeypatch.setattr(orjson, "loads", parse := Mock(wraps=orjson.loads))
    exported = export(journal, session, "jsonl")
    assert parse.call_count == exported.content.count(b"\n") == 5
