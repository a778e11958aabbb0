import os

import pytest

from seqthink import Journal, Step
from seqthink.domain import limits
from seqthink.repo.sources import files, parse_source
from tests.platforms import WINDOWS, needs_symlinks

CODE = "import os\n\ndef secret_name():\n    return 1\n"


@pytest.fixture
def cited(journal, project):
    (project / "a.py").write_text(CODE)
    journal.add_step(None, "It returns one.", kind="decision", sources="a.py:3-4")
    return project / "a.py"


@pytest.mark.parametrize(
    ("text", "uri", "locator"),
    [
        ("src/a.py:10-20", "src/a.py", "10-20"),
        ("src/a.py:7", "src/a.py", "7"),
        ("src/a.py:7:12", "src/a.py", "7:12"),
        ("src/a.py#L10-L20", "src/a.py", "L10-L20"),
        ("C:\\src\\a.py:3", "C:\\src\\a.py", "3"),
        ("http://localhost:8080", "http://localhost:8080", None),
        ("the user said so", "the user said so", None),
    ],
)
def test_a_plain_source(text, uri, locator):
    source = parse_source(text)
    assert (source["uri"], source.get("locator")) == (uri, locator)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (CODE + "more = 2\n", "## Decisions\ns1 It returns one. [a.py:3-4]"),
        (CODE.replace("\n", "\r\n"), "## Decisions\ns1 It returns one. [a.py:3-4]"),
        ("# top\n\n" + CODE, "## Decisions\ns1 It returns one. (a.py:3-4 moved to 5-6)"),
        (CODE.replace("1", "2"), "s1 It returns one. (a.py:3-4 changed)"),
        ("", "s1 It returns one. (a.py:3-4 changed)"),
        (None, "s1 It returns one. (a.py:3-4 missing)"),
    ],
)
def test_cited_lines_are_watched(journal, cited, now, expected):
    assert journal.resume().text.endswith("[a.py:3-4]")
    cited.unlink()
    if now is not None:
        cited.write_bytes(now.encode())
    assert journal.resume().text.endswith(expected)


def test_confirming_a_step_accepts_its_source_as_it_is_then(journal, cited):
    cited.write_text(CODE.replace("1", "1  # one"))
    session_id = journal.resume().session_id
    journal.add_step(session_id, "Only a comment.", kind="observation", confirms="s1")
    assert "Recheck" not in journal.resume().text
    cited.write_text(CODE.replace("1", "2"))
    assert "(confirmed by s2; a.py:3-4 changed)" in journal.resume().text


def test_a_files_text_is_never_stored(cited, store):
    assert b"secret_name" not in next((store / "sessions").iterdir()).read_bytes()


def test_only_regular_files_inside_the_project_are_fingerprinted(journal, project, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    names = ["../outside.txt", str(tmp_path / "outside.txt"), ".", "a\0b"]
    if not WINDOWS:
        (project / "link.txt").symlink_to(tmp_path / "outside.txt")
        os.mkfifo(project / "pipe.txt")
        names += ["link.txt", "pipe.txt"]
    receipt = journal.add_step(None, "x", sources=[*names, "https://example.com/a.py", "a talk"])
    assert not any("fingerprint" in source for source in receipt.steps[0].sources)
    assert not receipt.warnings


@needs_symlinks
def test_a_file_that_becomes_a_link_out_of_the_project_is_missing(journal, cited, tmp_path):
    cited.rename(tmp_path / "a.py")
    cited.symlink_to(tmp_path / "a.py")
    assert "a.py:3-4 missing" in journal.resume().text


def test_a_citation_that_cannot_be_watched_gets_a_warning(journal, cited, project):
    (project / "big.log").write_bytes(b"x" * (limits.SOURCE_FILE_BYTES + 1))
    warnings = journal.add_step(None, "x", sources=["src/no.py", "a.py:90", "big.log"]).warnings
    for warning, cause in zip(warnings, ["not exist", "only 4 lines", "2 MiB"], strict=True):
        assert cause in warning


def test_without_source_checks_no_file_is_looked_at(cited, store, project):
    cited.unlink()
    blind = Journal(store, project=project, check_sources=False)
    assert "missing" not in blind.resume().text
    assert not blind.add_step(None, "x", sources="a.py").warnings


def test_a_changed_line_is_not_taken_for_its_twin(journal, project):
    code = "def a():\n    return False\ndef b():\n    return False\n"
    (project / "a.py").write_text(code)
    journal.add_step(None, "a is false.", sources="a.py:2")
    (project / "a.py").write_text("\n" + code)
    assert "a.py:2 moved to 3" in journal.resume().text
    (project / "a.py").write_text(code.replace("False", "True", 1))
    assert "a.py:2 changed" in journal.resume().text


def test_a_write_and_a_brief_each_read_a_cited_file_once_and_without_the_lock(
    journal, project, monkeypatch
):
    session_id = journal.create_session("Goal")
    reads, read_bytes = [], files._read_bytes

    def reading(path):
        with journal.store.lock("sessions", session_id, wait=0):  # refused if the lock is held
            reads.append(os.path.basename(path))
        return read_bytes(path)

    monkeypatch.setattr(files, "_read_bytes", reading)
    lines = "".join(f"value_{n} = {n}\n" for n in range(50))
    (project / "a.py").write_text(lines)
    cites = [[parse_source(f"a.py:{n}")] for n in range(1, 51)]
    journal.add_steps(session_id, [Step("x", kind="decision", sources=each) for each in cites])
    assert reads == ["a.py"]
    (project / "a.py").write_text("# top\n" + lines)
    assert "a.py:50 moved to 51" in journal.resume(session_id).text
    assert reads == ["a.py"] * 2
    journal.add_step(session_id, "They hold.", confirms=[f"s{n}" for n in range(1, 51)])
    assert reads == ["a.py"] * 3
