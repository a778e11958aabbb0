"""How to run each real client headless against `model.py`, and what its tools are called."""

import json
import os
import shutil
import subprocess
import sys

from tests import peers
from tests.clients import model
from tests.clients.model import CHILD_TASK, PARENT_TASK
from tests.support import SEQTHINK

URL = f"http://127.0.0.1:{model.PORT}"


class Driver:
    """A scratch home and project. A tool call is a pair of a name and its arguments."""

    name = ""
    env = ()
    offered = '"tools"'  # in each request that offers tools
    summarize = "detailed summary"  # in a request for a compaction's summary
    full = 990_000  # tokens, which make the client compact
    child_ends = ()
    can_go_on = True  # when a hook asks for that at the end of a turn

    def __init__(self, folder):
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        self.home.mkdir()
        path = os.pathsep.join([os.path.dirname(peers.node()), "/usr/bin", "/bin"])
        self.env = {"HOME": str(self.home), "PATH": path, **dict(self.env)}

    def prepare(self):
        """What a person has done before `seqthink setup`."""

    def connect(self):
        setup = [*SEQTHINK, "setup", self.name, "--hooks", "--write"]
        subprocess.run(setup, cwd=self.project, env=self.env, check=True, capture_output=True)

    def argv_with_shell(self):
        return self.argv()

    def edit(self, name):
        return self.replace(name, "x = 1", "x = 2")

    def save(self, name, settings):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings if isinstance(settings, str) else json.dumps(settings))

    def run(self, parent=(), child=(), argv=None):
        """The requests that the model was sent. Every process ends with the namespace."""
        plan = {"argv": argv or self.argv(), "env": self.env, "parent": parent, "child": child}
        plan |= {"offered": self.offered, "summarize": self.summarize}
        files = [self.folder / "plan.json", self.folder / "requests.json"]
        files[0].write_text(json.dumps(plan))
        isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        isolated += ["--map-root-user"] if os.geteuid() else []
        argv = [*isolated, sys.executable, model.__file__, *files]
        done = subprocess.run(argv, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(files[1].read_text())


class ClaudeCode(Driver):
    name, prefix = "claude-code", "mcp__seqthink__"
    env = (
        ("ANTHROPIC_BASE_URL", URL),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    )

    def argv(self):
        return [peers.client("claude"), "-p", PARENT_TASK, "--permission-mode", "acceptEdits"]

    def ours(self, tool, **arguments):
        return self.prefix + tool, arguments

    def read(self, name):
        return "Read", {"file_path": str(self.project / name)}

    def read_lines(self, name, first, last):
        tool, arguments = self.read(name)
        return tool, {**arguments, "offset": first, "limit": last - first + 1}

    def replace(self, name, old, new):
        return "Edit", {"file_path": str(self.project / name), "old_string": old, "new_string": new}

    def shell(self, line):
        return "Bash", {"command": f"({line})"}  # or it would stay in the folder that it went to

    def argv_with_shell(self):
        return [*self.argv(), "--allowedTools", "Bash"]

    def delegate(self):
        task = {"description": "d", "prompt": CHILD_TASK, "subagent_type": "general-purpose"}
        return [("Agent", {**task, "run_in_background": False})]


class ClaudePlugin(ClaudeCode):
    prefix = "mcp__plugin_seqthink_seqthink__"
    env = (
        *ClaudeCode.env,
        ("ENABLE_TOOL_SEARCH", "true"),  # as it is with Anthropic's own API
        # It then does not wait for servers, and a scripted model is quicker than any start.
        ("MCP_CONNECTION_NONBLOCKING", "false"),
        ("MCP_CONNECT_TIMEOUT_MS", "60000"),
    )

    def connect(self):
        """The first start needs a registry, so it happens here, outside the namespace."""
        peers.copy_checkout(self.folder / "plugin")
        server = json.loads((self.folder / "plugin" / ".claude-code" / ".mcp.json").read_text())
        words = server["mcpServers"]["seqthink"]["args"]
        argv = [
            word.replace("${CLAUDE_PLUGIN_ROOT}", str(self.folder / "plugin")) for word in words
        ]
        subprocess.run(["uv", *argv, "--ephemeral"], input=b"", check=True)
        (self.folder / "bin").mkdir()
        (self.folder / "bin" / "uv").symlink_to(shutil.which("uv"))
        self.env["PATH"] += f"{os.pathsep}{self.folder / 'bin'}"

    def argv(self):
        return [*super().argv(), "--plugin-dir", str(self.folder / "plugin")]


class Codex(Driver):
    name, summarize, full = "codex", "CHECKPOINT COMPACTION", 190_000
    env = (("DUMMY_KEY", "dummy"),)

    def prepare(self):
        self.save(
            ".codex/config.toml",
            'model_provider = "mock"\nmodel_auto_compact_token_limit = 100000\n'
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{URL}/v1"\n'
            'env_key = "DUMMY_KEY"\nwire_api = "responses"\n',
        )

    def argv(self):
        # A person trusts the hooks in a dialog, which `exec` does not have.
        trusting = "--dangerously-bypass-hook-trust"
        return [peers.client("codex"), "exec", trusting, "-s", "workspace-write", PARENT_TASK]

    def script(self, tool, argument):
        return "functions.exec", f"text(await tools.{tool}({json.dumps(argument)}))"

    def ours(self, tool, **arguments):
        return self.script(f"mcp__seqthink__{tool}", arguments)

    def read(self, name):
        return self.read_lines(name, 1, 20)

    def read_lines(self, name, first, last):
        return self.shell(f"nl -ba {name} | sed -n '{first},{last}p'")

    def replace(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch"
        return self.script("apply_patch", patch)

    def shell(self, line):
        return self.script("exec_command", {"cmd": line})

    def argv_with_shell(self):
        return [*self.argv(), "--add-dir", str(self.project / ".git")]  # so that it may commit

    def delegate(self):
        task = {"task_name": "child", "message": CHILD_TASK, "fork_turns": "none"}
        waiting = "collaboration.wait_agent", {"timeout_ms": 120_000}
        return [("collaboration.spawn_agent", task), waiting]


class Gemini(Driver):
    name, offered, full = "gemini", "functionDeclarations", 600_000
    summarize = "First, reason in your scratchpad"
    env = (
        ("GOOGLE_GEMINI_BASE_URL", URL),
        ("GEMINI_API_KEY", "dummy"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    )
    child_ends = (("complete_task", {"result": {"response": "Done."}}),)

    def prepare(self):
        auth, privacy = {"selectedType": "gemini-api-key"}, {"usageStatisticsEnabled": False}
        self.save(".gemini/settings.json", {"security": {"auth": auth}, "privacy": privacy})
        # It compacts only what came before the latest prompt, so there must be an earlier one.
        self.run(argv=self.argv()[:-2])

    def argv(self):
        options = ["-m", "gemini-2.5-pro", "--approval-mode", "auto_edit", "-p", PARENT_TASK]
        return [peers.client("gemini"), *options, "--resume", "latest"]

    def ours(self, tool, **arguments):
        return f"mcp_seqthink_{tool}", {**arguments, "wait_for_previous": True}

    def read(self, name):
        return "read_file", {"file_path": name}

    def read_lines(self, name, first, last):
        return "read_file", {"file_path": name, "start_line": first, "end_line": last}

    def replace(self, name, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Change it."}
        return "replace", {"file_path": name, **change}

    def shell(self, line):
        return "run_shell_command", {"command": line}

    def argv_with_shell(self):
        return ["yolo" if word == "auto_edit" else word for word in self.argv()]

    def delegate(self):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": CHILD_TASK})]


class Copilot(Driver):
    name = "copilot"
    env = (
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_PROVIDER_BASE_URL", f"{URL}/v1"),
        ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ("COPILOT_MODEL", "gpt-4.1"),
    )

    def argv(self):
        options = ["--trust-folder", "--allow-tool", "write", "-p", PARENT_TASK]
        return [peers.client("copilot"), *options]

    def ours(self, tool, **arguments):
        return f"seqthink-{tool}", arguments

    def read(self, name):
        return "view", {"path": str(self.project / name)}

    def read_lines(self, name, first, last):
        return "view", {"path": str(self.project / name), "view_range": [first, last]}

    def replace(self, name, old, new):
        return "edit", {"path": str(self.project / name), "old_str": old, "new_str": new}

    def shell(self, line):
        return "bash", {"command": line, "description": "d"}

    def argv_with_shell(self):
        return [*self.argv(), "--allow-tool", "shell"]

    def delegate(self):
        task = {"name": "child", "description": "d", "prompt": CHILD_TASK}
        return [("task", {**task, "agent_type": "general-purpose", "mode": "sync"})]


class Opencode(Driver):
    name, summarize = "opencode", "context summarization agent"
    path_key, shell_tool, can_go_on = "filePath", "bash", False
    # Without a registry, its own installing of packages for plugins must fail at once.
    env = (("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true"))

    def prepare(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 100_000, "output": 1000}}},
        }
        settings = {"model": "mock/m", "provider": {"mock": provider}}
        self.save(".config/opencode/opencode.json", settings)

    def argv(self):
        return [peers.client("opencode"), "run", "--title", "Test", PARENT_TASK]

    def ours(self, tool, **arguments):
        return f"seqthink_{tool}", arguments

    def read(self, name):
        return "read", {self.path_key: str(self.project / name)}

    read_lines = ClaudeCode.read_lines

    def replace(self, name, old, new):
        return "edit", {self.path_key: str(self.project / name), "oldString": old, "newString": new}

    def shell(self, line):
        return self.shell_tool, {"command": line, "description": "d"}

    def delegate(self):
        return [("task", {"description": "d", "prompt": CHILD_TASK, "subagent_type": "general"})]


class Opencode2(Opencode):
    path_key, shell_tool, can_go_on = "path", "shell", True
    summarize = "You MUST summarize the conversation above"

    def argv(self):
        program = peers.client("opencode", "opencode2")
        return [program, "run", "--standalone", "--title", "Test", PARENT_TASK]

    def ours(self, tool, **arguments):
        return "execute", {"code": f"return await tools.seqthink.{tool}({json.dumps(arguments)})"}

    def delegate(self):
        return [("subagent", {"description": "d", "prompt": CHILD_TASK, "agent": "general"})]


CLIENTS = [ClaudeCode, Codex, Gemini, Copilot, Opencode, Opencode2]
