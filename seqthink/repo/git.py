"""Asks git a question, without changing the repository or running anything that it configures."""

import os
import re

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_TIMEOUT_SECONDS = 10
# Inherited from a git hook or a rebase, GIT_DIR and the like would point git at another
# repository. Only the variables that say where git and the user's own settings are stay.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",  # else each line of a long answer is a write and a read of its own
    # A partial clone fetches missing objects. Git before 2.45 knows only the second way to stop it.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}
_OPTIONS = (
    "--no-pager",
    *("-c", "core.fsmonitor="),
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "log.showSignature=false"),
    *("-c", "diff.autoRefreshIndex=false"),
)
# These commands run a repository's programs to show a difference, unless they are told not to.
_DIFF_COMMANDS = ("diff", "diff-files", "diff-index", "diff-tree", "log", "show")
_DIFF_OPTIONS = ("--no-ext-diff", "--no-textconv", "--ignore-submodules")
# These commands read work tree files, which git first passes through the configured filters.
_FILTERING_COMMANDS = ("blame", "diff", "diff-files", "diff-index", "ls-files", "status")


def is_commit_id(text: str) -> bool:
    """A fingerprint may come from a stranger, so only a full id is ever passed to git."""
    return _COMMIT.fullmatch(text) is not None


def ask_git(folder: str, *arguments: str, input: bytes | None = None) -> bytes | None:
    """What `git ARGUMENTS` prints in a folder, or None if git is missing, fails or takes too long.

    The first argument is the command, such as "diff". It must be one that only reads.
    """
    command, *rest = arguments
    if command in _DIFF_COMMANDS:
        rest = [*_DIFF_OPTIONS, *rest]
    elif command == "blame":
        rest = ["--no-textconv", *rest]
    elif command == "status":
        rest = ["--ignore-submodules", *rest]
    settings = _without_filters(folder) if command in _FILTERING_COMMANDS else {}
    return _run(folder, [command, *rest], input, settings)


def _without_filters(folder: str) -> dict[str, str]:
    """Settings that switch off every configured filter. Git has no one option for that."""
    listed = _run(folder, ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], None, {})
    filters = {name.rpartition(".")[0] for name in os.fsdecode(listed or b"").split("\0") if name}
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{name}.{key}": value for name in filters for key, value in off.items()}


def _run(
    folder: str, arguments: list[str], input: bytes | None, settings: dict[str, str]
) -> bytes | None:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    # Our settings follow those that the user gave in the environment, such as safe.directory.
    count = environment.get("GIT_CONFIG_COUNT", "")
    first = int(count) if count.isdecimal() else 0
    environment |= _VARIABLES | {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return run_program("git", [*_OPTIONS, *arguments], folder, environment, input)


def run_program(
    name: str,
    arguments: list[str],
    folder: str,
    environment: dict[str, str] | None = None,
    input: bytes | None = None,
) -> bytes | None:
    """What a program on the PATH prints, or None if it is missing, fails or takes too long."""
    import subprocess

    program = _find_program(name)
    if program is None:
        return None
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=environment,
            input=input or b"",  # never our own stdin, which carries the client's messages
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return done.stdout


def _find_program(name: str) -> str | None:
    """Left to itself, Windows would try the working folder before the PATH."""
    name += ".exe" if os.name == "nt" else ""
    places = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(
        (path for path in places if os.path.isfile(path) and os.access(path, os.X_OK)), None
    )
