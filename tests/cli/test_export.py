import os

import pytest

from seqthink.storage.disk import OsDisk
from tests.exporting.samples import KEY
from tests.platforms import needs_symlinks
from tests.support import command


@pytest.fixture
def log(journal, store):
    session = journal.create_session("Rotate the keys")
    journal.add_step(session, f"The old key is {KEY}.")
    return store / "sessions" / f"{session}.jsonl"


def test_markdown_goes_to_stdout_and_the_count_to_stderr(store, log):
    before = log.read_bytes()
    result = command("export", store=store)
    assert result.stdout.startswith("# Rotate the keys\n") and KEY not in result.stdout
    assert result.stderr == "Redacted 1 secret.\n"
    assert log.read_bytes() == before and not list((store / "calls").iterdir())


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("a.md", [], "# Rotate"),
        ("a.html", [], "<!doctype html>"),
        ("a.mmd", [], "flowchart"),
        ("a.json", [], "{\n"),
        ("a.jsonl", ["--no-redact"], '{"seq":1'),
        ("a.md", ["--format", "mermaid"], "flowchart"),
    ],
)
def test_the_suffix_or_the_option_picks_the_format(store, project, log, name, options, start):
    result = command("export", "rotate", "-o", name, *options, store=store)
    assert (result.exit_code, result.stdout) == (0, "")
    assert f"Wrote 1 step of {log.stem} to {name}." in result.stderr
    assert os.listdir(project) == [name]
    assert (project / name).read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize("options", [[], ["--format", "json"], ["--format", "jsonl"]])
def test_an_unredacted_export_warns(store, log, options):
    result = command("export", "--no-redact", *options, store=store)
    assert KEY in result.stdout
    assert "not redacted and holds 1 likely secret" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["-o", "a.jsonl"], 1, "INVALID_INPUT: the log holds 1 likely secret"),
        (["-o", "a.pdf"], 2, "names no format"),
        (["-o", "missing/a.md"], 1, "NOT_FOUND: No such file or directory ('missing/a.md')"),
        (["-o", ".", "--format", "md"], 1, "not a regular file"),
        (["absent", "-o", "a.md"], 1, "UNKNOWN_SESSION"),
    ],
)
def test_a_refusal_writes_nothing(store, project, log, arguments, exit_code, message):
    result = command("export", *arguments, store=store)
    assert result.exit_code == exit_code and message in result.stderr
    assert os.listdir(project) == []


@needs_symlinks
def test_a_log_is_never_overwritten(store, project, log):
    before = log.read_bytes()
    (project / "link.md").symlink_to(log)
    assert "among the store's logs" in command("export", "-o", "link.md", store=store).stderr
    assert log.read_bytes() == before


def test_a_failed_write_keeps_the_old_file(store, project, log, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (project / "a.md").write_text("old")
    monkeypatch.setattr(OsDisk, "rename", fail)
    result = command("export", log.stem, "-o", "a.md", store=store)
    assert result.exit_code == 1 and "No space left" in result.stderr
    assert os.listdir(project) == ["a.md"] and (project / "a.md").read_text() == "old"
