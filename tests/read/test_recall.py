"""`recall`, `related`, pinned steps, and the warning about a dead end."""

import random
import re
import shutil

import pytest

from seqthink import Journal, Step
from seqthink.read.recall import Look, for_hook
from tests.read.conftest import UPLOAD
from tests.repo.clones import git
from tests.support import Tools, command, refused


def ids(session_id, *numbers):
    return [f"{session_id}:s{number}" for number in numbers]


def test_recall_gives_commitments_then_dead_ends_then_open_work(first, tools):
    assert tools.recall(paths=["src/upload.py"]) == {
        "step_ids": ids(first, 1, 4, 2, 5),
        "text": f"{first}:s1 constraint: The wire format must not change. [src/upload.py:6-8]\n"
        f"{first}:s4 decision: Back off exponentially. [src/upload.py:11-13]\n"
        f"{first}:s2 ruled out: Compress each chunk with gzip before sending. "
        f"Refuted by {first}:s3: Video does not shrink. (one failed attempt) "
        "[src/upload.py:6-8]\n"
        f"{first}:s5 next action: Add jitter. [src/upload.py:11-13]",
    }


@pytest.mark.parametrize(
    ("asked", "numbers"),
    [
        ({"paths": ["src"]}, [1, 4, 2, 5]),
        ({"paths": ["./src/"]}, [1, 4, 2, 5]),
        ({"paths": ["."]}, [1, 4, 2, 5]),
        ({"paths": ["{root}/src/upload.py"]}, [1, 4, 2, 5]),
        ({"paths": ["upload.py"]}, [1, 4, 2, 5]),
        ({"paths": ["src/upload.py:12"]}, [4, 5]),
        ({"paths": ["src/upload.py:1"]}, []),
        ({"paths": ["src/other.py", "sr", "/etc/passwd", "../x"]}, []),
        ({"query": "gzip compression"}, [2]),
        ({"query": "jitter", "paths": ["src/upload.py:7"]}, [1, 2, 5]),
        ({}, [1, 4, 2]),
    ],
)
def test_what_can_be_asked(first, tools, repository, asked, numbers):
    paths = [path.format(root=repository) for path in asked.get("paths", ())]
    assert tools.recall(**asked | {"paths": paths})["step_ids"] == ids(first, *numbers)


def test_a_plain_note_is_found_by_a_query(journal):
    session_id = journal.add_step(None, "The staging database is shared.").session_id
    assert journal.recall(query="staging").step_ids == ids(session_id, 1)


def test_nothing_superseded_finished_or_retracted_is_recalled(first, tools):
    tools.add_step(content="x", supersedes_step_id=f"{first}:s4", resolves=f"{first}:s5")
    tools.add_step(content="x", retracts=[f"{first}:s1", f"{first}:s3"])
    assert tools.recall(paths="src/upload.py")["step_ids"] == []


@pytest.mark.parametrize("max_chars", [100, 150, 200, 300, 500])
def test_recall_keeps_its_budget(first, tools, max_chars):
    tools.add_step(content="Long. " * 300, kind="constraint", sources="src/upload.py")
    found = tools.recall(paths="src/upload.py", max_chars=max_chars)
    assert 0 < len(found["text"]) <= max_chars
    assert found["step_ids"] == [
        line.split()[0] for line in found["text"].split("\n") if ":s" in line
    ]


def test_a_list_that_was_cut_says_so_at_every_budget(first, tools):
    whole = tools.recall(paths="src/upload.py")["step_ids"]
    for max_chars in range(130, 500, 7):
        found = tools.recall(paths="src/upload.py", max_chars=max_chars)
        assert len(found["text"]) <= max_chars
        assert found["text"].endswith("a larger max_chars.") == (found["step_ids"] != whole)


def test_lines_without_notes_point_to_those_of_their_file(first, tools):
    assert "recall the whole file" in tools.recall(paths="src/upload.py:1")["text"]
    assert tools.recall(paths="src/other.py:1")["text"] == "Nothing is recorded about this."


def test_lines_are_followed_through_edits_and_a_rename(first, tools, repository, store):
    git(repository, "mv", "src/upload.py", "src/transfer.py")
    (repository / "src/transfer.py").write_text("# Uploads.\n" + UPLOAD.replace("2**", "3**"))
    git(repository, "commit", "-qam", "Rename")
    found = tools.recall(paths="src/transfer.py")
    assert "must not change. [src/transfer.py:7-9]" in found["text"]
    assert "exponentially. [src/transfer.py:12-14, changed since" in found["text"]
    assert tools.recall(paths="src/transfer.py:13")["step_ids"] == ids(first, 4, 5)
    view = Journal(store).reader.view()
    # A hook does not ask git which commit changed them.
    unasked = re.sub(r", in [0-9a-f]{7}]", "]", found["text"])
    assert for_hook(view, {view: [Look("src/transfer.py")]}, (), 800).text == unasked
    shutil.rmtree(store / "cache")
    assert Tools(Journal(store)).recall(paths="src/transfer.py") == found


def test_without_source_checks_no_file_is_opened(first, store, repository):
    (repository / "src/upload.py").unlink()
    found = Journal(store, check_sources=False).recall("src/upload.py:12")
    assert found.step_ids == ids(first, 4, 5)
    assert "missing" not in found.text


def test_another_projects_steps_are_not_recalled(first, store, tmp_path):
    (tmp_path / "other/src").mkdir(parents=True)
    (tmp_path / "other/src/upload.py").write_text(UPLOAD)
    other = Tools(Journal(store, project=tmp_path / "other"))
    assert other.recall(paths="src/upload.py")["step_ids"] == []
    added = other.add_step(content="Compress each chunk with gzip before sending.")
    assert "warnings" not in added


def test_a_write_is_told_once_of_the_steps_on_its_lines(first, tools, journal):
    opposite = {"kind": "decision", "content": "Retry at once.", "sources": "src/upload.py:12"}
    related = tools.add_step(**opposite)["related"]
    assert related["step_ids"] == ids(first, 4, 5)
    assert related["text"].endswith(
        "2 more notes on other lines of src/upload.py. recall gives them."
    )
    assert "related" not in tools.add_step(**opposite)
    assert "related" not in tools.add_step(content="x", sources="src/other.py")
    another = Tools(journal).add_step(**opposite, supersedes_step_id=f"{first}:s4")
    assert f"{first}:s4" not in another["related"]["step_ids"]


@pytest.mark.parametrize(
    ("title", "numbers"),
    [
        ("Large uploads time out", [1, 4, 2]),
        ("Compress chunks", [2]),
        ("Tidy src/upload.py.", [1, 4, 2]),
        ("Fix the upload button's colour", []),
        ("Add a test", []),
    ],
)
def test_a_new_session_is_told_only_what_fits_its_title_well(first, tools, title, numbers):
    related = tools.create_session(title=title).get("related", {"step_ids": []})
    assert related["step_ids"] == ids(first, *numbers)


def test_what_is_shown_unasked_is_redacted(repository, journal):
    secret = "ghp_" + "a1B2" * 9
    journal.add_step(None, f"Use {secret} here.", kind="decision", sources="src/other.py")
    told = Tools(journal).add_step(content="x", sources="src/other.py")["related"]["text"]
    assert "Use [REDACTED] here." in told
    assert secret in journal.recall("src/other.py").text


def test_proposing_another_sessions_dead_end_again_warns(first, tools):
    added = tools.add_step(content="Compress every chunk with gzip before sending it.")
    assert added["warnings"] == [f"s1 resembles {first}:s2, which was refuted by {first}:s3."]
    assert "warnings" not in tools.add_step(content="Sending each chunk needs a socket.")


def test_a_long_dead_end_is_recognised_although_a_quarter_of_its_words_are_new(journal):
    words = [f"term{number}" for number in range(80)]
    old = journal.add_step(None, " ".join(words)).session_id
    journal.add_step(old, "It failed.", refutes="s1")
    again = " ".join([*(f"other{number}" for number in range(20)), *words[20:]])
    warnings = journal.add_step(None, again).warnings
    assert warnings == [f"s1 resembles {old}:s1, which was refuted by {old}:s2."]


def test_a_note_that_only_another_session_refuted_is_a_dead_end_too(journal):
    old = journal.add_step(None, "Pin the compiler to version nine.").session_id
    journal.recall()
    by = journal.add_step(None, "It is gone.", refutes=f"{old}:s1").session_id
    warnings = journal.add_step(None, "Pin the compiler to version nine.").warnings
    assert warnings == [f"s1 resembles {old}:s1, which was refuted by {by}:s1."]


def test_without_arguments_the_live_pinned_steps_come_first(tools):
    rule = tools.add_step(kind="note", content="Answer in English.", pinned=True)
    session_id = rule["session_id"]
    tools.add_step(kind="constraint", content="Stay on Python 2.", pinned=True)
    tools.add_step(kind="evidence", content="It has ended.", refutes="s2")
    tools.add_step(kind="decision", content="Use a queue.")
    assert tools.recall()["step_ids"] == ids(session_id, 1, 4, 2)
    tools.add_steps(steps=[{"kind": "decision", "content": f"Plan {n}. " * 20} for n in range(30)])
    assert tools.recall(max_chars=400)["step_ids"][0] == f"{session_id}:s1"


def test_a_pinned_step_is_in_every_brief_until_it_is_closed(tools, journal, store):
    rule = {"kind": "constraint", "content": "Support Python 3.10.", "pinned": True}
    old = tools.add_step(**rule)["session_id"]
    assert "s1 Support Python 3.10. (pinned)" in tools.resume()["brief"]
    tools.finalize_session(completion="Done.")
    shown = f"## Pinned for this project\n{old}:s1 constraint: Support Python 3.10."
    assert tools.resume()["brief"].endswith(shown)
    assert shown in command("resume", store=store).stdout
    tools.create_session(title="Next")
    assert shown in tools.resume()["brief"]
    tools.add_step(content="3.10 has reached its end.", resolves=f"{old}:s1")
    assert "Pinned" not in tools.resume()["brief"]


def test_carrying_out_a_decision_leaves_it_a_decision_and_finalizing_accepts_its_lines(
    repository, tools
):
    file = repository / "src/upload.py"
    own = tools.add_step(kind="decision", content="Widen it.", sources="src/upload.py:3")
    file.write_text("# Uploads.\n" + UPLOAD.replace("<i", "<q"))
    assert "## Decisions\ns1 Widen it. (src/upload.py:3 changed, now 4)" in tools.resume()["brief"]
    tools.finalize_session(completion="Widened.")
    assert tools.recall(paths="src")["text"].endswith("Widen it. [src/upload.py:4]")
    assert tools.resume(session_id=own["session_id"])["brief"].endswith("it. [src/upload.py:4]")
    assert tools.journal.load(own["session_id"]).commit == git(repository, "rev-parse", "HEAD")
    file.write_text("# Uploads.\n" + UPLOAD)
    assert tools.recall(paths="src")["text"].endswith("[src/upload.py:4, changed since]")


def test_finalizing_on_another_git_branch_does_not_take_that_branchs_lines(repository, journal):
    session_id = journal.add_step(None, "x", sources="src/upload.py:3").session_id
    git(repository, "switch", "-qc", "other")
    (repository / "src/upload.py").write_text(UPLOAD.replace("<i", "<q"))
    journal.finalize_session(session_id, {})
    assert "changed since" in journal.recall("src").text


def test_finalize_needs_no_id_and_names_what_is_left_open(tools, journal):
    with refused("INVALID_INPUT", "no current session"):
        tools.finalize_session(completion="Done.")
    earlier = tools.create_session(title="Earlier")["session_id"]
    own = tools.create_session(title="Later")["session_id"]
    for kind in ("next_action", "question", "next_action"):
        tools.add_step(session_id=own, content="x", kind=kind)
    Tools(journal).add_step(content="Did it.", resolves=f"{own}:s3")
    done = tools.finalize_session(completion="Done.", request_id="r")
    assert done["session_id"] == own
    assert "left open: s1, s2." in done["warnings"][-1]
    assert tools.finalize_session(completion="Done.", request_id="r") == done
    with refused("INVALID_INPUT", "no current session"):
        tools.finalize_session(completion="Done.")
    assert journal.load(earlier).is_open


def test_abandoning_a_branch_keeps_its_facts_and_the_grounds_for_abandoning_it(tools):
    on_it = {"branch_id": "redis", "branch_from_step_id": "s1"}
    tools.add_step(content="Choose a cache.")
    tools.add_step(content="Use Redis.", kind="option", **on_it)
    tools.add_step(content="It would be fast.", kind="hypothesis", **on_it)
    tools.add_step(content="Services need approval.", kind="constraint", **on_it)
    tools.add_step(content="Memory is short.", kind="risk", **on_it)
    tools.add_step(content="Approval takes weeks.", kind="assumption", based_on="s2", **on_it)
    ended = tools.add_step(content="Too slow.", based_on=["s2", "s6"], abandons_branch="redis")
    history = tools.journal.load(ended["session_id"]).history
    assert [step.id for step in history.ruled_out] == ["s2", "s3"]
    assert ended["recheck"] == []


def test_a_step_found_by_words_says_where_it_is_and_that_it_changed(first, journal, repository):
    assert journal.recall(query="back off").text.endswith("[src/upload.py:11-13]")
    file = repository / "src/upload.py"
    file.write_text(file.read_text().replace("2**attempt", "3**attempt"))
    assert journal.recall(query="back off").text.endswith("[src/upload.py:11-13, changed since]")


def test_related_does_not_repeat_a_pinned_step_that_resume_gave(repository, journal):
    rule = journal.add_step(None, "Never change public signatures.", kind="constraint", pinned=True)
    journal.finalize_session(rule.session_id, {"outcome": "Noted."})
    for has_resumed in (True, False):
        agent = Tools(journal)
        assert not has_resumed or "Never change" in agent.resume()["brief"]
        assert ("related" in agent.create_session(title="Change public signatures")) != has_resumed


def test_related_knows_what_this_session_closed_in_a_write_that_cited_nothing(first, journal):
    agent = Tools(journal)
    agent.add_step(content="Start here.", sources="src/other.py")
    for text in ("Not indexed at once.", "Nor is this."):
        agent.add_step(content=text, sources="src/other.py")
    agent.add_step(content="Jitter is in.", resolves=f"{first}:s5")
    related = agent.add_step(content="Tune the delay.", sources="src/upload.py:11-13")["related"]
    assert related["step_ids"] == ids(first, 4)


def test_a_long_dead_end_is_found_whichever_of_its_words_are_common(journal):
    chance, words = random.Random(5), [f"word{number}" for number in range(30)]
    dead_ends = [set(chance.sample(words[:size], 12)) for size in range(13, 31)]
    session_id = journal.create_session("Dead ends")
    journal.add_steps(session_id, [Step(" ".join(sorted(each))) for each in dead_ends])
    journal.add_steps(session_id, [Step("No.", refutes=[f"s{n}" for n in range(1, 19)])])
    for _ in range(30):
        asked = set(chance.sample(words, 16))
        found = journal.reader.view().candidates.about(asked, 0.5)
        expected = [n for n, each in enumerate(dead_ends, 1) if len(each & asked) >= 8]
        assert {each.id for each in found} == set(ids(session_id, *expected))


def test_citing_steps_notice_a_repository_that_is_made_under_a_running_server(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (folder / "a.py").write_text("x = 1\n")
    tools = Tools(Journal(tmp_path / "its store", project=folder))
    session_id = tools.add_step(content="Before.")["session_id"]
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "First")
    for _ in range(2):
        tools.add_step(content="After.", sources="a.py:1")
    session = tools.journal.load(session_id)
    assert session.git_branch == "main"
    assert session.history.steps[-1].sources[0]["fingerprint"]["commit"]
