"""`why --diff` judges a change by what held at its base."""

import json
import shutil

import pytest

from seqthink import Step
from seqthink.domain import limits
from tests.read.test_holding import NEW, OLD, Clone, session_of
from tests.repo.repositories import needs_git, write

pytestmark = needs_git

RULE = "Four workers at most: the licence allows no more."


class Team(Clone):
    def shared(self, text, kind="decision", **fields):
        reference = self.note(text, kind, **fields)
        with self.journal() as journal:
            journal.share(session_of(reference))
        return reference

    def file_of(self, reference):
        (path,) = (self.root / ".seqthink/shared").glob(f"*{session_of(reference)}*")
        return path

    def diff(self, base="main"):
        with self.journal() as journal:
            return journal.why_diff(base)

    def judged(self, base="main"):
        return {
            f.card.id: (f.touched, f.outcome or (f.confirmed_by and "confirmed"), f.fails)
            for f in self.diff(base).findings
        }

    def ci(self, *options):
        """A fresh clone with a detached HEAD and no store."""
        self.git("config", "uploadpack.allowFilter", "true")
        clone = self.clone("ci", *options)
        clone.git("checkout", "-q", "--detach")
        return Team(clone.root, clone.store)

    def judged_here_and_in_ci(self):
        self.commit()
        judged = self.judged()
        assert self.ci().judged("origin/main") == judged
        return judged


@pytest.fixture
def app(project, store):
    team = Team(project, store)
    team.git("init", "-qb", "main")
    team.edit(OLD)
    team.commit("Begin")
    return team


def fork_after(app, kind="constraint", **fields):
    reference = app.shared(RULE, kind, **fields)
    app.commit("Share")
    app.git("checkout", "-qb", "work")
    return reference


@pytest.mark.parametrize(
    ("kind", "link", "outcome", "fails"),
    [
        ("decision", None, None, True),
        ("decision", "refutes", "closed", False),
        ("dead_end", None, None, True),
        ("dead_end", "refutes", "closed", False),
        ("constraint", "confirms", "confirmed", False),
        ("constraint", "supersedes", "closed", True),
        ("constraint", "retracts", "closed", True),
    ],
)
def test_changed_lines_need_an_answer(app, kind, link, outcome, fails):
    rule = fork_after(app, kind)
    app.edit(NEW)
    if link:
        app.shared("Checked.", "note", **{link: rule if link == "supersedes" else [rule]})
    assert app.judged_here_and_in_ci() == {rule: (True, outcome, fails)}


@pytest.mark.parametrize(
    ("link", "target", "outcome"),
    [("confirms", 1, "confirmed"), ("supersedes", 0, "closed"), ("retracts", 1, "closed")],
)
def test_a_dead_end_is_answered_through_either_of_its_steps(app, link, target, outcome):
    option = app.note("Scale by load.", "option", sources=[], finalize=False)
    reason = app.note("It thrashes.", "evidence", session_of(option), refutes=["s1"])
    app.git("checkout", "-qb", "work")
    app.edit(NEW)
    assert app.judged() == {option: (True, None, True)}
    reference = (option, reason)[target]
    app.note("Checked.", "note", **{link: reference if link == "supersedes" else [reference]})
    assert app.judged() == {option: (True, outcome, False)}


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        (None, None, "removed"),
        ("Four workers at most:", "Forty workers at most:", "reworded"),
        ('"constraint"', '"note"', "reworded"),
        ('"constraint"', "constraint", "removed"),
    ],
)
def test_a_constraint_cannot_be_hidden_by_changing_its_file(app, old, new, outcome):
    file = app.file_of(rule := fork_after(app, sources=[]))
    if old:
        file.write_text(file.read_text().replace(old, new))
    else:
        file.unlink()
    assert app.judged_here_and_in_ci() == {rule: (False, outcome, True)}


def test_a_bad_file_that_would_silence_a_session_removes_its_constraint(app):
    file = app.file_of(rule := fork_after(app))
    file.with_name(f"{file.stem[:-4]}0000.json").write_text("{")
    app.commit()
    assert app.ci().judged("origin/main") == {rule: (False, "removed", True)}


def test_what_the_base_did_since_the_fork_binds_and_is_not_the_changes(app):
    old = fork_after(app, "decision")
    app.edit(NEW)
    app.commit("Scale by load")
    app.git("checkout", "-q", "main")
    later = app.shared("Never more than four.", "constraint", supersedes=old)
    app.shared("Check first.", "constraint", sources=["pool.py:2"])
    app.commit("Share more")
    app.git("checkout", "-q", "work")
    assert app.judged_here_and_in_ci() == {later: (True, None, True)}
    app.note("Not so.", "note", sources=[], retracts=[later])
    assert app.judged()[later] == (True, "closed", True)


def test_a_file_that_was_only_saved_again_does_not_undo_the_bases_edit(app):
    file = app.file_of(fork_after(app))
    app.git("checkout", "-q", "main")
    file.write_text(file.read_text().replace("Four", "Five"))
    app.commit("Five")
    app.git("checkout", "-q", "work")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert not Team(app.root, app.store.with_name("other")).judged()


@pytest.mark.parametrize("base", ["HEAD", "main"])
def test_work_that_is_not_committed_belongs_to_the_change(app, base):
    rule = app.note(RULE, "constraint")
    app.edit(NEW)
    new = app.note("Scale by load.", supersedes=rule)
    assert app.judged(base) == {rule: (True, "closed", True), new: (False, "added", False)}
    app.commit()
    assert app.judged(base) == {}


def test_a_confirmation_answers_only_the_change_that_brings_it(app):
    rule = app.note(RULE, "constraint")
    app.note("It holds.", "note", confirms=[rule])
    app.edit(NEW)
    assert app.judged() == {rule: (True, None, True)}


def test_another_branchs_steps_do_not_bind_and_a_revert_removes_its_own(app):
    rule = app.spike(kind="constraint")
    app.edit("    size = 1")
    assert app.judged() == {}
    app.git("checkout", "-q", ".")
    app.squash()
    app.git("checkout", "-qb", "undo")
    app.git("revert", "--no-edit", "HEAD")
    assert app.judged() == {rule: (True, "removed", True)}


def test_a_shallow_clone_of_the_merge_is_enough(app):
    rule = fork_after(app)
    app.edit(NEW)
    app.commit()
    app.git("checkout", "-q", "main")
    app.git("merge", "-q", "--no-ff", "-m", "Merge", "work")
    assert app.ci("--depth=2").judged("HEAD^1") == {rule: (True, None, True)}


def test_a_blobless_clone_fails_only_on_what_it_cannot_check(app, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    app.shared("Check first.", sources=["pool.py:2"])
    gone = app.shared("Log to stderr.", sources=[])
    rule = fork_after(app)
    app.edit(NEW)
    (lost := app.file_of(gone)).unlink()
    app.commit()
    ci = app.ci("--filter=blob:none")
    diff = ci.diff("origin/main")
    assert [(each.card.id, each.unchecked) for each in diff.findings] == [(rule, True)]
    assert [*diff.unchecked] == ["pool.py", f".seqthink/shared/{lost.name}"]
    ci.git(*diff.unchecked["pool.py"].split("`")[1].split()[1:])
    assert ci.judged("origin/main") == {rule: (True, None, True), gone: (False, "removed", False)}


def test_a_file_that_is_too_large_fails_whatever_the_change_says(app):
    rows = "insert into t values (1);\n" * (limits.SOURCE_FILE_BYTES // 20)
    write(app.root, "rows.sql", rows)
    app.commit()
    rule = app.note("Never renumber.", sources=["rows.sql:3-5"])
    write(app.root, "rows.sql", rows)
    assert app.judged() == {}
    write(app.root, "rows.sql", rows + "commit;\n")
    app.note("It holds.", "note", sources=[], confirms=[rule])
    assert app.judged() == {rule: (True, "confirmed", True)}
    assert "larger than 2 MiB" in app.diff().unchecked["rows.sql"]


def test_a_submodule_is_compared_too_or_named_if_it_is_not_there(app):
    shutil.copytree(app.root, app.root.with_name("lib"))
    app.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "lib")
    app.commit()
    app.shared("Check first.", sources=["lib/pool.py:2"])
    rule = fork_after(app, sources=["lib/pool.py:3"])
    app.edit(NEW, "lib/pool.py")
    assert app.judged() == {rule: (True, None, True)}
    Clone(app.root / "lib", app.store).commit()
    app.commit()
    assert app.judged() == {rule: (True, None, True)}
    assert "submodule" in app.ci().diff("origin/main").unchecked["lib/pool.py"]


def test_json_lists_touched_citations_and_the_rest_only_when_asked(app):
    pinned = app.note("No new dependencies.", "constraint", sources=[], pinned=True)
    rule = fork_after(app, "decision")
    app.edit(NEW)
    new = app.note("Scale by load.", sources=[], supersedes=rule, retracts=[pinned])
    (item,) = json.loads(app.run("why", "--diff", "main", "--json").stdout)
    assert (item["status"], item["source"]["path"]) == ("live", "pool.py")
    assert item["diff"] == {
        "lines": "changed",
        "outcome": "closed",
        "closed_by": new,
        "confirmed_by": None,
        "fails": False,
    }
    listed = json.loads(app.run("why", "--diff", "main", "--json", "--all").stdout)
    assert [(each["diff"]["outcome"], each["source"] is None) for each in listed] == [
        ("closed", True),
        ("added", True),
        ("closed", False),
    ]


@pytest.mark.parametrize("form", [[], ["--markdown"]])
def test_the_report_says_what_is_overturned_touched_and_added(app, form):
    app.note("Check first.", sources=["pool.py:2-3"])
    rule = fork_after(app)
    app.edit(NEW)
    app.note("Scale by load, ghp_" + "a1B2" * 9, supersedes=rule)
    shown = app.run("why", "--diff", "main", "--fail", *form)
    assert shown.exit_code == 1 and "ghp_" not in shown.stdout
    assert "superseded by" not in shown.stdout.partition("Touches")[0]
    rest = " ".join(shown.stdout.split())
    for part in (
        "2 steps need attention.",
        "The change overturns 1 step, touches 1 and adds 1.",
        *("Overturns", RULE, "The change supersedes it: Scale by load"),
        *("Touches", "Check first.", "does not confirm it"),
        *("Adds", "Scale by load", "--confirms"),
    ):
        assert part in rest
        rest = rest.partition(part)[2]


def test_a_comment_stays_within_githubs_limit(app):
    app.edit(NEW)
    with app.journal() as journal:
        for _ in range(3):
            steps = [Step("Keep <it>. " * 40, "decision")] * 50
            journal.add_steps(journal.create_session("Decide much"), steps)
    shown = app.run("why", "--diff", "main", "--markdown").stdout
    assert len(shown) < 65_536 and "more, which `seqthink why --diff` lists." in shown
