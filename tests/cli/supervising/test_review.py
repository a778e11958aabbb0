"""`seqthink review`: at a terminal, and the commands that it lists off one."""

import os
import select
import shlex
import signal
import subprocess
import sys

import pytest

from seqthink.cli.commands import knowledge
from seqthink.write.writer import Writer
from tests.repo.repositories import commit, git, needs_git, write
from tests.support import SEQTHINK, command

pytestmark = needs_git
at_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

CODE = "def wait(attempt):\n    check(attempt)\n    return min(30, 2**attempt)\n"
ASKS = "[q]uit? "


class Terminal:
    """`seqthink review` on a pseudo-terminal of its own, so that Ctrl+C is a real one."""

    def __init__(self, store):
        import fcntl
        import pty
        import termios

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored

        self.own, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [*SEQTHINK, "review", "--store", store],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env={**os.environ, "NO_COLOR": "1", "COLUMNS": "200", "SEQTHINK_AUTHOR": "Reviewer"},
            start_new_session=True,
            preexec_fn=take_terminal,
        )
        os.close(theirs)

    def until(self, text, typed=""):
        os.write(self.own, typed.encode())
        shown = b""
        while text.encode() not in shown:
            assert select.select([self.own], [], [], 60)[0], shown
            shown += os.read(self.own, 4096)
        return shown.decode()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.own)


def changed(journal, project, *names, outcome=None, **fields):
    """A decision on each file, whose lines a commit then changes. Returns their references."""
    for name in names:
        write(project, name, CODE.replace("wait", f"wait_{name[0]}"))
    commit(project)
    session = journal.create_session("Waiting")
    for name in names:
        source = {"uri": name, "locator": "1-3"}
        journal.add_step(
            session, f"Cap {name}.", **{"kind": "decision", **fields}, sources=[source]
        )
    journal.finalize_session(session, outcome or {})
    for name in names:
        write(project, name, (project / name).read_text().replace("30", "60"))
    git(project, "commit", "-am", "Wait longer")
    return [f"{session}:s{number}" for number in range(1, len(names) + 1)]


def standing(journal):
    return {
        item["text"]: item["source"] and item["source"]["state"] for item in journal.knowledge()
    }


@at_a_terminal
def test_each_answer_is_a_persons_step_and_ctrl_c_loses_none(journal, project, store):
    changed(journal, project, "a.py", "b.py", "c.py", "d.py", "e.py")
    with Terminal(store) as terminal:
        first = terminal.until(ASKS)
        for part in (
            "1 of 5",
            "Cap a.py.",
            "Wait longer",
            "-    return min(30",
            "+    return min(60",
        ):
            assert part in first
        assert "of 5" not in terminal.until(ASKS, "what?\n")
        assert "2 of 5" in terminal.until(ASKS, "k\n")
        terminal.until("go back: ", "reword\n")
        assert "3 of 5" in terminal.until(ASKS, "Cap it at a minute.\n")
        terminal.until("Why?", "t\n")
        assert "4 of 5" in terminal.until(ASKS, "\n")
        assert "5 of 5" in terminal.until(ASKS, "\n")
        terminal.until("go back: ", "r\n")
        # Python sees a signal that comes just before its read only once that read returns.
        terminal.until("1 kept, 1 reworded, 1 retired, 1 skipped.", "Half a th\x03\n")
        assert terminal.process.wait(60) == 130
    assert standing(journal) == {
        "Cap a.py.": "same",
        "Cap it at a minute.": "same",
        "Cap d.py.": "changed",
        "Cap e.py.": "changed",
    }
    *answers, _ = journal.list_sessions()
    assert [session.status for session in answers] == ["finalized"] * 3
    for session in answers:
        (step,) = journal.load(session.id).history.steps
        assert step.author == {"role": "person", "name": "Reviewer"}


@at_a_terminal
def test_an_answer_settles_a_rival_and_brings_up_what_rested_on_it(journal, project, store):
    commit(project)
    old = journal.add_step(None, "Old.", kind="decision").session_id + ":s1"
    for side in ("Left", "Right"):
        git(project, "checkout", "-b", side, "main")
        write(project, f"{side}.txt", f"To the {side}.\n")
        session = journal.add_step(None, f"{side}.", kind="decision", supersedes=old).session_id
        journal.add_step(session, f"So turn {side.lower()}.", kind="decision", based_on="s1")
        commit(project)
    git(project, "merge", "--no-edit", "Left")
    with Terminal(store) as terminal:
        first = terminal.until(ASKS)
        assert first.index("Right.") < first.index("judged differently") < first.index("Left.")
        assert "So turn left." in terminal.until(ASKS, "k\n")
        terminal.until("1 kept.", "q\n")
        assert terminal.process.wait(60) == 0
    assert [item["text"] for item in journal.knowledge()] == [
        "So turn right.",
        "Right.",
        "So turn left.",
    ]
    assert journal.knowledge(conflicts=True) == []


@at_a_terminal
def test_ctrl_c_cannot_leave_a_note_half_written(journal, project, monkeypatch):
    changed(journal, project, "a.py")
    append = Writer.add_steps

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return append(*arguments)

    monkeypatch.setattr(Writer, "add_steps", interrupted)
    monkeypatch.setattr(knowledge, "_ask", lambda question: "k")
    knowledge._walk(journal, (), knowledge.to_review(journal.reader.view()))
    assert journal.to_review() == [] and journal.list_sessions(status="open") == []


def listed_command(store, answer):
    """For the first step that is listed."""
    line, *_ = [
        line.removeprefix(f"{answer}:")
        for line in command("review", store=store).stdout.splitlines()
        if line.startswith(f"{answer}:")
    ]
    return shlex.split(line)[1:]


@pytest.mark.parametrize(
    ("answer", "left"),
    [("keep", {"Cap it's $x.py.": "same"}), ("reword", {"NEW TEXT": "same"}), ("retire", {})],
)
def test_off_a_terminal_each_listed_command_settles_its_step(journal, project, store, answer, left):
    changed(journal, project, "it's $x.py", kind="constraint", pinned=True)
    assert command(*listed_command(store, answer), store=store).exit_code == 0
    assert standing(journal) == left and len(journal.status()["pinned"]) == len(left)
    assert command("review", store=store).stdout.startswith("Nothing to review")


def test_a_kept_step_comes_up_alone_when_its_lines_change_again(journal, project, store):
    changed(journal, project, "a.py")
    command(*listed_command(store, "keep"), store=store)
    write(project, "a.py", (project / "a.py").read_text().replace("60", "900"))
    assert [item["text"] for item in journal.to_review()] == ["Cap a.py."]


def test_a_dead_end_can_be_kept_after_its_refutation_was_revised(journal, project, store):
    (source,) = changed(journal, project, "a.py")
    journal.note("Gone.", supersedes=source)
    idea = journal.add_step(None, "Wait for ever.", kind="hypothesis").session_id
    journal.add_step(idea, "It is capped.", kind="evidence", refutes="s1", sources=["a.py:1-3"])
    journal.add_step(idea, "It is capped at 60.", kind="evidence", supersedes="s2")
    write(project, "a.py", (project / "a.py").read_text().replace("60", "900"))
    command(*listed_command(store, "keep"), store=store)
    assert journal.to_review() == []


@pytest.mark.parametrize("answer", ["keep", "reword", "retire"])
@pytest.mark.parametrize("form", ["refuted", "dead_end", "rejected"])
def test_a_dead_end_is_settled_without_coming_back_to_life(journal, project, store, form, answer):
    if form == "rejected":
        outcome = {"rejected_options": ["No cap in a.py."]}
        changed(journal, project, "a.py", kind="evidence", outcome=outcome)
    else:
        (idea,) = changed(journal, project, "a.py", kind=form.replace("refuted", "decision"))
    if form == "refuted":
        journal.note("It starves slow links.", kind="evidence", refutes=idea)
    assert command(*listed_command(store, answer), store=store).exit_code == 0
    text = "No cap in a.py." if form == "rejected" else "Cap a.py."
    left = {"keep": {text: "same"}, "reword": {"NEW TEXT": "same"}, "retire": {}}[answer]
    assert standing(journal) == left and journal.knowledge() == journal.knowledge(kinds="dead_end")


@pytest.mark.parametrize("answer", ["keep", "reword", "retire"])
def test_a_step_on_a_side_branch_whose_file_is_gone(journal, project, store, answer):
    write(project, "a.py", CODE)
    commit(project)  # or the decision would go with the edit that is thrown away
    session = journal.add_step(None, "Begin.").session_id
    fields = {"branch": "side", "forks_from": "s1", "sources": ["a.py:1-3"]}
    journal.add_step(session, "Cap it.", kind="decision", **fields)
    (project / "a.py").unlink()
    assert command(*listed_command(store, answer), store=store).exit_code == 0
    assert journal.to_review() == []
