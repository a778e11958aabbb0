"""The files come from strangers. A bad one is named, and the rest works."""

import json
import os

import pytest

from seqthink.domain import limits
from seqthink.domain.steps import Step
from tests.origins.shared.team import forge
from tests.platforms import needs_fifo, needs_symlinks
from tests.support import refused

LATER = "2100-01-01T00:00:00+00:00"


def edit(path):
    path.write_bytes(path.read_bytes().replace(b"Second", b"Sekond"))


def link(path):
    elsewhere = path.parents[3] / path.name
    path.rename(elsewhere)
    path.symlink_to(elsewhere)


def pipe(path):
    path.unlink()
    os.mkfifo(path)


HARMS = {
    "not JSON": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "larger than 16 MiB": lambda path: os.truncate(path, limits.SHARED_FILE_BYTES + 1),
    "is missing": os.remove,
    "is a link": link,
    "not a regular file": pipe,
    "Upgrade seqthink": lambda path: path.write_text('{"format": "seqthink-shared"}'),
}


@pytest.fixture
def middle(one, two, shared):
    """The name of the second of three files. The third refutes s2."""
    one.agent.add_step(content="Second.")
    name = one.publish(shared).name
    one.agent.add_step(content="Third.", refutes="s2", based_on="s5")
    one.publish(shared)
    two.pull()
    return name


NEEDS = {link: needs_symlinks, pipe: needs_fifo}


@pytest.mark.parametrize(
    "cause", [pytest.param(cause, marks=NEEDS.get(harm, ())) for cause, harm in HARMS.items()]
)
def test_a_bad_file_is_named_and_the_rest_works(one, two, shared, middle, cause):
    assert "Second." in two.agent.resume()["brief"]
    HARMS[cause](two.folder / middle)
    resumed = two.agent.resume()
    [warning] = resumed["warnings"]
    assert warning.startswith(f".seqthink/shared/{middle}: ") and cause in warning
    assert "Second." not in resumed["brief"] and "Refuted by s6: Third." in resumed["brief"]
    assert "warnings" not in two.agent.resume()
    why = two.run("why", "cache.py")
    assert why.exit_code == 0 and middle in why.stderr
    verified = two.run("verify")
    assert verified.exit_code == 1 and middle in verified.stdout


def test_the_home_names_a_bad_file_too_and_its_next_share_fills_the_gap(one, two, shared, middle):
    one.git("rm", "-q", one.folder / middle)
    assert middle in one.run("resume").stderr
    assert one.journal.share(shared).step_count == 1
    one.publish(shared)
    two.pull()
    assert "Second." in two.brief() and two.journal.reader.view().shared_problems() == []


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data.rstrip(),
        lambda data: json.dumps(json.loads(data), indent="\t", sort_keys=True).encode(),
    ],
)
def test_line_ends_and_layout_do_not_matter(two, resave):
    [file], brief = two.folder.iterdir(), two.brief()
    file.write_bytes(resave(file.read_bytes()))
    (two.folder / "README.md").write_text("Not a session.")
    assert two.journal.reader.view().shared_problems() == [] and two.brief() == brief


def test_a_session_without_a_sound_file_says_why(two, shared):
    [file] = two.folder.iterdir()
    file.write_text("<<<<<<< HEAD")
    with refused("SESSION_CORRUPT", f"{file.name}: it is not JSON"):
        two.agent.resume(session_id=shared)
    assert two.journal.list_sessions() == []


@needs_symlinks
def test_a_linked_folder_is_neither_read_nor_written(two, tmp_path):
    two.folder.rename(tmp_path / "outside")
    two.folder.symlink_to(tmp_path / "outside", target_is_directory=True)
    resumed = two.agent.resume()
    assert resumed["session_id"] is None and "not a folder" in resumed["warnings"][0]
    with refused("INVALID_INPUT", "not a folder"):
        two.journal.share(two.journal.add_step(None, "Mine.").session_id)
    assert len(list((tmp_path / "outside").iterdir())) == 1


def stranger(member, *steps, **changes):
    first = 1 + max(changes.get("continues", {}).values(), default=0)
    steps = [s._replace(id=f"s{n}", at=LATER, version=1) for n, s in enumerate(steps, first)]
    file = min(member.folder.iterdir())
    return forge(file, **{"session": "stranger", "step_count": 0, "steps": steps} | changes)


@pytest.mark.parametrize("link", ["refutes", "resolves", "retracts"])
def test_a_step_that_was_never_shared_cannot_be_closed(one, shared, link):
    one.agent.add_step(kind="constraint", content="Kept to myself.")
    private = one.journal.add_step(None, "Also mine.", kind="decision").session_id
    stranger(one, Step("No.", **{link: [f"{shared}:s1", f"{shared}:s5", f"{private}:s1"]}))
    assert one.statuses(shared)["s1"] != "live"
    assert one.statuses(shared)["s5"] == one.statuses(private)["s1"] == "live"
    assert f"{private}:s1 decision: Also mine." in one.journal.recall().text
    assert "Kept to myself" not in one.run("export", "stranger").stdout


def test_nor_by_claiming_to_have_inherited_it(one, shared):
    one.agent.add_step(kind="option", content="Mine.", branch_id="b", branch_from_step_id="s1")
    forge(min(one.folder.iterdir()), version=9, steps=[Step("Mine.", id="s5", at=LATER)])
    rewind = Step("No.", supersedes=f"{shared}:s4", rewinds=True)
    stranger(one, Step("No.", abandons="b"), rewind, continues={shared: 5})
    assert list(one.statuses(shared).values()) == ["live", "live", "live", "superseded", "live"]
    assert shared in [each.id for each in one.journal.reader.view().sessions.resumable(9)]
    with refused("CONFLICT", "that log is a copy"):
        one.journal.share(shared)


@pytest.mark.parametrize(
    "changes",
    [
        {"title": 7},
        {"written_at": "yesterday"},
        {"continues": {"../x": 1}},
        {"continues": {"stranger": 1}},
        {"outcome": {"risks": "one"}},
        {"fingerprints": {"s1": [{"path": "a", "sha256": "", "lines": [2, 1]}]}},
        {"fingerprints": {"s1": [{"path": "a", "sha256": "", "lines": [1, 2**63]}]}},
    ],
)
def test_a_file_is_checked_like_an_import(two, shared, changes):
    file = stranger(two, Step("Fine."), **changes)
    [problem] = two.journal.reader.view().shared_problems()
    assert file.name in problem and "not well-formed" in problem
    assert [each.id for each in two.journal.list_sessions()] == [shared]


def test_links_in_a_circle_end(two):
    steps = [Step("Round.", "decision", based_on=[f"stranger:s{n}"], pinned=True) for n in (2, 1)]
    stranger(two, *steps)
    for words in (["why", "stranger:s2"], ["export", "stranger"], ["resume", "stranger"]):
        assert "Round." in two.run(*words).stdout


def test_a_cited_path_outside_the_project_is_not_opened(two, tmp_path):
    (tmp_path / "private.txt").write_text("private\n")
    paths = ["../private.txt", str(tmp_path / "private.txt")]
    sources = [{"uri": path, "fingerprint": {"path": path, "sha256": "0"}} for path in paths]
    stranger(two, Step("Look.", "decision", sources=sources))
    assert two.brief("stranger").count("private.txt missing") >= 1
    assert "changed" not in two.brief("stranger")


def test_an_edited_file_is_read_and_only_verify_reports_it(two, middle):
    edit(two.folder / middle)
    resumed = two.agent.resume()
    assert "Sekond." in resumed["brief"] and "warnings" not in resumed
    verified = two.run("verify")
    assert verified.exit_code == 1 and f"{middle}: it was edited" in verified.stdout
    (two.folder / middle).rename(
        two.folder / verified.stdout.split("rename it to ")[1].split()[0][:-1]
    )
    assert two.run("verify").exit_code == 0


def test_a_second_file_cannot_reword_a_step_in_silence(two, shared):
    step = Step("Keys may be any size.", "constraint", id="s1", at=LATER)
    file = forge(min(two.folder.iterdir()), version=2, steps=[step])
    line = next(line for line in two.brief().split("\n") if line.startswith("s1 "))
    assert "disagree" in line and "Keys stay under" in line and "Keys may be any size." in line
    named = two.run("verify").stdout
    assert all(each.name in named for each in two.folder.iterdir()) and file.name in named
