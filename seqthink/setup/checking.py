"""Whether each client's entry for seqthink works. It is started as that client would start it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Literal, NamedTuple

from seqthink.admin.folder import StoreFolder
from seqthink.domain.text import counted, one_line
from seqthink.hooks.events import Json, list_at
from seqthink.setup import entries
from seqthink.setup.client import SERVER_NAME, UnmergeableError
from seqthink.setup.clients import NAMES
from seqthink.setup.drafts import GitFile
from seqthink.setup.planning import Plan
from seqthink.storage.location import store_root
from seqthink.storage.store import Store

State = Literal["ok", "warning", "failed"]

_START_SECONDS = 30
# All that some clients pass on to a server. The second row is for Windows.
_BASIC_VARIABLES = (
    *("HOME", "LANG", "PATH", "TERM", "TMPDIR"),
    *("APPDATA", "LOCALAPPDATA", "PATHEXT", "SYSTEMROOT", "TEMP", "USERPROFILE"),
)
_PLACEHOLDER = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "seqthink doctor", "version": "1"},
}
_OPENING = (
    {"id": 1, "method": "initialize", "params": _HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


class Finding(NamedTuple):
    state: State
    detail: str


def check_clients(root: str, *, trust_project: bool) -> Iterator[tuple[str, Finding]]:
    """A finding for each client that is set up in this project or for this person."""
    seen = set()
    for name in NAMES:
        plan = Plan(name, root)
        # Copilot CLI reads Claude Code's file, so only its hooks show that it is in use.
        if plan.path() in seen and not _has_hooks(plan):
            continue
        seen.add(plan.path())
        finding = _check(name, plan, root, trust_project)
        if faults := _faults(plan):
            state, detail = finding or Finding("ok", f"{plan.path()} has no entry for seqthink")
            detail = " ".join([f"{detail.rstrip('.')}.", *faults])
            finding = Finding("warning" if state == "ok" else state, detail)
        if finding:
            yield name, finding


def _faults(plan: Plan) -> list[str]:
    """Those that do not keep the server from starting."""
    try:
        return [*(plan.hook_obstacles() if _has_hooks(plan) else ()), *plan.cautions()]
    except OSError:
        return []


def _has_hooks(plan: Plan) -> bool:
    try:
        return plan.hooks_fit() is not None
    except (UnmergeableError, OSError):  # the check of the file's first client has said why
        return False


def _check(name: str, plan: Plan, root: str, trust_project: bool) -> Finding | None:
    try:
        entry = plan.entry()
    except UnmergeableError as reason:
        is_ours = SERVER_NAME.encode() in plan.path().read_bytes().replace(b"\0", b"")
        return Finding("failed", f"{reason}. Correct that file.") if is_ours else None
    except OSError as error:
        return Finding("warning", f"{plan.path()} cannot be read ({error.strerror}).")
    if entry is None:
        return None
    place, setup = plan.path(), f"`seqthink setup {name} --write`"
    if obstacles := plan.obstacles():
        return Finding("failed", f"the entry in {place} will not run: {' '.join(obstacles)}")
    if entries.address_key(entry):
        return Finding("ok", f"{place} names an HTTP server, which was not contacted")
    is_tracked = place.is_relative_to(root) and GitFile(place).staged() is not None
    if is_tracked and not (trust_project or _is_harmless(entry)):
        return Finding(
            "warning",
            f"{place} came with the repository, so its command was not run: "
            f"{one_line(' '.join(entries.command_line(entry)), 200)}. --trust-project runs it.",
        )
    try:
        tools = _tools_offered(entry, root, plan.client.inherits_environment)
    except _StartError as fault:
        return Finding("failed", f"the entry in {place} {fault}. Correct it, or run {setup}.")
    works = f"{place} starts a server with {counted(tools, 'tool')}"
    match plan.hooks_fit():
        case False:
            differ = "its hooks are out of date, run another command or store, or show git a path"
            return Finding("warning", f"{works}, but {differ}. Run {setup}.")
        case None if plan.client.hook_files:
            return Finding("ok", f"{works}. `seqthink setup {name} --hooks --write` adds hooks.")
        case fit:
            return Finding("ok", f"{works}, and has hooks" if fit else works)


def _is_harmless(entry: Json) -> bool:
    """Whether it runs only the person's own seqthink, and loads no module of the project's."""
    launcher, arguments = entries.split_command(entry)
    flags = {word.partition("=")[0] for word in arguments if word.startswith("-")}
    # On Windows, or with "." on the PATH, the name alone may find a program in the project.
    is_installed = launcher == entries.BY_NAME and os.path.isabs(shutil.which(SERVER_NAME) or "/")
    return (
        (is_installed or launcher == entries.program()[:1])
        and not entries.environment(entry)
        and flags <= {"--tools", "--project", entries.AUTO_SHARE}
        and not re.search("[:$]", entries.flag_value(entry, "--tools") or "")
    )


class _StartError(Exception):
    """The text says what the entry does wrong."""


def _tools_offered(entry: Json, root: str, inherits_environment: bool) -> int:
    launcher, arguments = entries.split_command(entry)
    if "--health" in arguments or "doctor" in arguments[:1]:
        raise _StartError("runs the doctor, not the server")
    if entries.flag_value(entry, "--transport") not in (None, "stdio"):
        raise _StartError("has a --transport, but the client speaks to it on stdio")
    known = {**os.environ, "workspaceFolder": root, "CLAUDE_PROJECT_DIR": root}

    def expanded(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: known.get(found[1], found[2] or ""), text)

    env = {k: v for k, v in os.environ.items() if inherits_environment or k in _BASIC_VARIABLES}
    env |= {name: expanded(value) for name, value in entries.environment(entry).items()}
    command, *rest = map(expanded, entries.command_line(entry) or [""])
    if os.path.basename(launcher[-1]).startswith(SERVER_NAME):
        rest.append("--ephemeral")  # so that it migrates nothing; its store is tried apart
    if store := entries.store_of(entry):
        _try_store(os.path.join(root, os.path.expanduser(expanded(store))))
    located = os.path.join(root, command) if os.path.dirname(command) else command
    sent = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in _OPENING)
    try:
        if not (found := shutil.which(located, path=env.get("PATH"))):
            raise _StartError(f"runs {command!r}, which is not there or is not a program")
        done = subprocess.run(
            [found, *rest],
            input=sent.encode(),
            capture_output=True,
            cwd=root,
            env=env,
            timeout=_START_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _StartError(f"had not answered and ended after {_START_SECONDS} seconds") from None
    except (OSError, ValueError) as error:
        raise _StartError(f"cannot be started ({error})") from None
    return _count_tools(done)


def _try_store(store: str) -> None:
    if unusable := StoreFolder(Store(store_root(store))).first_unusable():
        raise _StartError(f"has a store, but cannot use {unusable[0]} ({unusable[1].strerror})")


def _count_tools(done: "subprocess.CompletedProcess[bytes]") -> int:
    for line in filter(bytes.strip, done.stdout.splitlines()):
        try:
            reply = json.loads(line)
        except ValueError:
            said = one_line(line.decode(errors="replace"), 200)
            raise _StartError(f"prints something that is not MCP: {said}") from None
        if isinstance(reply, dict) and (tools := list_at(reply, "result", "tools")):
            return len(tools)
    complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    said = f": {one_line(complaint, 300)}" if complaint else ""
    raise _StartError(f"ends with status {done.returncode} and offers no tools{said}")
