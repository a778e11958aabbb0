import os
import re
import shutil
import subprocess

import pytest

from seqthink import __version__
from seqthink.cli import cli
from tests.platforms import needs_pty
from tests.support import SEQTHINK, command


def test_the_demo_shows_a_refutation_a_recheck_a_recovery_and_a_resume(
    scratch_home, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # under Wine, git cannot reach the usual folder
    done = subprocess.run([*SEQTHINK, "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "refutes s2, so recheck s3" in done.stdout
    assert (
        "## Recheck\ns3 Raise the proxy's body limit. (rests on s2, refuted by s5)" in done.stdout
    )
    assert "chunks.py:3 moved to 5" in done.stdout
    assert "All 8 steps survived" in done.stdout
    if shutil.which("git"):
        on_spike, on_main = done.stdout.split("why chunks.py:5, on ")[1:]
        assert "64 bits.  (superseded)" in on_spike and "64 bits.  (live)" in on_main
        assert "float.  (on spike, not merged here)" in on_main
    assert not list(scratch_home.iterdir())


@needs_pty
def test_at_a_terminal_no_command_prints_help():
    ours, theirs = os.openpty()
    printed = subprocess.check_output(SEQTHINK, stdin=theirs, text=True)
    os.close(ours)
    os.close(theirs)
    assert "replay" in printed


def test_help_groups_the_commands_and_cuts_no_description_short():
    printed = command("--help").stdout
    listed = re.findall(r"^  ([a-z]+)  ", printed, re.MULTILINE)
    assert listed == cli.list_commands(None)
    assert "\nGet started:\n  demo " in printed
    assert "..." not in printed.partition("Options:")[2]


def test_the_store_may_come_before_the_command(journal, store):
    journal.create_session("Goal")
    assert "# Goal" in command("--store", store, "resume").stdout


@pytest.mark.parametrize("arguments", [["--version"], ["--ephemeral", "--version"]])
def test_version(arguments):
    assert command(*arguments).stdout == f"seqthink {__version__}\n"


@pytest.mark.parametrize(
    "arguments", [["--tools", "nope"], ["--stages", "A,,a"], ["--bogus"], ["nope"], ["setup", "x"]]
)
def test_wrong_usage_exits_2(arguments):
    assert command(*arguments).exit_code == 2


def test_a_failure_exits_1_with_its_code(store):
    result = command("resume", "nope", store=store)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("UNKNOWN_SESSION: ")
