"""`seqthink verify`."""

import os
import re
from typing import Any

import click

from seqthink.admin.folder import StoreFolder
from seqthink.admin.verify import Verdict, check_shared_file, check_shared_files
from seqthink.api import Journal
from seqthink.cli.display.phrases import erased_parts, local_time, short, torn_tail
from seqthink.cli.display.screen import Progress, Screen, Span
from seqthink.cli.logs import ExportedLog, check_store, checked, log_named
from seqthink.cli.options import json_option, print_json, warn, with_journal
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Record, TextErased
from seqthink.domain.references import session_in_name
from seqthink.domain.text import counted
from seqthink.views.inert import inert

_SHORTEST_PIN = 16  # a forger can find a line that matches fewer digits
_INDENT = "   "


def _hash(ctx: click.Context, param: click.Parameter, given: str | None) -> str | None:
    if given is not None and not re.fullmatch(rf"[0-9a-fA-F]{{{_SHORTEST_PIN},64}}", given.strip()):
        raise click.BadParameter(f"give a head hash, or at least its first {_SHORTEST_PIN} digits.")
    return given and given.strip().lower()


@click.command("verify")
@click.argument("name", metavar="[SESSION|FILE]", required=False)
@click.option("--head", metavar="HASH", callback=_hash, help="Fail unless the chain holds it.")
@json_option
@with_journal
def verify_command(journal: Journal, name: str | None, head: str | None, as_json: bool) -> None:
    """Check hash chains, and print their head hashes.

    With no argument it checks every log of the store, and the work tree's shared files. A chain
    shows damage and edits. Only a head hash that you kept elsewhere shows that lines were cut from
    the end, or the file rewritten.

    \b
    Examples:
      seqthink verify
      seqthink verify review.jsonl --head 3f9a1c0e5b7d2468
    """
    verdicts: list[Verdict] = []
    copies: dict[str, str] = {}
    with Progress("Verifying") as progress:
        if name is None:
            verdicts = list(check_store(journal, progress, head))
            copies = StoreFolder(journal.store).copies()
            shared = check_shared_files(journal.reader)
        elif session_in_name(os.path.basename(name)):
            shared = check_shared_file(journal.reader, name)
        else:
            log = log_named(journal, name)
            if isinstance(log, ExportedLog):
                _require_chain(log.name)
            verdicts = [checked(log, progress, head)]
            copies = StoreFolder(journal.store).copies(log.name)
            shared = check_shared_files(journal.reader, log.name)
    failure = _failure(verdicts, head) or shared.failure
    if as_json:
        logs = [_as_json(verdict) for verdict in verdicts]
        files = list(map(click.format_filename, copies))
        print_json(
            {"ok": failure is None, "logs": logs, "copies": files, "shared": shared._asdict()}
        )
    else:
        with Screen() as screen:
            for verdict in verdicts:
                _show(screen, verdict, _failure(verdicts, head) if len(verdicts) == 1 else None)
            for problem in shared.problems:
                screen.write(f"FAILED {inert(problem)}")  # never wrapped, so that it can be copied
            if not (verdicts or shared.file_count or shared.problems):
                screen.line(f"There is no log to verify in {journal.store.root}.")
            elif verdicts and name is None and not failure:
                lines = counted(sum(verdict.lines for verdict in verdicts), "line")
                screen.line(f"Verified {counted(len(verdicts), 'log')}, {lines}.")
            if shared.file_count and not failure:
                screen.line(f"Verified {counted(shared.file_count, 'shared file')}.")
    warn(copies.values())
    if failure:
        raise failure


def _require_chain(path: str) -> None:
    from seqthink.importing.one_file import is_log_file

    if not is_log_file(path):
        raise JournalError(
            "INVALID_INPUT",
            f"{quoted(path, 200)} is not a seqthink log, so it has no chain to verify. "
            "`seqthink export -o NAME.jsonl` writes one.",
        )


def _failure(verdicts: list[Verdict], head: str | None) -> JournalError | None:
    errors = [verdict.error for verdict in verdicts if verdict.error]
    if errors:
        if len(verdicts) == 1 or not any(error.code == "SESSION_CORRUPT" for error in errors):
            return errors[0]
        failed = len(errors) - sum(verdict.is_unread for verdict in verdicts)
        summary = f"{failed:,} of {len(verdicts):,} logs did not verify."
        return JournalError(
            "SESSION_CORRUPT",
            f"{summary} Mend a session with `seqthink repair SESSION`, and the store's own logs "
            "with `seqthink repair --calls`.",
        )
    if head and not any(verdict.pinned_line for verdict in verdicts):
        for verdict in verdicts:
            if verdict.pin_erasure:
                return _changed_by_erasure(verdict.name, verdict.pin_erasure, head)
        return JournalError(
            "SESSION_CORRUPT",
            f"no line has the hash {head}. Lines were cut from the end, the log was rewritten "
            "(a repair does that), or the hash is another log's. Compare it with a backup.",
        )
    return None


def _changed_by_erasure(name: str, record: Record, head: str) -> JournalError:
    """It is still a failure, because a forger could have written that record of an erasure."""
    entry = decode(record)
    assert isinstance(entry.event, TextErased)
    was_head = entry.event.former_head.startswith(head)
    who = (
        f" by {short(entry.author['name'], 40)}" if entry.author and "name" in entry.author else ""
    )
    return JournalError(
        "SESSION_CORRUPT",
        f"{head} was {'the head' if was_head else 'the hash of a line'} of {name} until an erasure"
        f"{who} on {local_time(entry.at)}. Line {entry.seq:,} records that text was erased from "
        f"{erased_parts(entry.event)}. The log is sound, but the old hash cannot vouch for it any "
        "more. If you know of that erasure, keep the new head.",
    )


def _show(screen: Screen, verdict: Verdict, own_failure: JournalError | None) -> None:
    state: Span = ("FAILED", "alarm") if verdict.error or own_failure else ("ok", "good")
    size = counted(verdict.lines, "intact line" if verdict.error else "line")
    if verdict.is_unread:
        state, size = ("NOT CHECKED", "caution"), f"stopped after {counted(verdict.lines, 'line')}"
    screen.line(
        state, " ", (verdict.name, "name"), f"  {size}  {short(verdict.title)}".rstrip(), cut=True
    )
    if verdict.error and not own_failure:  # else it follows on standard error
        screen.line((str(verdict.error), "bad"), lead=_INDENT)
    if verdict.head and not verdict.error:
        screen.write(f"{_INDENT}head {verdict.head}")  # never wrapped, so that it can be copied
    if verdict.pinned_line:
        later = verdict.lines - verdict.pinned_line
        place = f"line {verdict.pinned_line:,}, with {counted(later, 'line')} after it"
        screen.line((f"The pinned hash is {place if later else 'the head'}.", "good"), lead=_INDENT)
    for count, rewrite in ((verdict.repairs, "repair"), (verdict.erasures, "erasure")):
        if count:
            remark = f"Rewritten by {counted(count, rewrite)}: see `seqthink replay`."
            screen.line((remark, "caution"), lead=_INDENT)
    if verdict.torn_bytes:
        screen.line((torn_tail(verdict.torn_bytes), "caution"), lead=_INDENT)


def _as_json(verdict: Verdict) -> dict[str, Any]:
    error = verdict.error
    problem = error and {"code": error.code, "message": error.message, "line": error.line}
    return {**vars(verdict), "ok": error is None, "error": problem}
