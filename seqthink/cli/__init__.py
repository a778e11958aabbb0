"""The `seqthink` command. A command's module is imported only when that command runs."""

import atexit
import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from seqthink._version import __version__
from seqthink.domain.errors import JournalError, advice_for, is_in_use, storage_error
from seqthink.domain.redaction import without_secrets

# Under each heading of `--help`: its commands, and the module in `commands/` that holds each.
_COMMANDS = {
    "Get started": {
        "demo": "demo",
        "setup": "setup",
        "doctor": "doctor",
    },
    "See what happened": {
        "status": "find",
        "recall": "knowledge",
        "resume": "find",
        "replay": "replay",
        "why": "why",
        "search": "find",
        "list": "find",
        "open": "export",
    },
    "Steer and correct": {
        "note": "note",
        "review": "knowledge",
        "close": "sessions",
        "reopen": "sessions",
        "adopt": "sessions",
        "erase": "erase",
        "delete": "sessions",
    },
    "Share and bring in": {
        "share": "export",
        "export": "export",
        "import": "importing",
        "migrate": "importing",
    },
    "Look after the store": {
        "verify": "verify",
        "repair": "backup",
        "backup": "backup",
        "restore": "backup",
    },
    "Run by a coding client": {
        "serve": "serve",
        "hook": "setup",
    },
}
_MODULE_OF = {name: module for group in _COMMANDS.values() for name, module in group.items()}
_OWN_FLAGS = ("--help", "-h", "--version")
_NO_ROOM_FOR_LIBRARY = "failed to map segment"  # Linux could not fit a library in memory


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _MODULE_OF else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULE_OF))
        for heading, names in _COMMANDS.items():
            with formatter.section(heading):
                rows = [(n.ljust(width), _command(n).get_short_help_str(200)) for n in names]
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _with_command_first(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except JournalError as error:
            failure = error
        except BrokenPipeError:  # `| head` has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            failure = storage_error(error) if is_in_use(error) else _file_error(error)
        except MemoryError as error:
            failure = storage_error(error)
        except ImportError as error:
            if _NO_ROOM_FOR_LIBRARY not in str(error):
                raise
            failure = storage_error(MemoryError())
        click.echo(without_secrets(str(failure)), err=True)
        raise click.exceptions.Exit(1)


def _command(name: str) -> click.Command:
    module = import_module(f"seqthink.cli.commands.{_MODULE_OF[name]}")
    command: click.Command = getattr(module, f"{name}_command")
    return command


def _file_error(error: OSError) -> JournalError:
    place = f" ({error.filename!r})" if error.filename else ""
    return JournalError(
        "NOT_FOUND" if isinstance(error, FileNotFoundError) else "STORAGE_ERROR",
        f"{error.strerror}{place}. {advice_for(error, 'Check the path and its rights.')}",
    )


def _with_command_first(args: list[str]) -> list[str]:
    """No command means `serve`, and `--store DIR` may come before a command."""
    if not args:
        return ["--help"] if sys.stdin and sys.stdin.isatty() else ["serve"]
    if not args[0].startswith("-") or args[0] in _OWN_FLAGS:
        return args
    for place, word in enumerate(args[1:], 1):
        takes_it_as_value = args[place - 1].startswith("--") and "=" not in args[place - 1]
        if word in _MODULE_OF and not takes_it_as_value:
            return [word, *args[:place], *args[place + 1 :]]
    return ["serve", *args]


@click.group(cls=_Commands, context_settings={"help_option_names": ["--help", "-h"]})
@click.version_option(__version__, message="seqthink %(version)s")
def cli() -> None:
    """A thinking journal for coding agents.

    With no command, and not at a terminal, it serves MCP on stdio: see `seqthink serve --help`
    for the server's options. New here? Run `seqthink demo`, then `seqthink setup CLIENT`.
    """


class _WindowsPipe(io.FileIO):
    """Windows reports a write to a closed pipe as "invalid argument"."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def main() -> None:
    atexit.register(gc.freeze)  # else Python walks every object once more as it exits
    if sys.platform == "win32" and sys.stdout and not sys.stdout.isatty():
        pipe = _WindowsPipe(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(pipe), "utf-8")
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):  # notes are UTF-8 under any locale
            reconfigure(encoding="utf-8", errors="backslashreplace")
    cli(prog_name="seqthink")
