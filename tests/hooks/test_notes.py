"""Which notes come for a read, an edit or a prompt, and how they share the room."""

import json
import re

import pytest

from seqthink import Journal, Step
from tests.hooks.agent import CODE, PATH, Agent, numbers_in, with_forty_notes
from tests.repo.repositories import commit, git, write
from tests.support import command


@pytest.fixture
def agent(journal, store, project):
    with_forty_notes(journal, project)
    return Agent(store, project)


def test_a_ranged_read_gives_its_lines_the_file_and_its_folders(agent, journal):
    journal.add_step(None, "NOTE-100", kind="decision", sources=[PATH])
    journal.add_step(None, "NOTE-101", kind="constraint", sources=["src/"])
    told = agent.read(offset=46, limit=4)
    assert re.findall(r"NOTE-(\d+)", told)[2:] == ["101", "100"]
    assert numbers_in(told) == [7, 8, 100, 101]
    assert told.endswith("\n38 more notes on other lines of src/pay.py. recall gives them.")
    assert agent.read(offset=46, limit=4) == ""
    assert agent.read(offset=1, limit=2).endswith("NOTE-0 holds. [src/pay.py:1-4]")


def test_lines_without_a_note_bring_the_count_once(agent):
    assert "40 more notes on other lines" in agent.read(offset=5, limit=2)
    assert agent.read(offset=11, limit=2) == ""


def test_a_whole_file_says_how_many_notes_are_left_and_where(agent):
    given = []
    while told := agent.read():
        given += numbers_in(told)
        assert len(told) <= 800
        if left := sorted(set(range(40)) - set(given)):
            count, ranges = re.search(r"\n(\d+) more .* at src/pay.py:(.*)\. recall", told).groups()
            spans = [[*map(int, span.split("-"))] for span in ranges.split(", ")]
            assert int(count) == len(left)
            assert all(any(a <= 6 * n + 1 <= b for a, b in spans) for n in left)
    assert sorted(given) == [*range(40)]


def test_notes_follow_their_lines_to_where_they_are_read(agent, project):
    write(project, PATH, "# A new line\n" * 60 + CODE)
    assert numbers_in(agent.read(offset=103, limit=2)) == [7]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rate_7 ", "rate "),
        ("limit_7:", "limit_8:"),  # the new text stands there twice
        ("rate_6 + base\n\n\ndef fee_7(amount)", "rate_6 + base\n\n\ndef fee_7(amount, tax)"),
        (CODE[CODE.index("def fee_7(") : CODE.index("def fee_8(")], ""),
    ],
)
def test_an_edit_gives_only_the_notes_whose_lines_it_changed(agent, project, old, new):
    write(project, PATH, CODE.replace("rate_20 ", "rate_twenty "))
    commit(project)
    told = agent.edit(old, new)
    assert numbers_in(told) == [7]
    assert "more note" not in told


def test_an_edit_that_moves_lines_to_another_file_gives_their_notes(agent, project):
    moved = CODE[CODE.index("def fee_7(") : CODE.index("def fee_9(")]
    write(project, "src/fees.py", moved)
    assert numbers_in(agent.edit(moved, "")) == [7, 8]


def test_lines_that_left_the_file_earlier_do_not_come_with_its_next_edit(agent, project):
    moved = CODE[CODE.index("def fee_7(") : CODE.index("def fee_9(")]
    write(project, "src/fees.py", moved)
    write(project, PATH, CODE.replace(moved, ""))
    commit(project)
    assert numbers_in(agent.edit("rate_9 ", "rate ")) == [9]


def test_an_edit_that_only_takes_the_last_cited_line_away_gives_the_note(agent):
    kept = "limit_7:\n        return None\n"
    assert numbers_in(agent.edit(f"{kept}    return amount * rate_7 + base\n", kept)) == [7]


def test_a_rewritten_file_and_a_patch_give_the_notes_on_what_differs(agent, store, project):
    write(project, PATH, changed := CODE.replace("rate_3 ", "three "))
    assert numbers_in(agent.tool("Write", file_path=PATH, content=changed)) == [3]
    write(project, PATH, changed.replace("limit_9:", "nine:"))
    hunk = "@@\n def fee_9(amount):\n-    if amount > limit_9:\n+    if amount > nine:\n"
    patch = f"*** Begin Patch\n*** Update File: {PATH}\n{hunk}*** End Patch".replace("\n", "\r\n")
    codex = Agent(store, project, "codex")
    assert codex.tool("apply_patch", "Exit code: 1\nFailed", command=patch) == ""
    assert numbers_in(codex.tool("apply_patch", "Exit code: 0", command=patch)) == [9]


def test_an_edit_whose_old_text_stands_elsewhere_too_gives_no_note_from_there(agent, project):
    write(project, PATH, twice := CODE.replace("limit_9:", "limit_3:"))
    commit(project)
    write(project, PATH, twice.replace("limit_3:", "limit_4:", 1))
    told = agent.tool("Edit", file_path=PATH, old_string="limit_3:", new_string="limit_4:")
    assert numbers_in(told) == [3]


def test_a_note_whose_lines_are_long_gone_comes_only_with_the_whole_file(journal, store, project):
    write(project, PATH, f"{CODE}def refund(order):\n    ledger.reverse(order.id)\n")
    commit(project)
    journal.add_step(None, "NOTE-1", kind="decision", sources=[f"{PATH}:241-242"])
    write(project, PATH, CODE)
    commit(project)
    agent = Agent(store, project)
    assert numbers_in(agent.read(offset=1, limit=9) + agent.edit("rate_7 ", "rate ")) == []
    assert numbers_in(agent.read()) == [1]


@pytest.mark.parametrize(
    ("prompt", "comes"),
    [
        ("Simplify @src/pay.py, please", True),
        ("Why is `pay.py` so long?", True),
        ("It fails at src/pay.py:12.", True),
        ("Who has to pay for src?", False),
        ("Look at other/pay.py", False),
    ],
)
def test_a_prompt_that_names_a_file_counts_as_reading_it(agent, prompt, comes):
    assert ("did not fit" in agent.event("UserPromptSubmit", prompt=prompt)) == comes


def test_any_tool_that_shows_lines_counts_except_our_own(agent):
    result = {"content": [{"type": "text", "text": CODE.split("\n\n\n")[7]}]}
    assert agent.tool("mcp__seqthink__read_session", result) == ""
    assert numbers_in(agent.tool("mcp__symbols__find", result, name="fee_7")) == [7]
    write(agent.folder, PATH, CODE.replace("rate_9 ", "rate "))
    assert numbers_in(agent.tool("mcp__symbols__replace", "Done.", name="fee_9")) == [9]
    for n, label in enumerate(["  7→", "13 │ ", "L19: ", "Line 25: "], 11):
        assert numbers_in(agent.tool("Grep", f"{label}def fee_{n}(amount):", path=PATH)) == [n]
    failure = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    error = "Exit code 1\nsrc/pay.py:20:     if amount > limit_3:"
    assert numbers_in(agent.event("PostToolUseFailure", **failure, error=error)) == [3]


def test_a_huge_output_with_half_an_emoji_is_read(agent):
    output = "\ud83d\n" + "}\n" * 2**20 + CODE.split("\n\n\n")[7]
    assert numbers_in(agent.tool("Bash", {"stdout": output}, command="make")) == [7]


def test_one_text_comes_once_and_a_dead_ends_reason_stays_whole(journal, store, project):
    write(project, PATH, CODE)
    reason = "It failed under load. " * 15 + "Only above 200 requests."
    for n in range(6):
        journal.add_step(
            None, "Cents, never floats.", kind="constraint", sources=[f"{PATH}:{n + 1}"]
        )
    steps = [Step("Cache the rate.", sources=[PATH]), Step(reason, refutes="s1", sources=[PATH])]
    steps += [Step(f"Task {n}. " * 9, "next_action", sources=[PATH]) for n in range(9)]
    journal.add_steps(journal.create_session("Caching"), steps)
    agent = Agent(store, project)
    first = agent.read()
    assert reason in first and len(first) <= 800
    everything = first + agent.read() + agent.read()
    assert [everything.count(text) for text in ("Cents", "Only above", "Task 8")] == [1, 1, 9]


def test_the_repository_is_named_once_for_its_notes(store, project, tmp_path):
    with Journal(tmp_path / "theirs", project=project) as theirs:
        with_forty_notes(theirs, project)
        theirs.share(theirs.list_sessions()[0].id)
    told = Agent(store, project).read(offset=1, limit=18)
    assert (numbers_in(told), told.count("from the repository")) == ([0, 1, 2], 1)


def test_notes_come_from_the_repository_that_holds_the_file(agent, store, project, tmp_path):
    git(project, "worktree", "add", "-q", side := tmp_path / "side")
    assert numbers_in(agent.read(side / PATH, offset=43, limit=1)) == [7]
    write(project, "vendor/lib/fees.py", CODE)
    commit(library := project / "vendor" / "lib")
    for number, (folder, path) in enumerate([(library, ""), (project, "vendor/lib/")], 100):
        with Journal(store, project=folder) as journal:
            journal.add_step(None, f"NOTE-{number}", kind="decision", sources=[f"{path}fees.py:1"])
    told = agent.read("vendor/lib/fees.py")
    assert (numbers_in(told), told.count("[vendor/lib/fees.py:1]")) == ([100, 101], 2)


def test_a_brief_has_the_projects_paths_and_not_the_typed_ones(store, project):
    write(project, "web/app.py", CODE)
    commit(project)
    with Journal(store, project=project / "web") as journal:
        journal.add_step(None, "Remove it.", kind="next_action", sources=["app.py:1-4"])
    assert "Remove it. [web/app.py:1-4]" in Agent(store, project).event("SessionStart")


@pytest.mark.parametrize(("client", "encoding"), [("codex", "utf-8"), ("claude-code", "utf-16")])
def test_a_brief_fits_the_limit_as_its_client_counts(journal, store, client, encoding):
    texts = ("".join(chr(0x20000 + n * 300 + i) for i in range(300)) for n in range(30))
    journal.add_steps(journal.create_session("Goal"), [Step(text, "decision") for text in texts])
    sent = json.dumps({"hook_event_name": "SessionStart"})
    reply = json.loads(command("hook", client, store=store, input=sent).stdout)
    size = len(reply["hookSpecificOutput"]["additionalContext"].encode(encoding))
    assert 7000 < size // (2 if encoding == "utf-16" else 1) <= 10_000
