"""The docs are true: references are complete, examples run and links lead somewhere."""

import os
import re
import shlex
from pathlib import Path
from typing import get_args

import click
import pytest

from seqthink import Journal, Step
from seqthink import tools as toolsets
from seqthink.cli import cli
from seqthink.domain.errors import Code
from seqthink.tools.context import Settings
from seqthink.tools.schemas import input_schema, output_schema
from tests.support import RawServer

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLS = toolsets.tools_of(toolsets.TOOLSETS, Settings())


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands():
    context = click.Context(cli)
    return {name: cli.get_command(context, name) for name in cli.list_commands(context)}


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_the_tool_reference_has_exactly_each_tools_arguments_and_every_result_key(tool):
    section = page("tools").split(f"\n## {tool.name}\n")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| ([`*].*?) \|", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(tool.arguments.model_fields)
    required = input_schema(tool.arguments).get("required", [])
    assert set(re.findall(r"\*\*`(\w+)`\*\*", first_cells)) == set(required)
    returned = set(re.findall(r"`(\w+)`", section.split("\nReturns ")[1]))
    assert set(output_schema(tool.result)["properties"]) - {"warnings"} <= returned


def test_every_error_code_is_explained():
    assert re.findall(r"^\| `([A-Z_]+)` \|", page("tools"), re.MULTILINE) == list(get_args(Code))


def test_every_command_and_flag_is_in_the_reference_and_help_has_an_example():
    shared, _, rest = page("commands").partition("\n| Command ")
    for name, command in commands().items():
        (row,) = re.findall(rf"^\| `{name}[ `].*", rest, re.MULTILINE)
        told = shared + (rest.partition("## Serving")[2] if name == "serve" else row)
        flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert {f for f in flags if f.startswith("--")} <= set(re.findall(r"--[\w-]+", told)), name
        assert f"seqthink {name}" in command.help


def test_the_python_reference_names_what_exists():
    text = page("python-api").split("\n## Extending\n")[0]
    for method in re.findall(r"^\| `(\w+)\(", text, re.MULTILINE):
        assert callable(getattr(Journal, method))
    assert set(Step._fields) <= set(re.findall(r"`(\w+)`", text))


@pytest.mark.parametrize("place", [0, 1], ids=["journal", "projection"])
def test_an_example_prints_what_its_comment_says(place, capsys):
    code = blocks(page("python-api"), "python")[place]
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_the_example_toolset_serves(store, project):
    (project / "adr.py").write_text(blocks(page("python-api"), "python")[2])
    setting, _, _, *flags = shlex.split(blocks(page("python-api"), "sh")[0])
    with RawServer.on(store, *flags, env={**os.environ, **dict([setting.split("=")])}) as server:
        assert server.ok("decide", choice="Use JSONL.", rejected="SQLite.")["decision_id"] == "s2"
        assert "s1 SQLite. Refuted by s2: Use JSONL." in server.ok("resume")["brief"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", path.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    assert path == PAGES[0] or f"({path.relative_to(ROOT).as_posix()})" in PAGES[0].read_text(
        "utf-8"
    )


def test_the_source_names_only_pages_that_exist():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "seqthink").rglob("*.py"))
    named = set(re.findall(r"docs/[\w-]+\.md", source))
    assert named and [name for name in named if not (ROOT / name).exists()] == []
