"""`seqthink backup` and `seqthink restore`."""

import os
from functools import partial

import click

from seqthink.cli.display.progress import Progress
from seqthink.cli.display.screen import Screen
from seqthink.cli.options import json_option, print_json, warn, with_journal
from seqthink.journal import Journal, Manifest, restore_backup
from seqthink.views.text import counted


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
        manifest = journal.folder.back_up(file, partial(progress.over, noun="session"))
    size = f"{os.path.getsize(file):,} bytes"
    _report(manifest, as_json, f"Backed up {_sessions(manifest)} to {file} ({size}).")
    warn(f"Not in the backup: {advice}" for advice in journal.folder.copies().values())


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
        manifest = restore_backup(file, folder, partial(progress.over, noun="file"))
    done = f"Restored {_sessions(manifest)} to {folder}. Name it with --store or SEQTHINK_STORE."
    _report(manifest, as_json, done)


def _sessions(manifest: Manifest) -> str:
    return counted(manifest.sessions, "session")


def _report(manifest: Manifest, as_json: bool, sentence: str) -> None:
    with Screen() as screen:
        if as_json:
            print_json(manifest._asdict())
        else:
            screen.line(sentence)
        for name in manifest.damaged:
            screen.remark(
                f"Warning: {name} does not verify, and was copied as it is. See `seqthink verify`."
            )
