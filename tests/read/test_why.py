"""`why PATH` and `why --diff`."""

import json

import pytest

from seqthink.read.why import citing
from tests.read.conftest import UPLOAD
from tests.repo.clones import git
from tests.support import Tools, command


@pytest.fixture
def why(store):
    return lambda *arguments: command("why", *arguments, store=store)


def step_ids(result):
    return [found["step_id"] for found in json.loads(result.stdout)]


def test_a_line_is_explained_with_grounds_and_verdicts(first, why, journal):
    later = journal.add_step(None, "Wait a fixed second.", supersedes=f"{first}:s4").session_id
    shown = why("src/upload.py:12").stdout
    assert shown.startswith("2 steps cite src/upload.py:12.")
    assert f"{first}:s4 decision  superseded by {later}:s1" in shown
    assert "The wire format must not change." in shown
    assert "Wait a fixed second." in shown
    assert "Why do large uploads fail?" in shown
    assert why("src/upload.py:1").stdout.startswith("No step cites src/upload.py:1.\n\nHistory")


def test_json_has_todays_path_and_lines(first, why, repository, journal, monkeypatch):
    journal.add_step(None, "All of it.", sources="src/other.py")
    (repository / "src/upload.py").rename(repository / "src/transfer.py")
    (repository / "src/transfer.py").write_text("\n" + UPLOAD)
    monkeypatch.chdir(repository / "src")
    assert json.loads(why("transfer.py:14", "--json").stdout)[0] == {
        "session_id": first,
        "step_id": "s4",
        "kind": "decision",
        "status": "live",
        "text": "Back off exponentially.",
        "source": {"path": "src/transfer.py", "lines": [12, 14], "state": "moved"},
    }
    assert json.loads(why("other.py", "--json").stdout)[0]["source"]["lines"] == [1, 1]
    assert len(step_ids(why(".", "--json"))) == 5


def test_a_deleted_file_can_still_be_asked_about(first, why, repository):
    (repository / "src/upload.py").unlink()
    found = json.loads(why("src/upload.py", "--json").stdout)
    assert {each["source"]["state"] for each in found} == {"missing"}


def test_diff_lists_only_commitments_and_dead_ends_whose_lines_change(first, why, repository):
    base = git(repository, "branch", "--show-current")
    git(repository, "switch", "-qc", "work")
    file = repository / "src/upload.py"
    file.write_text("# This only moves the lines.\n" + UPLOAD)
    assert why("--diff", base, "--fail").exit_code == 0
    file.write_text(UPLOAD.replace("2**", "3**"))
    git(repository, "commit", "-qam", "Back off faster")
    assert step_ids(why("--diff", base, "--json")) == ["s4"]
    file.write_text(UPLOAD.replace("+ chunk", "+ gzip(chunk)"))
    assert step_ids(why("--diff", base, "--json")) == ["s1", "s2"]
    shown = why("--diff", base, "--markdown", "--fail")
    assert shown.exit_code == 1
    assert "- **Constraint** at `src/upload.py:6-8`: The wire format" in shown.stdout
    assert "  - Refuted by: Video does not shrink." in shown.stdout


def test_markdown_keeps_text_inert_and_secret(repository, journal, why):
    text = "Ask @everyone <b>now</b> for ghp_" + "a1B2" * 9
    journal.add_step(None, text, kind="decision", sources="src/other.py")
    shown = why("src/other.py", "--markdown").stdout
    assert r"Ask `@everyone` \<b\>now\</b\> for \[REDACTED\]" in shown


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Give a step, a path or --diff"),
        (["src", "--diff", "HEAD"], "only one"),
        (["--diff", "nowhere"], "git knows no branch"),
        (["/etc/passwd"], "outside this project"),
        (["s1", "--fail"], "for a path or --diff"),
        (["src", "--at", "3"], "as they are today"),
    ],
)
def test_a_wrong_use_says_what_to_do(first, why, arguments, said):
    result = why(*arguments)
    assert result.exit_code
    assert said in result.stderr


def test_grounds_are_loaded_from_other_sessions_only_as_deep_as_they_are_shown(repository, journal):
    references = []
    for number in range(6):
        agent = Tools(journal)
        session_id = agent.create_session(title=f"Finding {number}")["session_id"]
        sources = ["src/other.py"] if number == 5 else []
        agent.add_step(content="So.", kind="evidence", based_on=references[-1:], sources=sources)
        references.append(f"{session_id}:s1")
    _, (citation,) = citing(journal.reader.view(), "src/other.py", 2)
    assert list(citation.history.by_id) == references[3:]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["src/uplaod.py:3"], 0, "There is no 'src/uplaod.py' in"),
        (["src/other.py"], 0, "has no notes"),
        (["src/other.py:1", "--json"], 0, "has no notes"),
        (["src/upload.py:1"], 0, "Other lines of it have notes"),
        (["Makefile"], 1, "Nor is there a file 'Makefile'"),
        (["src/upload.py", "99999999999"], 1, "`seqthink why src/upload.py:99999999999`"),
        (["src/upload.py", "6-8"], 1, "`seqthink why src/upload.py:6-8`"),
        (["s1", "6-8"], 1, "there is no session '6-8'"),
    ],
)
def test_finding_nothing_names_the_cause(first, why, arguments, exit_code, said):
    result = why(*arguments)
    assert result.exit_code == exit_code
    assert said in result.stderr


def test_a_line_number_that_happens_to_match_a_session_still_gets_the_hint(why, journal):
    journal.create_session("Port to Python 3.10")
    assert "`seqthink why setup.py:10`" in why("setup.py", "10").stderr
