import json
import os
import re
import subprocess
from pathlib import Path

from seqthink import __version__
from seqthink import tools as toolsets
from seqthink.domain.steps import KINDS
from seqthink.tools.context import Settings
from tests.platforms import needs_sh
from tests.support import command

ROOT = Path(__file__).parent.parent


def read(path):
    return json.loads((ROOT / path).read_text())


MANIFEST = read(".claude-plugin/plugin.json")
NOTES_TOOLS = toolsets.tools_of(["notes"], Settings())


def test_the_manifest_leads_to_every_part():
    (entry,) = read(".claude-plugin/marketplace.json")["plugins"]
    assert (ROOT / entry["source"]).resolve() == ROOT.resolve()
    assert (entry["name"], __version__) == (MANIFEST["name"], MANIFEST["version"])
    assert read(MANIFEST["mcpServers"])["mcpServers"]["seqthink"]["args"][-2:] == [
        "--tools",
        "notes",
    ]


def test_the_permission_hook_is_asked_about_each_of_the_plugins_tools():
    (rule,) = read(MANIFEST["hooks"])["hooks"]["PreToolUse"]
    for tool in NOTES_TOOLS:
        assert re.search(rule["matcher"], f"mcp__plugin_seqthink_seqthink__{tool.name}")
    assert " launch.py hook claude-code " in rule["hooks"][0]["command"]


def test_the_plugin_has_the_hooks_that_setup_writes(project):
    command("setup", "claude-code", "--hooks", "--write")
    written = (project / ".claude" / "settings.json").read_text()
    written = json.loads(written.replace("mcp__seqthink", "mcp__plugin_seqthink_seqthink"))

    def matchers(settings):
        return {event: group.get("matcher") for event, (group,) in settings["hooks"].items()}

    assert matchers(read(MANIFEST["hooks"])) == matchers(written)


@needs_sh
def test_each_hook_succeeds_and_tells_the_model_nothing_without_uv(tmp_path):
    for (group,) in read(MANIFEST["hooks"])["hooks"].values():
        hook, env = group["hooks"][0]["command"], {**os.environ, "PATH": str(tmp_path)}
        done = subprocess.run(hook, shell=True, env=env, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")


def test_the_skill_names_only_what_exists():
    skill = (ROOT / MANIFEST["skills"] / "seqthink" / "SKILL.md").read_text("utf-8")
    known = {"recheck", *KINDS}
    for tool in NOTES_TOOLS:
        known |= {tool.name, *tool.arguments.model_fields}
    assert set(re.findall(r"`(\w+)`", skill)) <= known
