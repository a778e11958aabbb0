"""The programs that marked tests and benchmarks run. `python -m tests.peers` installs them.

They go under .peers/ in the checkout, each Python peer in an environment of its own.
After that, `python -m tests.peers clients` installs the coding clients.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
ROOT = CHECKOUT / ".peers"
NODE_MODULES = ROOT / "npm" / "node_modules"

# The released commits of seqthink. tests/releases holds today's code to each one.
RELEASES = ("b3d9df1", "d267eb0")
PYTHON_PEERS = ("0.7.0", "0.6.1")
NPM_PACKAGES = (
    "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "@modelcontextprotocol/sdk@1",
    "@modelcontextprotocol/conformance",
    "mermaid@11",
    "jsdom",
)
# By folder. Both versions of opencode install a program of that name.
CLIENTS = {
    "clients": (
        "@anthropic-ai/claude-code@2.1.358",
        "@openai/codex@0.177.3",
        "@google/gemini-cli@0.72.0",
        "@github/copilot@1.0.102",
        "opencode-ai@1.19.5",
    ),
    "opencode2": ("@opencode/cli@2.2.5",),
}
_NODE_MAJOR = 22  # the conformance suite needs it


def installed(path):
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing. Run `python -m tests.peers`.")
    return str(path)


def python_of(version):
    return installed(ROOT / version / "bin" / "python")


def python_server(version):
    """The command line of mcp-sequential-thinking. Its store is $MCP_STORAGE_DIR."""
    return [installed(ROOT / version / "bin" / "mcp-sequential-thinking")]


def node():
    return _system_node() or installed(ROOT / "node" / "bin" / "node")


def official_server():
    package = NODE_MODULES / "@modelcontextprotocol" / "server-sequential-thinking"
    return [node(), installed(package / "dist" / "index.js")]


def client(program, folder="clients"):
    return installed(ROOT / folder / "node_modules" / ".bin" / program)


def copy_checkout(folder):
    """The work tree as it is, so that uncommitted work is tested too."""
    listing = ["git", "ls-files", "-co", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).splitlines():
        if (CHECKOUT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)


def release_python(commit):
    """The Python of an environment that holds a released commit. The first use installs it."""
    _require_in_history(commit)
    environment = ROOT / f"seqthink-{commit}"
    python = environment / "bin" / "python"
    if not (environment / "bin" / "seqthink").exists():
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch) / "seqthink.tar.gz"
            _run("git", "-C", CHECKOUT, "archive", "--prefix=seqthink/", "-o", source, commit)
            _run(sys.executable, "-m", "venv", "--clear", environment)
            _run(python, "-m", "pip", "install", source)
    return str(python)


def released_text(commit, path):
    """A file of the repository, as it was released."""
    _require_in_history(commit)
    show = ["git", "-C", str(CHECKOUT), "show", f"{commit}:{path}"]
    return subprocess.check_output(show, encoding="utf-8")


def _require_in_history(commit):
    look_up = ["git", "-C", str(CHECKOUT), "cat-file", "-e", f"{commit}^{{commit}}"]
    if subprocess.run(look_up, capture_output=True).returncode:
        raise LookupError(
            f"The released commit {commit} is not in this checkout's history. "
            "Run `git fetch --unshallow`, or make a full clone."
        )


def install():
    for commit in RELEASES:
        release_python(commit)
    for version in PYTHON_PEERS:
        if not (ROOT / version / "bin" / "mcp-sequential-thinking").exists():
            _run(sys.executable, "-m", "venv", "--clear", ROOT / version)
            # pip compiles bytecode, which the benchmarks need on both sides.
            _run(python_of(version), "-m", "pip", "install", f"mcp-sequential-thinking=={version}")
    if not _system_node() and not (ROOT / "node").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Install Node {_NODE_MAJOR} or later, or micromamba to fetch it.")
        _run("micromamba", "create", "-y", "-p", ROOT / "node", "-c", "conda-forge", "nodejs=22")
    if not all((NODE_MODULES / re.sub(r"(?<=.)@.*", "", name)).exists() for name in NPM_PACKAGES):
        _npm_install(ROOT / "npm", NPM_PACKAGES)


def install_clients():
    """The coding clients, at exactly these versions. They take 2.1 GB."""
    for folder, packages in CLIENTS.items():
        for package in packages:
            name, _, version = package.rpartition("@")
            manifest = ROOT / folder / "node_modules" / name / "package.json"
            if not manifest.exists() or json.loads(manifest.read_text())["version"] != version:
                _npm_install(ROOT / folder, packages)


def _npm_install(folder, packages):
    npm = [node(), Path(node()).with_name("npm").resolve()]
    path = os.pathsep.join([os.path.dirname(node()), os.environ["PATH"]])  # for their scripts
    options = ["--no-audit", "--no-fund", "--prefix", folder]
    _run(*npm, "install", *options, *packages, env={**os.environ, "PATH": path})


def _system_node():
    found = shutil.which("node")
    version = found and subprocess.check_output([found, "--version"], text=True)
    return found if version and int(version[1:].split(".")[0]) >= _NODE_MAJOR else None


def _run(*argv, env=None):
    subprocess.run([str(word) for word in argv], check=True, stdout=subprocess.DEVNULL, env=env)


if __name__ == "__main__":
    install_clients() if sys.argv[1:] == ["clients"] else install()
