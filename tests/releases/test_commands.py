"""Every released command and flag still exists, and prints the same for the same store."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.releases.comparing import map_text, parsed, steady

pytestmark = pytest.mark.release

OLD_STORE = Path(__file__).parent.parent / "fixtures" / "0.6.1"
# In the store of the scenario `notes`, "uploads" is finalized and "queue" is open.
READING = [
    "list",
    "list why --status finalized --here --limit 1 --json",
    "search proxy --limit 4",
    "search cache --kind decision --all-projects --json",
    "resume queue",
    "resume --query uploads --max-chars 900 --json",
    "replay uploads",
    "replay queue --since 5 --at 30 --json",
    "replay --calls",
    "replay queue --view resume --at 20",
    "replay queue --view timeline",
    "replay queue --view branches",
    "replay queue --view revisions --json",
    "replay ../store/exports/saved.jsonl --view revisions",
    "why s1 queue",
    "why s9 uploads --depth 2 --at 40 --json",
    "verify",
    "verify queue --json",
    "export uploads",
    "export queue --format mermaid --no-redact",
    "export uploads --format json --redact",
    "export queue --format jsonl",
]
# In the store of the scenario `memory`. The store ../empty knows only the shared files.
REMEMBERING = [
    "status",
    "status --limit 1 --json",
    "status --store ../empty",
    "resume --store ../empty",
    "list --store ../empty --json",
    "search src/cache.py",
    "replay --all",
    "why src/cache.py:5",
    "why src/proxy.conf --json",
    "why src/cache.py --store ../empty",
    "why --diff HEAD --markdown",
    "export cold --summary",
    "export slow --store ../empty",
    "verify --store ../empty",
]
FAILING = ["why s999 queue", f"verify queue --head {'0' * 64}", "export why", "list --no-such-flag"]


def outcome(sandbox, line, input=""):
    done = sandbox.command(*shlex.split(line), input=input)
    code = re.match(r"[A-Z_]+(?=: )", done.stderr)
    return {
        "exit": done.returncode,
        "refused": code and code[0],
        "stdout": parsed(done.stdout),
        "stderr": done.stderr if done.returncode != 2 else "<usage>",  # click words that one
    }


def flags_in(help_text):
    """Each flag of a help page, with its choices."""
    found = {}
    options = help_text.partition("\nOptions:")[2]
    for usage in re.findall(r"^  (-\S+(?: \S+)*)", options, re.MULTILINE):
        choices = "|".join(re.findall(r" \[(\S+)\]", usage)).split("|")
        for flag in re.findall(r"(?<!\S)--?[\w-]+", usage):
            found[flag] = dict.fromkeys(filter(None, choices), "allowed")
    return found


def test_every_command_and_flag_still_exists(release):
    listing = release.then.start_empty().command("--help").stdout.partition("\nOptions:")[2]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    released = release.assert_same(
        "commands/flags",
        lambda sandbox: {name: flags_in(sandbox.command(name, "--help").stdout) for name in names},
    )
    assert "mermaid" in released["export"]["--format"]
    assert {"-f", "--follow"} <= set(released["replay"])


@pytest.mark.parametrize("line", READING + FAILING)
def test_a_command_that_reads_prints_the_same(release, line):
    def observe(sandbox):
        seen = outcome(sandbox, line)
        # The store is the same, so ids, hashes and times are compared, but for an export's own.
        return steady(seen) if "--format json " in line else seen

    released = release.assert_same(f"commands/{line}", observe, after="notes")
    assert released["exit"] if line in FAILING else released["stdout"] and not released["exit"]


@pytest.mark.parametrize("line", REMEMBERING)
def test_a_command_that_reads_across_sessions_prints_the_same(release, line):
    observe = partial(outcome, line=line)
    released = release.assert_same(f"commands/{line}", observe, after="memory")
    assert released["stdout"] and not released["exit"]


def test_the_hooks_say_the_same(release):
    read = {"hook_event_name": "PostToolUse", "tool_name": "Read"}
    events = {
        "start": {"hook_event_name": "SessionStart"},
        "sub-agent": {"hook_event_name": "SubagentStart", "agent_id": "b"},
        "read": read | {"tool_input": {"file_path": "src/proxy.conf"}},
        "permission": {"hook_event_name": "PreToolUse", "tool_name": "mcp__seqthink__recall"},
    }

    def observe(sandbox):
        known = {"session_id": "a", "cwd": str(sandbox.project)}
        sent = {name: json.dumps(event | known) for name, event in events.items()}
        return {name: outcome(sandbox, "hook claude-code", text) for name, text in sent.items()}

    released = release.assert_same("hooks", observe, after="memory")
    assert all(each["stdout"] for each in released.values())


def test_commands_that_steer_do_the_same(release):
    lines = [
        "note 'Keep the wire format.' --session slow --kind constraint --pinned --source README",
        "note 'That was measured wrongly.' --session slow --refutes s2 --json",
        "close slow --outcome Merged.",
        "close --older-than 7d --json",
        "reopen slow",
        "adopt slow --json",
        "share slow",
        "erase s1 speed --yes --json",
        "resume slow",
    ]
    released = release.assert_same(
        "commands/steering",
        lambda sandbox: steady({line: outcome(sandbox, line) for line in lines}),
        after="memory",
    )
    assert [line for line in lines if released[line]["exit"]] == []


def test_commands_that_write_do_the_same(release):
    session = release.recording("implicit").ids["<session 2>"]

    def observe(sandbox):
        seen = {}

        def run(line):
            seen[line] = outcome(sandbox, line.replace("SESSION", session))

        run("export SESSION --output saved.jsonl")
        run("backup saved.zip --json")
        run("delete SESSION --yes --json")
        run("import saved.jsonl --json")
        run("restore saved.zip ../restored --json")
        run("verify --store ../restored --json")
        shutil.copytree(OLD_STORE, sandbox.root / "old")
        run("migrate ../old --json")
        log = sandbox.store / "sessions" / f"{session}.jsonl"
        log.write_bytes(log.read_bytes().replace(b'"seq":4,', b'"seq":40,'))
        run("verify SESSION --json")
        run("repair SESSION --json")
        run("list --project . --json")
        run("setup claude-code --tools notes")
        programs = str(Path(sandbox.python).parent)
        return steady(map_text(seen, lambda text: text.replace(programs, "<bin>")))

    released = release.assert_same("commands/writing", observe, after="implicit")
    assert [line for line in released if released[line]["exit"]] == ["verify SESSION --json"]
