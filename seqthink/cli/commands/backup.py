"""`seqthink backup`, `restore` and `repair`: guarding against damage, and mending it."""

import os
from functools import partial

import click

from seqthink.admin.folder import StoreFolder
from seqthink.api import Journal
from seqthink.cli.display.phrases import losses
from seqthink.cli.display.screen import Progress, Screen
from seqthink.cli.logs import checked
from seqthink.cli.options import (
    json_option,
    print_json,
    session_argument,
    signed_call,
    warn,
    with_journal,
)
from seqthink.domain.text import counted
from seqthink.storage.backup import Manifest, back_up, restore
from seqthink.storage.store import CALLS


@click.command("backup")
@click.argument("file")
@json_option
@with_journal
def backup_command(journal: Journal, file: str, as_json: bool) -> None:
    """Copy the store into one ZIP file, while servers write.

    It holds the logs, the quarantine and what retry keys need, unredacted, and only you can
    read it. It leaves out the HTTP token, exports/ and the index.

    \b
    Example:
      seqthink backup ~/backups/seqthink.zip
    """
    with Progress("Backing up") as progress:
        manifest = back_up(journal.store, file, partial(progress.over, noun="session"))
    size = f"{os.path.getsize(file):,} bytes"
    _report(manifest, as_json, f"Backed up {_sessions(manifest)} to {file} ({size}).")
    warn(f"Not in the backup: {advice}" for advice in StoreFolder(journal.store).copies().values())


@click.command("restore")
@click.argument("file")
@click.argument("folder", metavar="DIR")
@click.option("--store", hidden=True, expose_value=False)  # no store but DIR is touched
@json_option
def restore_command(file: str, folder: str, as_json: bool) -> None:
    """Make a new store from a backup.

    DIR must be new or empty. Every checksum and chain is verified first, and if one fails,
    nothing is restored.

    \b
    Example:
      seqthink restore ~/backups/seqthink.zip ~/restored
    """
    with Progress("Restoring") as progress:
        manifest = restore(file, folder, partial(progress.over, noun="file"))
    done = f"Restored {_sessions(manifest)} to {folder}. Name it with --store or SEQTHINK_STORE."
    _report(manifest, as_json, done)


def _sessions(manifest: Manifest) -> str:
    return counted(manifest.session_count, "session")


def _report(manifest: Manifest, as_json: bool, sentence: str) -> None:
    with Screen() as screen:
        if as_json:
            counts = {"sessions": manifest.session_count, "files": len(manifest.files)}
            print_json({**counts, "damaged": manifest.damaged})
        else:
            screen.line(sentence)
        for name in manifest.damaged:
            screen.remark(
                f"Warning: {name} does not verify, and was copied as it is. See `seqthink verify`."
            )


@click.command("repair")
@session_argument
@click.option("--calls", is_flag=True, help="Repair the store's own logs in place of a session.")
@json_option
@with_journal
def repair_command(journal: Journal, session: str | None, calls: bool, as_json: bool) -> None:
    """Make a damaged session writable again.

    Every intact line is kept, also after the damage, and the gap is recorded as an event. The
    damaged original goes to quarantine/. The lines are chained anew, so the head hash changes.

    \b
    Example:
      seqthink repair k7f3q9xw2m
    """
    if calls == (session is not None):
        raise click.UsageError("Give a SESSION or --calls. `seqthink verify` names damaged logs.")
    call = signed_call(journal, "repair")
    with Progress("Repairing") as progress:
        if calls:
            logs = journal.reader.logs.logs(CALLS)
            recoveries = [journal.writer.logs.calls.repair(call, log.name) for log in logs]
        else:
            logs = [journal.reader.view().log(journal.reader.view().resolve(session))]
            recoveries = [journal.repair(logs[0].name, call=call)]
        results = list(zip([checked(log, progress) for log in logs], recoveries, strict=True))
    for verdict, _ in results:
        if verdict.error:
            raise verdict.error
    if as_json:
        rows = [
            {"name": v.name, "lines": v.lines, "head": v.head, "recovery": r} for v, r in results
        ]
        print_json({"logs": rows})
        return
    with Screen() as screen:
        for verdict, recovery in results:
            if recovery is None:
                screen.line(f"{verdict.name} is sound. There was nothing to repair.")
                continue
            screen.line(f"Repaired {verdict.name}. It now has {counted(verdict.lines, 'line')}.")
            for sentence in losses(recovery):
                screen.line(sentence)
            if verdict.head:
                screen.write(f"head {verdict.head}")
        if not results:
            screen.line("The store has no log of its own yet.")
