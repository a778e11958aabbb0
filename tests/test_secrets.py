"""A secret goes into every text field, and comes out of no tool, command or hook.

The tools, their fields, the commands, their flags and the hooks' clients are all read from the
code, so a new one is covered without a change here.
"""

import json
import re
import shutil
import webbrowser
from itertools import product
from pathlib import Path

import anyio
import click
import pytest

from seqthink import Journal
from seqthink.cli import cli
from seqthink.hooks.dialects import DIALECTS
from seqthink.server.opening import wire_result
from tests.hooks.test_dialects import DIALECTS as HOOK_EVENTS
from tests.repo.clones import git, init
from tests.support import Tools, command, refused

REMOTE = "https://example.com/shop.git"  # so that a copy of the work tree is the same project
# One is known by its shape, and one only by what stands around it.
TOKEN = "ghp_Zq7Xw3Kv9Jz2Qx8Wk4Vz6Jq1Xk5Zw0Qv7Jx3"
PASSWORD = "Vk3zQj8xWz5qXv2k"
SHORT = f"vault {TOKEN} redis://app:{PASSWORD}@db"
LONG = f"The vault takes {' '.join([SHORT] * 6)} today."  # wherever it is cut, a secret is too
# Five characters in a row give a secret away, in any case.
_PIECES = {s[n : n + 5].lower() for s in (TOKEN[4:], PASSWORD) for n in range(len(s) - 4)}
_LEAK = re.compile(rf"(?:{'|'.join(sorted(_PIECES))})\w*")

# These flags never end, or start other programs. `serve` speaks through its tools.
_NOT_RUN = {"replay": {"follow"}, "doctor": {"clients"}}
_WHOLE = ("sessions", "calls", "traces", "cache", "quarantine")  # these keep what was sent


def assert_clean(outputs):
    leaks = {}
    for where, text in outputs.items():
        for found in _LEAK.finditer(text.lower()):
            leaks.setdefault(text[max(0, found.start() - 50) : found.end()], where)
    assert not leaks, "\n".join(f"{where}: {seen!r}" for seen, where in leaks.items())


def values_for(schema, definitions, name=""):
    """Values that fit a schema. Between them, they have the secret in each text field."""
    if "$ref" in schema:
        return values_for(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return values_for(schema["anyOf"][0], definitions)
    if "enum" in schema or "const" in schema:
        return schema.get("enum") or [schema["const"]]
    match schema["type"]:
        case "string":
            return [LONG if schema.get("maxLength", len(LONG)) >= len(LONG) else SHORT]
        case "array":
            return [[value] for value in values_for(schema["items"], definitions)]
        case "object":
            fields = {n: values_for(f, definitions) for n, f in schema["properties"].items()}
            least = {name: fields[name][0] for name in schema.get("required", ())}
            return [least, *(least | {n: value} for n in fields for value in fields[n])]
        case "boolean":
            return [True]
    return [max(1, int(schema.get("minimum", 1)))]


def calls_of(tool):
    schema = tool.arguments.model_json_schema()
    calls = values_for(schema, schema.get("$defs", {}))
    return list({json.dumps(call, sort_keys=True): call for call in calls}.values())


def write_linked_steps(agent):
    """What takes more than one field or call: links, branches, rechecks and an outcome."""
    cited = [{"uri": "a.py", "locator": "1-2", "excerpt": LONG}, f"https://example.com/?{TOKEN}"]
    every = {"content": LONG, "sources": cited, "tags": [TOKEN], "stage": SHORT}
    steps = [
        {"kind": "constraint", "pinned": True},
        {"kind": "hypothesis"},
        {"kind": "decision", "based_on": "@2"},
        {"kind": "evidence", "refutes": "@2"},
        {"kind": "decision", "supersedes_step_id": "@3", "content": f"{LONG} Or not."},
        {"kind": "next_action", "based_on": "@2"},
        {"kind": "option", "branch_id": SHORT, "branch_from_step_id": "@1"},
        {"kind": "option", "branch_id": f"{SHORT} 2", "branch_from_step_id": "@1"},
        {"kind": "risk", "abandons_branch": SHORT, "merges_branch": f"{SHORT} 2"},
    ]
    session_id = agent.create_session(title=" ".join([SHORT] * 3))["session_id"]
    agent.add_steps(steps=[every | step for step in steps])
    return session_id


def finalize(agent):
    lists = ("assumptions", "rejected_options", "risks", "open_questions", "next_actions")
    texts = {"outcome": LONG, "rationale": LONG} | {name: [LONG] for name in lists}
    agent.finalize_session(completion=texts)


class Scene:
    """A project with an open, a finalized, a numbered, the staged and a colleague's session."""

    def __init__(self, root):
        self.project, self.store = init(root / "project", remote=REMOTE), root / "store"
        (self.project / "a.py").write_text(f"KEY = '{TOKEN}'\nSIZE = 1\n")
        git(self.project, "add", ".")
        git(self.project, "commit", "-qm", SHORT)
        git(self.project, "switch", "-qc", f"rotate/{TOKEN}")
        git(self.project, "config", "user.name", SHORT)
        with Journal(root / "theirs", project=self.project) as journal:
            pulled = write_linked_steps(Tools(journal))
            file = self.project / journal.share(pulled).path
        # It may have been edited, or shared by a release that knew fewer kinds of secret.
        file.write_text(file.read_text("utf-8").replace("[REDACTED]", TOKEN), "utf-8")
        with Journal(self.store, project=self.project) as journal:
            agent = Tools(journal)
            finalized = write_linked_steps(agent)
            finalize(agent)
            journal.note(LONG, kind="constraint", sources=["a.py"], pinned=True)
            lists = {name: [TOKEN] for name in ("tags", "axioms_used", "assumptions_challenged")}
            for _ in range(2):
                agent.process_thought(thought=LONG, **lists)
            chain = agent.sequentialthinking(thought=LONG, fileStructure=LONG, openFiles=[SHORT])
            self.open = write_linked_steps(agent)
            for suffix in (".json", ".md"):
                agent.export_session(session_id=finalized, file_path=f"saved{suffix}")
        self.sessions = [self.open, finalized, pulled, chain["sessionId"], "legacy"]
        self.log = root / "whole.jsonl"
        shutil.copy(self.store / "sessions" / f"{finalized}.jsonl", self.log)
        (self.project / "a.py").write_text(f"KEY = '{TOKEN}'\nSIZE = 2\n")
        self._pulled = file.name

    def files_written(self, store):
        """Exports, pages and shared files, by their path."""
        paths = [p for p in store.glob("*/**/*") if p.relative_to(store).parts[0] not in _WHOLE]
        paths += [p for p in Path.cwd().glob(".seqthink/**/*") if p.name != self._pulled]
        return {str(path): path.read_text("utf-8") for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("secrets")
    with pytest.MonkeyPatch.context() as patch:  # the usual scratch home is only for one test
        patch.setenv("HOME", str(root))
        patch.setenv("USERPROFILE", str(root))
        return Scene(root)


@pytest.fixture
def scene(built, store, project, monkeypatch):
    """Each test has its own copy of the store and the work tree."""
    shutil.copytree(built.store, store)
    shutil.copytree(built.project, project, dirs_exist_ok=True)
    monkeypatch.setattr(webbrowser, "open", lambda url: True)
    return built


def test_the_search_finds_a_secret_that_is_whole_cut_or_in_lower_case(scene, store):
    whole = command("replay", scene.open, "--no-redact", store=store).stdout
    for text in (whole, f"{TOKEN[:10]}…", PASSWORD.lower()):
        with pytest.raises(AssertionError):
            assert_clean({"planted": text})


def test_no_tool_shows_a_secret(scene, store):
    outputs, accepted = {}, set()
    with Journal(store) as journal:
        agent = Tools(journal)

        def call(tool, arguments):
            reply = agent.toolbox.call(tool.name, arguments, agent.connection, SHORT)
            outputs[f"{len(outputs)} {tool.name} {[*arguments]}"] = json.dumps(wire_result(reply))
            accepted.update([tool.name] * (reply.error is None))

        # A text that names something is refused if it is the secret, so these are tried too.
        fitting = {
            "session_id": scene.sessions,
            "query": ["vault"],
            "paths": [["a.py"]],
            "file_path": ["saved.json", "a.md", "a.html", "a.mmd", "a.jsonl", "a.json"],
        }
        order = ("adds", "reads", "destroys")
        for tool in sorted(agent.toolbox.tools.values(), key=lambda tool: order.index(tool.effect)):
            calls, fields = calls_of(tool), tool.arguments.model_fields.keys()
            wrong = [calls[0] | {SHORT: SHORT}, *(calls[0] | {name: {SHORT: 1}} for name in fields)]
            for arguments in [*calls, *wrong]:
                call(tool, arguments)
            named = [name for name in fitting if name in fields]
            for values in product(*map(fitting.get, named)) if named else ():
                given = dict(zip(named, values, strict=True))
                if "expected_version" in fields and "session_id" in given:
                    given["expected_version"] = journal.load(given["session_id"]).version
                for arguments in calls if tool.effect == "reads" else calls[:1]:
                    call(tool, arguments | given)
                outputs |= scene.files_written(store) if "file_path" in given else {}
            if tool.effect == "destroys":  # the next one needs the sessions too
                for log in (scene.store / "sessions").iterdir():
                    if not (store / "sessions" / log.name).exists():
                        shutil.copy(log, store / "sessions")
    assert_clean(outputs | scene.files_written(store))
    assert accepted == set(agent.toolbox.tools)


def test_no_resource_or_prompt_shows_a_secret(scene, store):
    from mcp import Client, MCPError

    from seqthink.server.app import build_server

    async def read_all(server):
        async with Client(server) as client:
            listed = await client.list_resources()
            outputs = {"list": listed.model_dump_json()}
            for resource in listed.resources:
                outputs[resource.uri] = (await client.read_resource(resource.uri)).model_dump_json()
            for prompt, name in product((await client.list_prompts()).prompts, scene.sessions):
                given = await client.get_prompt(prompt.name, {"session_id": name})
                outputs[f"{prompt.name} {name}"] = given.model_dump_json()
            for ask in (client.read_resource, client.get_prompt):
                with pytest.raises(MCPError) as refusal:
                    await ask(LONG)
                outputs[ask.__name__] = str(refusal.value)
            return outputs

    with Journal(store) as journal:
        outputs = anyio.run(read_all, build_server(Tools(journal).toolbox, "", None, None))
    assert_clean(outputs)
    assert "[REDACTED]" in outputs[f"seqthink://sessions/{scene.open}/resume"]


def lines_for(name, scene, folder):
    """A command with each plausible subject, and then with each of its flags."""
    params = [p for p in cli.get_command(None, name).params if p.name not in ("store", "project")]
    by_name = {
        "session": scene.sessions,
        "name": [*scene.sessions, scene.log],
        "subject": ["a.py", f"{scene.open}:s5", f"{scene.sessions[2]}:s6"],
        "step": [f"{scene.open}:s5"],
        "words": ["vault", LONG],
        "file": [
            {"backup": folder / "new.zip", "restore": folder / "old.zip"}.get(name, scene.log)
        ],
        "path": [folder / "old"],
        "folder": [folder / "restored"],
        "base": ["main"],
        "tools": ["all"],
        "output": [folder / "store" / "exports" / "out.md"],
    }

    def choices(param):
        if isinstance(param.type, click.Choice):
            return list(param.type.choices)
        return by_name.get(param.name, ["a.py"] if isinstance(param, click.Argument) else [LONG])

    first, *later = [p for p in params if isinstance(p, click.Argument)] or [None]
    rest = [choices(param)[0] for param in later if param.required]
    subjects = [[each, *rest] for each in choices(first)] if first else []
    flags = []
    for option in (p for p in params if isinstance(p, click.Option)):
        if option.name not in _NOT_RUN.get(name, ()):
            if option.is_flag:
                flags.append([option.opts[0]])
            elif option.type is click.STRING or isinstance(option.type, click.Choice):
                flags += [[option.opts[0], value] for value in choices(option)]
    as_json = [["--json"]] * (["--json"] in flags)
    lines = [[*subject, *form] for subject in subjects for form in [[], *as_json]]
    lines += [[*subject, *flag] for subject in [*subjects[:3], []] for flag in [[], *flags]]
    return [[name, *map(str, line)] for line in lines]


@pytest.mark.parametrize("name", [n for n in cli.list_commands(None) if n != "serve"])
def test_no_command_shows_a_secret(scene, store, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SEQTHINK_STORE", str(store))
    (tmp_path / "old").mkdir()
    thought = {"thought": LONG, "thought_number": 1, "total_thoughts": 1, "stage": "Research"}
    old = {"thoughts": [thought | {"next_thought_needed": False}]}
    (tmp_path / "old" / "current_session.json").write_text(json.dumps(old))
    if name == "restore":
        command("backup", tmp_path / "old.zip")
    outputs, exits = {}, set()
    for line in dict.fromkeys(map(tuple, lines_for(name, scene, tmp_path))):
        result = command(*line, input="y\n")
        outputs[" ".join(line).replace(LONG, "SECRET")] = result.output
        exits.add(result.exit_code)
    assert_clean(outputs | scene.files_written(store))
    assert 0 in exits, outputs


@pytest.mark.parametrize("client", DIALECTS)
def test_no_hook_shows_a_secret(scene, store, client):
    start, read, compaction = HOOK_EVENTS[client]
    outputs = {}
    for number, event in enumerate([read, start, *compaction, read]):
        sent = json.dumps(
            event | {"cwd": str(Path.cwd()), "tool_response": Path("a.py").read_text()}
        )
        outputs[number] = command("hook", client, store=store, input=sent).output
    assert_clean(outputs)
    assert "[REDACTED]" in outputs[0] and "[REDACTED]" in outputs[1]


@pytest.mark.parametrize(
    "words",
    [
        ["replay"],
        ["replay", "--json"],
        ["replay", "--all"],
        *(["replay", "--view", view] for view in ("resume", "timeline", "revisions")),
        *(["export", "--format", format] for format in ("md", "html", "json", "jsonl")),
    ],
    ids=" ".join,
)
def test_a_person_gets_the_whole_text_with_no_redact(scene, store, words):
    assert PASSWORD in command(*words, "--no-redact", store=store).stdout


def test_the_python_api_and_a_backup_stay_whole(scene, store, journal, tmp_path):
    assert journal.load(scene.open).history.steps[0].text == LONG
    assert PASSWORD in journal.resume(scene.open).text and PASSWORD in journal.recall().text
    command("backup", tmp_path / "all.zip", store=store)
    command("restore", tmp_path / "all.zip", tmp_path / "restored")
    assert LONG in (tmp_path / "restored" / "sessions" / f"{scene.open}.jsonl").read_text("utf-8")


def test_a_log_is_exported_as_it_is_only_while_it_holds_no_secret(tools, store):
    session_id = tools.add_step(content="Nothing to hide.")["session_id"]
    assert command("export", "--format", "jsonl", store=store).exit_code == 0
    with refused("INVALID_REFERENCE"):  # the log keeps a refused call's arguments too
        tools.add_step(content=SHORT, refutes=["s9"])
    result = command("export", "-o", "log.jsonl", store=store)
    assert result.exit_code == 1 and "--no-redact" in result.stderr
    with refused("INVALID_INPUT", "Export .json instead"):
        tools.export_session(session_id=session_id, file_path="log.jsonl")
    assert not Path("log.jsonl").exists() and not (store / "exports" / "log.jsonl").exists()
