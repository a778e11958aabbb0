"""`seqthink doctor`. Each check tries the real thing."""

import os
import platform
import sqlite3
import stat
import sys
from contextlib import closing
from importlib.metadata import PackageNotFoundError, version

import click

from seqthink._version import __version__
from seqthink.admin.folder import StoreFolder
from seqthink.admin.verify import (
    check_index,
)
from seqthink.api import Journal
from seqthink.cli.display.phrases import few, work_tree
from seqthink.cli.display.screen import Progress, Screen, Span
from seqthink.cli.logs import check_store
from seqthink.cli.options import json_option, print_json, with_journal
from seqthink.domain.errors import Code, JournalError
from seqthink.domain.redaction import without_secrets
from seqthink.domain.text import counted
from seqthink.setup.checking import Finding, State, check_clients

_MARKS: dict[State, Span] = {
    "ok": ("ok     ", "good"),
    "warning": ("warning", "caution"),
    "failed": ("FAILED ", "alarm"),
}
_PACKAGES = ("mcp", "pydantic", "orjson", "portalocker")
_NO_CLIENT = "no client's settings here name seqthink. `seqthink setup CLIENT --write` adds it."


@click.command("doctor")
@json_option
@click.option(
    "--clients/--no-clients", default=True, help="Start each client's entry for seqthink."
)
@click.option(
    "--trust-project", is_flag=True, help="Also run a command that the repository's files name."
)
@with_journal
def doctor_command(journal: Journal, as_json: bool, clients: bool, trust_project: bool) -> None:
    """Check that this installation, its store and its clients work.

    It exits with 1 if a check fails, and leaves nothing behind.

    \b
    Example:
      seqthink doctor --store ~/.seqthink
    """
    logs, is_damaged = _logs(journal)
    findings = {
        "versions": _versions(),
        "store": _store(journal),
        "permissions": _permissions(journal.store.root),
        "logs": logs,
        "copies": _copies(journal),
        "index": _index(journal),
        "search": _search(),
        "project": _project(journal),
    }
    own = set(findings)
    if clients:
        root = journal.project.root if journal.project else os.path.expanduser("~")
        entries = dict(check_clients(root, trust_project=trust_project))
        findings |= entries or {"clients": Finding("warning", _NO_CLIENT)}
    failed = [name for name, finding in findings.items() if finding.state == "failed"]
    if as_json:
        checks = {name: finding._asdict() for name, finding in findings.items()}
        print_json({"healthy": not failed, "checks": checks})
    else:
        width = max(map(len, findings))
        with Screen() as screen:
            for name, (state, detail) in findings.items():
                label: Span = (f"  {name:{width}}  ", "strong")
                screen.line(_MARKS[state], label, detail, hang=" " * (width + 11))
    if failed:
        own_failures = own.intersection(failed)
        code: Code = "STORAGE_ERROR" if own_failures else "INVALID_INPUT"
        if own_failures == {"logs"} and is_damaged:
            code = "SESSION_CORRUPT"
        raise JournalError(
            code,
            f"{counted(len(failed), 'check')} failed ({', '.join(failed)}). Each names its fix.",
        )


def _versions() -> Finding:
    try:
        packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    except PackageNotFoundError as error:
        return Finding("failed", f"{error.name} is not installed. Install seqthink again.")
    return Finding("ok", f"seqthink {__version__}, Python {platform.python_version()}, {packages}")


def _store(journal: Journal) -> Finding:
    if unusable := StoreFolder(journal.store).first_unusable():
        place, error = unusable
        fix = "Fix that, or choose another folder with --store."
        return Finding("failed", f"{place} cannot be used ({error.strerror}). {fix}")
    if StoreFolder(journal.store).is_named_like_a_variable():
        fix = "Move it to where it was meant to be."
        return Finding("warning", f"{journal.store.root} is named after a variable. {fix}")
    state = "" if os.path.lexists(journal.store.root) else " (made at the first write)"
    return Finding("ok", f"{journal.store.root}{state}: writing, syncing and locking work")


def _permissions(store: str) -> Finding:
    if sys.platform == "win32":
        return Finding("ok", "not checked on Windows")
    try:
        root = os.stat(store).st_mode
        modes = [entry.stat().st_mode for entry in os.scandir(store)]
    except OSError:  # the check of the store has said why
        return Finding("ok", "there is no store to look at")
    others_can_enter = root & (stat.S_IXGRP | stat.S_IXOTH)
    others_can_write = root & (stat.S_IWGRP | stat.S_IWOTH)
    if others_can_enter and (others_can_write or any(mode & 0o077 for mode in modes)):
        return Finding("warning", f"other users can reach the store. `chmod 700` {store}")
    return Finding("ok", "only you can read the store")


def _logs(journal: Journal) -> tuple[Finding, bool]:
    """The finding, and whether a log itself is at fault."""
    try:
        with Progress("Verifying") as progress:
            verdicts = list(check_store(journal, progress))
    except OSError as error:
        return Finding("failed", f"they cannot be listed ({error.strerror}). Check --store."), False
    if bad := [f"{v.name} ({v.error.code})" for v in verdicts if v.error and not v.is_unread]:
        fix = "`seqthink verify` names each line and its fix."
        return Finding("failed", f"{few(bad, 5)}. {fix}"), True
    if unread := {v.name: v.error.message for v in verdicts if v.error}:
        why = next(iter(unread.values()))
        return Finding("failed", f"{few([*unread], 5)} could not be checked: {why}"), False
    sessions = counted(sum(v.is_session and v.lines > 0 for v in verdicts), "session")
    torn = sum(verdict.torn_bytes > 0 for verdict in verdicts)
    tails = f"; {counted(torn, 'torn tail')} that the next write sets aside" if torn else ""
    return Finding("ok", f"{sessions}, no damage{tails}"), False


def _copies(journal: Journal) -> Finding:
    try:
        copies = StoreFolder(journal.store).copies()
    except OSError:  # the check of the logs has said why
        return Finding("ok", "there are no logs to look at")
    if not copies:
        return Finding("ok", "no sync has left a conflicting copy of a log")
    first, *others = copies
    more = f" The same goes for {few(others, 5)}." if others else ""
    return Finding("warning", copies[first] + more)


def _index(journal: Journal) -> Finding:
    try:
        is_sound = check_index(journal.reader)
    except JournalError as error:
        return Finding("warning", f"it was not checked: {error.message}")
    return Finding("ok", "no damage") if is_sound else Finding("warning", "was damaged; rebuilt")


def _search() -> Finding:
    sqlite = f"SQLite {sqlite3.sqlite_version}"
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("CREATE VIRTUAL TABLE probe USING fts5 (terms, tokenize = porter)")
    except sqlite3.Error as error:
        return Finding(
            "failed", f"{sqlite} cannot build the index ({error}). Use a Python with FTS5."
        )
    return Finding("ok", f"{sqlite} with FTS5")


def _project(journal: Journal) -> Finding:
    project = journal.project
    if project is None:
        return Finding("warning", "none: / and the home folder are no project. Give --project.")
    if not os.path.isdir(project.folder):
        return Finding("warning", f"{project.folder} is not a folder. Check --project.")
    branch = project.mark().get("branch")
    return Finding("ok", work_tree(project) + (f" on {without_secrets(branch)}" if branch else ""))
