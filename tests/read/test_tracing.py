"""A step is tied to a commit only where that is its work."""

import time

import pytest

from seqthink.domain.references import session_of
from tests.read.pool import NEW, OLD
from tests.repo.repositories import needs_git, write

pytestmark = needs_git

OTHER = "    size = configured_pool_size()"


def test_throwing_edits_away_takes_their_decisions_and_leaves_what_was_found(app, policy):
    app.edit(NEW)
    found = app.note("The queue is the bottleneck.", kind="evidence", finalize=False)
    decided = app.note("Scale by load.", supersedes=policy, session=session_of(found))
    app.edit(OTHER)
    assert app.state(decided) == "holds"  # it is still being edited
    app.git("reset", "-q", "--hard")
    assert (app.state(found), app.state(decided)) == ("holds", "unmerged") and app.card(
        policy
    ).is_live


@pytest.mark.parametrize("branch", ["main", "spike"])
def test_a_later_commit_does_not_adopt_a_discarded_spike(app, branch):
    app.git("checkout", "-qb", "spike")
    app.edit(NEW)
    spike = app.note("Scale by load.")
    app.git("checkout", "-qf", "main")
    app.git("checkout", "-qB", branch)
    app.edit(OTHER, "pool.py" if branch == "main" else "other.py")
    app.commit()
    assert app.state(spike) == "unmerged"


def test_a_replacement_that_was_decided_on_main_follows_its_session_to_a_new_branch(app, policy):
    plan = app.note("Scale by load.", supersedes=policy, finalize=False)
    app.spike(session=session_of(plan))
    assert app.state(plan) == "unmerged" and app.card(policy).is_live
    app.squash()
    assert app.state(plan) == "holds"


def test_a_new_branch_is_not_merged_just_because_it_cites_the_last_commit(app):
    app.edit(NEW)
    app.commit()
    app.git("checkout", "-qb", "next")
    app.note("Cap the scaling.", finalize=False)
    assert "Its brief" in app.hook("SessionStart")


def test_a_session_is_not_briefed_on_a_later_branch_of_the_same_name(app):
    app.spike(finalize=False)
    app.git("checkout", "-qB", "spike")
    assert "Its brief" not in app.hook("SessionStart")


def test_a_rename_neither_hides_a_squash_or_its_revert_nor_counts_as_one(app):
    spike = app.spike()
    app.git("mv", "pool.py", "workers.py")
    app.commit()
    app.squash()
    squash = app.git("rev-parse", "HEAD")
    app.git("mv", "workers.py", "rollback.py")
    app.commit("Undo the naming")
    assert app.state(spike) == "holds"
    app.git("revert", "--no-edit", squash)
    assert app.state(spike) == "reverted"


def test_a_spike_that_only_deletes_does_not_arrive_with_a_rewrite_of_those_lines(app):
    spike = app.spike(line="")
    app.edit(OTHER)
    app.commit()
    assert app.card(spike).whereabouts


def test_a_note_in_the_middle_of_a_merge_stays_with_its_branch(app):
    app.spike()
    app.edit(OTHER)
    write(app.root, "more.py", "FROM_MAIN = compute_something()\n")
    app.commit()
    app.git("checkout", "-q", "spike")
    app.git("merge", "-q", "--no-commit", "-X", "ours", "main")
    note = app.note("Keep the scaling.")
    app.commit()
    app.git("checkout", "-q", "main")
    assert app.state(note) == "unmerged"


def test_develop_is_a_trunk_whose_next_commit_says_nothing_of_a_note(app):
    app.git("checkout", "-qb", "develop")
    rule = app.note("Never above the quota.", kind="constraint")
    app.edit(OLD, "other.py")
    app.git("revert", "--no-edit", app.commit())
    assert app.state(rule) == "holds"


def test_recall_names_the_commit_that_changed_a_source(app, policy):
    app.edit("    size = min(cpus, 8)")
    commit = app.commit()
    with app.journal() as journal:
        assert journal.recall("pool.py").text.endswith(f"changed since, in {commit[:7]}]")


def test_a_detached_plan_belongs_to_the_branch_that_is_made_for_it_later(app, monkeypatch):
    app.git("checkout", "-q", "--detach")
    plan = app.note("Scale by load.", sources=["pool.py:1"])
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    app.edit(NEW)
    app.git("checkout", "-qb", "work")
    app.commit()
    assert app.state(plan) == "holds"
    app.git("checkout", "-q", "main")
    assert app.state(plan) == "unmerged"


def test_the_next_actions_of_a_spikes_outcome_are_marked_like_its_steps(app):
    app.git("checkout", "-qb", "spike")
    app.edit(NEW)
    session_id = session_of(app.note("Scale by load.", finalize=False))
    with app.journal() as journal:
        journal.finalize_session(session_id, {"next_actions": ["Roll it out."]})
    app.commit()
    app.git("checkout", "-q", "main")
    assert "(on spike, not merged here)  Roll it out." in app.run("status").stdout


def test_rewritten_edits_belong_to_their_own_commit_and_not_to_a_later_branchs(app, monkeypatch):
    app.git("checkout", "-qb", "work")
    app.edit("SIZE = first_draft(load)")
    decision = app.note("Scale by load.", finalize=False)
    for seconds, branch, line in ((60, "work", NEW), (120, "other", "SIZE = unrelated(cores)")):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + seconds} +0000")
        if branch == "other":
            app.git("checkout", "-qb", branch, "main")
        app.edit(line)
        app.commit()
    assert app.state(decision) == "unmerged"
    app.git("checkout", "-q", "work")
    assert app.state(decision) == "holds"


@pytest.mark.parametrize("cited", [["pool.py", "other.py"], ["other.py", "pool.py"], ["other.py"]])
def test_discarded_edits_take_all_decisions_along_if_one_was_on_them(app, cited):
    app.edit(OTHER, "other.py")
    app.commit()
    app.edit(NEW)
    finding = app.note("Load peaks at noon.", kind="evidence", finalize=False)
    more = {"session": session_of(finding), "finalize": False}
    notes = [app.note(f"Scale {path}.", sources=[f"{path}:3"], **more) for path in cited]
    app.git("reset", "-q", "--hard")
    assert {*map(app.state, notes)} == {"unmerged" if "pool.py" in cited else "holds"}
    assert app.state(finding) == "holds"


def add_test(app, *names):
    """Each test has one line of its own, and four that all of them have."""
    steps = ["pool = make_pool(4)", "pool.start_workers()", "pool.wait_until_idle()", "pool.stop()"]
    tests = (f"def test_{name}():\n" + "".join(f"    {s}\n" for s in steps) for name in names)
    write(app.root, "tests.py", "\n".join(tests))


@pytest.mark.parametrize("fate", ["reverted", "dropped", "discarded", "squashed"])
def test_lines_that_a_file_repeats_do_not_pass_for_a_works_own(app, fate):
    add_test(app, "start")
    app.commit()
    app.git("checkout", "-qb", "spike")
    add_test(app, "start", "scaling_by_load")
    note = app.note("Scale by load.", sources=["tests.py:7"])
    if fate != "discarded":
        app.commit("Test the scaling")
    app.git("checkout", "-qf", "main")
    if fate in ("reverted", "squashed"):
        app.squash()
    if fate == "reverted":
        app.git("revert", "--no-edit", "HEAD")
    expected = {"reverted": "reverted", "squashed": "holds"}.get(fate, "unmerged")
    assert app.state(note) == expected
    add_test(app, "start", *["scaling_by_load"] * (fate == "squashed"), "another_thing")
    app.commit("Test another thing")
    assert app.state(note) == expected


def test_a_branch_that_changed_only_spacing_does_not_pass_for_the_commit_before_it(app):
    app.edit(OTHER)
    app.commit()
    app.git("checkout", "-qb", "tabs")
    app.edit("\t" + OTHER.strip())
    app.commit("Indent with tabs")
    note = app.note("We indent with tabs.")
    assert app.state(note) == "holds"
    app.git("checkout", "-q", "main")
    assert app.card(note).whereabouts == "written on tabs"
    app.git("merge", "-q", "tabs")
    assert app.state(note) == "holds"
