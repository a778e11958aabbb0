"""Options and output that the commands share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click
import orjson

from seqthink.cli.display.inert import inert, inert_json
from seqthink.journal import Call, Journal

store_option = click.option(
    "--store",
    metavar="DIR",
    help="The store. Default: $SEQTHINK_STORE, $MCP_STORAGE_DIR, or ~/.seqthink.",
)
project_option = click.option(
    "--project", metavar="DIR", help="The project. Default: $CLAUDE_PROJECT_DIR, or this folder."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
session_argument = click.argument("session", required=False)


def with_journal(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--store` and `--project`, and their journal as its first argument."""

    @store_option
    @project_option
    @wraps(command)
    def run(store: str | None, project: str | None, **arguments: Any) -> None:
        with Journal(store, project=project) as journal:
            command(journal, **arguments)

    return run


def by_person(journal: Journal, command: str) -> Call:
    """A command's call, which the log ascribes to the person who ran it."""
    return journal.person.signed(Call(command))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {inert(warning)}", err=True)


def print_json(value: object) -> None:
    click.echo(inert_json(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()))
