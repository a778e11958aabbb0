"""Which steps hold in a checkout, and what becomes of those that do not."""

import json
import os
import subprocess

import pytest

from seqthink import Journal
from seqthink.domain.references import session_of
from seqthink.index.commits import CommitIndex
from seqthink.repo.sources import Locator
from seqthink.storage.store import Store
from tests.read.pool import LINE, NEW, OLD, Clone
from tests.repo.repositories import needs_git, write
from tests.support import Tools, command

pytestmark = needs_git


def test_a_spike_closes_nothing_on_main_and_causes_no_recheck(app, policy):
    resting = app.note("So the queue is short.", based_on=[policy])
    spike = app.spike(supersedes=policy)
    assert (app.card(policy).status, app.card(resting).recheck) == ("live", [])
    assert app.card(spike).applies == {
        "state": "unmerged",
        "branch": "spike",
        "commit": app.git("rev-parse", "spike"),
    }
    app.git("checkout", "-q", "spike")
    assert app.card(policy).status == "superseded" and app.card(resting).recheck


def test_main_may_supersede_what_a_spike_did_and_a_merge_makes_that_a_conflict(app, policy):
    spike = app.spike(supersedes=policy)
    ours = app.note("Eight workers.", supersedes=policy)
    assert not app.card(ours).is_in_conflict
    app.git("merge", "-q", "spike")
    for one, other in ((ours, spike), (spike, ours)):
        assert app.card(one).recheck == [f"judged differently: {other} also supersedes {policy}"]
    app.note("That was a mistake.", kind="note", retracts=[ours])
    assert app.card(spike).recheck == []


def test_what_is_not_here_is_never_given_unasked_and_comes_last_when_asked(app, policy):
    spike = app.spike(kind="constraint", pinned=True, finalize=False)
    assert "Scale" not in app.on_read()
    assert "constraint" not in (start := app.hook("SessionStart")) and "(on spike)" in start
    with app.journal() as journal:
        tools = Tools(journal)
        assert "Scale" not in tools.add_step(content="Hm.", sources=[LINE])["related"]["text"]
        recalled = tools.recall(paths=["pool.py"])
        [hit] = tools.search_steps(query="scale")["results"]
    assert recalled["step_ids"][-1] == spike and "(on spike, not merged here)" in recalled["text"]
    explained = json.loads(app.run("why", LINE, "--json").stdout)
    assert explained[-1]["applies"] == hit["applies"] and "applies" not in explained[0]
    for words in (["why", LINE], ["search", "scale"], ["status"]):
        assert "on spike, not merged here" in app.run(*words).stdout


def test_a_dead_end_is_never_lost(app):
    option = app.spike(kind="option", finalize=False)
    app.git("checkout", "-q", "spike")
    app.note("It thrashed.", kind="evidence", session=session_of(option), refutes=[option])
    app.git("checkout", "-q", "main")
    assert "ruled out: Scale by load" in (told := app.on_read()) and "on spike, not merged" in told


@pytest.mark.parametrize(("branch", "is_told"), [("feature", True), ("release/2.1", False)])
def test_mains_constraint_reaches_the_branches_that_will_merge(app, branch, is_told):
    app.git("branch", branch)
    app.edit("x = 1", "other.py")
    app.commit()
    app.note("Decided later.")
    dropped = app.note("Never below two.", kind="constraint")
    app.note("Never above the quota.", kind="constraint", supersedes=dropped)
    app.git("checkout", "-q", branch)
    told = app.on_read()
    assert ("Never above the quota. (on main, not merged here)" in told) == is_told
    assert "Decided later" not in told and "below two" not in told


def test_a_revert_is_named_until_it_is_undone(app, policy):
    spike = app.spike(supersedes=policy)
    app.squash()
    app.git("revert", "--no-edit", "HEAD")
    revert = app.git("rev-parse", "HEAD")
    assert app.card(spike).whereabouts == f"reverted in {revert[:7]}"
    assert app.card(policy).is_live
    app.git("revert", "--no-edit", "HEAD")
    assert app.state(spike) == "holds" and not app.card(policy).is_live


def test_changing_the_lines_back_is_a_revert_but_changing_them_on_is_not(app):
    spike = app.spike()
    app.squash()
    app.git("branch", "later")
    app.edit(OLD)
    app.commit("Go back to a fixed size")
    assert app.state(spike) == "reverted"
    app.git("checkout", "-q", "later")
    app.edit("    size = configured_pool_size()")
    app.commit()
    assert app.state(spike) == "holds"


def test_moving_code_away_is_no_revert(app):
    write(app.root, "new.py", "def warm_up(pool):\n    pool.map(noop, range(100))\n")
    note = app.note("Warm it first.", sources=["new.py:1-2"])
    app.commit()
    app.git("mv", "new.py", "warming.py")
    app.commit()
    assert app.state(note) == "holds"


def test_a_note_that_changed_no_code_outlives_the_revert_of_the_commits_around_it(app):
    app.edit("x = 1", "other.py")
    before = app.commit()
    rule = app.note("Four at most.", kind="constraint", finalize=False)
    app.edit(NEW)
    app.git("revert", "--no-edit", app.commit(), before)
    assert app.state(rule) == "holds"


def test_a_branch_that_changed_no_code_leaves_its_notes(app):
    app.git("checkout", "-qb", "look")
    note = app.note("It is bounded by memory.", kind="evidence")
    app.git("checkout", "-q", "main")
    app.git("branch", "-qD", "look")
    assert app.state(note) == "holds"
    app.forget()
    assert app.state(note) == "holds"


def test_a_note_before_the_first_commit_of_its_branch_goes_with_that(app):
    app.git("checkout", "-qb", "plan")
    note = app.note("Scale by load.")
    app.git("branch", "-m", "renamed")
    app.edit(NEW)
    app.commit()
    app.git("checkout", "-q", "main")
    app.git("branch", "-qD", "renamed")
    assert app.card(note).whereabouts == "on renamed, not merged here"
    app.forget()
    assert app.state(note) == "unmerged"


def test_a_squash_holds_though_the_work_tree_and_its_commits_were_gone_before_anyone_asked(app):
    tree = Clone(app.root.parent / "tree", app.store)
    app.git("worktree", "add", "-qb", "spike", tree.root)
    tree.edit(NEW)
    note = tree.note("Scale by load.", finalize=False)
    assert app.state(note) == "unmerged"
    tree.commit()
    app.git("worktree", "remove", tree.root)
    app.squash()
    app.forget()
    assert app.state(note) == "holds"


def test_work_without_a_commit_holds_where_its_lines_are(app):
    app.edit(NEW)
    note = app.note("Scale by load.")
    app.git("checkout", "-qb", "late")
    assert app.state(note) == "holds"
    app.commit()
    app.git("reset", "-q", "--soft", "HEAD~1")
    assert app.state(note) == "holds"
    app.git("reset", "-q", "--hard")
    assert app.state(note) == "unmerged"


def test_a_confirmation_overrules_the_trace(app, policy):
    spike = app.spike(supersedes=policy)
    assert app.run("note", "It does hold here.", "--confirms", spike).exit_code == 0
    assert app.state(spike) == "holds" and app.card(policy).status == "superseded"


def test_a_session_that_is_asked_for_shows_its_own_links_as_written(app):
    first = app.note("Four workers.", finalize=False)
    app.spike(session=session_of(first), supersedes="s1", finalize=False)
    assert app.card(first).is_live
    with app.journal() as journal, journal.reading(session_of(first)) as session:
        assert session.history.status("s1").status == "superseded"


def test_a_shallow_clone_that_cannot_tell_says_so(app):
    spike = app.spike()
    app.squash()
    app.edit("    size = configured_pool_size()")
    app.commit()
    app.state(spike)
    shallow = Clone(app.clone("shallow", "--depth=1").root, app.store)
    assert shallow.card(spike).whereabouts == "written on spike" and shallow.card(spike).holds


def test_the_author_and_a_fresh_clone_agree_on_a_shared_session(app):
    spike = app.spike()
    app.git("checkout", "-q", "spike")
    app.run("share", session_of(spike))
    app.git("checkout", "-q", "main")
    assert app.state(spike) == "unmerged"  # its file lies here, but is not committed
    app.commit("Only the notes")
    assert app.state(spike) == app.clone("fresh").state(spike) == "holds"


def test_sharing_a_spike_from_main_gives_only_its_dead_ends(app, policy):
    app.run("share", session_of(policy))
    app.git("checkout", "-qb", "spike")
    app.edit(NEW)
    session = session_of(app.note("One process each.", kind="option", finalize=False))
    more = {"session": session, "finalize": False}
    app.note("It took 9 GB.", kind="evidence", **more)
    app.note("Use threads.", refutes=["s1"], based_on=["s2"], supersedes=policy, **more)
    app.note("All code is async.", kind="constraint", pinned=True, **more)
    app.git("commit", "-qam", "Spike")
    app.git("checkout", "-q", "main")
    assert "Only the dead ends" in app.run("share", session).output
    app.commit("Lessons")
    fresh = app.clone("fresh")
    told = fresh.on_read() + fresh.hook("SessionStart")
    assert "ruled out: One process each." in told and "9 GB" in told and "Four workers" in told
    assert "async" not in told and "decision: Use threads" not in told and "open" not in told
    assert fresh.run("verify").exit_code == 0
    for reference in (policy, f"{session}:s1", f"{session}:s3"):
        assert app.card(reference).status == fresh.card(reference).status


def test_an_open_session_whose_branch_was_merged_is_no_open_work(app):
    session = session_of(app.spike(kind="next_action", finalize=False))
    assert json.loads(app.run("status", "--json").stdout)["open_count"] == 1
    app.squash()
    status = json.loads(app.run("status", "--json").stdout)
    assert (status["open"], [each["session_id"] for each in status["merged"]]) == ([], [session])
    assert "Merged, and not finalized" in app.run("status").stdout
    assert app.hook("SessionStart").startswith("seqthink has notes from 1 session of this project,")


def test_each_detached_work_tree_is_a_line_of_work(app):
    one, two = (Clone(app.root.parent / name, app.store) for name in ("one", "two"))
    for tree in (one, two):
        app.git("worktree", "add", "-q", "--detach", tree.root)
    one.edit(NEW)
    note = one.note("Scale by load.", finalize=False)
    assert "Its brief" in one.hook("SessionStart") and one.state(note) == "holds"
    assert "Its brief" not in (told := two.hook("SessionStart")) and session_of(note) in told
    assert two.card(note).whereabouts == "on a detached work tree, not merged here"


def test_a_bisect_stays_on_its_branch(app):
    for number in range(4):
        app.edit(f"x = {number}", "other.py")
        app.commit()
    note = app.note("Suspect the pool.", finalize=False)
    app.git("bisect", "start", "HEAD", "HEAD~4")
    assert app.state(note) == "holds" and "another git branch" not in app.hook("SessionStart")


def test_the_server_follows_its_agent_into_a_work_tree(app):
    tree = Clone(app.root.parent / "tree", app.store)
    app.git("worktree", "add", "-qb", "feature", tree.root)
    write(tree.root, "new.py", "LIMIT = read_limit()\n")
    turn = {"x-codex-turn-metadata": {"workspaces": {str(tree.root): {}}}}
    with app.journal() as journal:
        agent = Tools(journal).by(sessionId="talk", **turn)
        result = agent.add_step(kind="decision", content="Read it once.", sources=["new.py:1"])
    note = f"{result['session_id']}:s1"
    assert "warnings" not in result and (tree.state(note), app.state(note)) == ("holds", "unmerged")


def test_a_released_log_is_traced_as_far_as_it_recorded(app, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("seqthink.write.writer.work_mark", lambda *_, **__: None)
        spike, squashed = app.spike(), app.spike("kept", line="    size = sized_by_memory()")
    assert '"work"' not in (app.store / "sessions" / f"{session_of(spike)}.jsonl").read_text()
    app.git("branch", "-qD", "spike")
    app.squash("kept")
    assert (app.state(spike), app.state(squashed)) == ("unmerged", "holds")


def test_where_files_are_not_looked_at_every_step_holds(app):
    spike = app.spike()
    with Journal(app.store, project=app.root, check_sources=False) as remote:
        assert spike in remote.recall("pool.py").step_ids
        assert "not merged" not in remote.recall("pool.py").text
        app.git("checkout", "-q", "spike")
        written = remote.add_step(None, "From afar.", kind="decision").session_id
    app.git("checkout", "-q", "main")
    assert app.state(f"{written}:s1") == "holds"


def test_a_warm_hook_runs_no_git(app, policy, monkeypatch):
    app.spike("dropped", supersedes=policy, kind="constraint")
    app.spike("kept", line="    size = sized_by_memory()", finalize=False)
    app.squash("kept")
    told = app.on_read()
    ran = []
    monkeypatch.setattr(subprocess, "run", lambda words, **_: ran.append(words))
    assert (app.on_read(), ran) == (told, []) and "on kept" in told


def test_more_notes_at_a_root_commit_cost_no_more_git(app, monkeypatch):
    app.git("checkout", "-qb", "plan")

    def runs_of_git():
        app.note("Keep it small.")
        app.forget()
        ran, run = [], subprocess.run
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", lambda *a, **k: ran.append(a) or run(*a, **k))
            assert "Keep it small." in app.run("recall").stdout
        return len(ran)

    assert runs_of_git() == runs_of_git() > 0


def test_traces_are_backed_up_and_go_with_their_session(app, tmp_path):
    session = session_of(spike := app.spike(line="    size = 2"))
    app.git("branch", "-qD", "spike")
    assert app.state(spike) == "unmerged"
    command("backup", tmp_path / "all.zip", store=app.store)
    command("restore", tmp_path / "all.zip", tmp_path / "restored")
    name = f"traces/{session}.json"
    assert (tmp_path / "restored" / name).read_bytes() == (app.store / name).read_bytes()
    app.run("delete", session, "--yes")
    assert not (app.store / name).exists()


def test_a_cited_edit_that_a_commit_passed_over_is_still_the_steps_work(app):
    app.edit(NEW)
    os.utime(app.root / "pool.py", (1_000_000_000, 1_000_000_000))
    reference = app.note("Scale by load.")
    app.commit("Scale the pool by load")
    app.git("revert", "--no-edit", "HEAD")
    assert app.state(reference) == "reverted"


def test_a_commit_that_git_lists_again_stays_in_the_history(store):
    index = CommitIndex(Store(str(store)), "app")
    first = index.add_history("a", 0, [("a", 1, True)])
    assert index.add_history("b", first, [("a", 1, True), ("b", 0, True)]) & first
    index.close()


def test_a_hook_does_not_search_for_the_lines_of_a_step_that_it_leaves_out(app, monkeypatch):
    app.spike()
    searched, locate = [], Locator.locate
    monkeypatch.setattr(Locator, "locate", lambda *given: searched.append(1) or locate(*given))
    assert app.on_read() == "" and not searched


def test_a_colleague_closes_a_spikes_shared_dead_end_for_its_author_too(app):
    session = session_of(app.spike(finalize=False))
    app.git("checkout", "-q", "spike")
    failed = app.note("Threads deadlock.", kind="dead_end", session=session)
    app.git("checkout", "-q", "main")
    app.run("share", session)
    app.commit("Lessons")
    colleague = app.clone("colleague")
    colleague.run("share", session_of(colleague.note("It works now.", refutes=[failed])))
    colleague.commit("Correction")
    app.git("pull", "-q", "--ff-only", colleague.root, "main")
    assert app.card(failed).status == colleague.card(failed).status == "refuted"


def test_a_spikes_rejected_option_has_the_same_id_in_every_clone(app):
    session = session_of(app.spike(finalize=False))
    with app.journal() as journal:
        journal.finalize_session(session, {"rejected_options": ["Threads deadlock."]})
    app.run("share", session)
    app.commit("Lessons")
    colleague, option = app.clone("colleague"), f"{session}:s2"
    assert colleague.card(option).step.text == app.card(option).step.text == "Threads deadlock."
    colleague.run("share", session_of(colleague.note("It works now.", refutes=[option])))
    colleague.commit("Correction")
    app.git("pull", "-q", "--ff-only", colleague.root, "main")
    assert app.card(option).status == "refuted" and colleague.run("verify").exit_code == 0


def test_a_shared_rejected_option_holds_for_its_author_but_its_number_does_not(app):
    session = session_of(app.spike(finalize=False))
    with app.journal() as journal:
        journal.finalize_session(session, {"rejected_options": ["Threads deadlock."]})
    app.run("share", session)
    app.commit("Lessons")
    assert app.card(f"{session}:s2").applies is None
    app.git("switch", "-q", "spike")
    with app.journal() as journal:
        journal.reopen_session(session)
        Tools(journal).add_step(session_id=session, kind="decision", content="Use threads.")
    app.git("switch", "-q", "main")
    assert app.card(f"{session}:s2").applies["state"] == "unmerged"
