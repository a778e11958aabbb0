"""Options and output that the commands share."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

import click
import orjson

from seqthink.admin.folder import StoreFolder
from seqthink.api import Journal
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.redaction import without_secrets
from seqthink.domain.scrubbing import Scrubber
from seqthink.views.inert import inert, inert_json
from seqthink.write.calls import Call
from seqthink.write.person import signed

store_option = click.option(
    "--store",
    metavar="DIR",
    help="The store. Default: $SEQTHINK_STORE, $MCP_STORAGE_DIR, or ~/.seqthink.",
)
project_option = click.option(
    "--project", metavar="DIR", help="The project. Default: $CLAUDE_PROJECT_DIR, or this folder."
)
shared_option = click.option(
    "--no-shared", is_flag=True, help="Ignore the sessions in the work tree's .seqthink/shared/."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
redact_option = click.option(
    "--redact/--no-redact", default=True, help="Hide keys, tokens and passwords. Default: yes."
)
session_argument = click.argument("session", required=False)


def with_journal(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that choose a journal, and that as its first argument."""

    @store_option
    @project_option
    @shared_option
    @wraps(command)
    def run(store: str | None, project: str | None, no_shared: bool, **arguments: Any) -> None:
        with opened_journal(store, project, no_shared) as journal:
            command(journal, **arguments)

    return run


@contextmanager
def opened_journal(store: str | None, project: str | None, no_shared: bool) -> Iterator[Journal]:
    """At the end it names what may be why the command found too little."""
    with Journal(store, project=project, shared=not no_shared) as journal:
        try:
            yield journal
        except JournalError as error:
            if error.code == "UNKNOWN_SESSION" and (causes := mistyped_places(journal)):
                raise JournalError("UNKNOWN_SESSION", " ".join([error.message, *causes])) from None
            raise
        else:
            warn(mistyped_places(journal))
        finally:
            with suppress(JournalError):
                warn(journal.reader.view().shared_warnings())


def mistyped_places(journal: Journal) -> list[str]:
    """Neither is an error: a write makes a new store, and sessions outlive their folder."""
    causes, store, project = [], StoreFolder(journal.store), journal.project
    if not (store.is_default() or store.has_had_sessions()):
        state = "has never held a session" if os.path.exists(store.root) else "does not exist"
        causes.append(
            f"The store {quoted(store.root, 500)} {state}. Check --store or $SEQTHINK_STORE."
        )
    if project and not os.path.isdir(project.folder):
        causes.append(f"There is no folder {quoted(project.folder, 500)}. Check --project.")
    return causes


def signed_call(journal: Journal, command: str) -> Call:
    """A command's call, which the log ascribes to the person who ran it."""
    return signed(Call(command), journal.project)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {inert(without_secrets(warning))}", err=True)


def print_json(value: object, *, redact: bool = True) -> None:
    value = Scrubber().value(value) if redact else value
    click.echo(inert_json(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()))
