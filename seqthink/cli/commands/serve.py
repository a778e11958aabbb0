"""`seqthink serve`."""

import logging
import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from seqthink import tools as toolsets
from seqthink._version import __version__
from seqthink.api import Journal
from seqthink.cli.options import project_option, shared_option, store_option
from seqthink.domain import limits
from seqthink.domain.errors import JournalError
from seqthink.hooks.identify import identifier
from seqthink.server.pipes import Pipes
from seqthink.server.process import bound_stderr, share_one_heap
from seqthink.tools.instructions import instructions_for
from seqthink.views.numbering import DEFAULT_STAGES

if TYPE_CHECKING:
    from seqthink.server.app import Wrapper
    from seqthink.tools.toolbox import Toolbox

option = partial(click.option, show_default=True)


def toolsets_named(listed: str) -> list[str]:
    try:
        return toolsets.toolset_names(listed)
    except JournalError as error:
        raise click.BadParameter(error.message, param_hint="--tools") from None


def _stage_names(ctx: click.Context, param: click.Parameter, listed: str | None) -> tuple[str, ...]:
    if listed is None:
        return DEFAULT_STAGES
    names = tuple(name.strip() for name in listed.split(","))
    if not all(names) or len({name.casefold() for name in names}) < len(names):
        raise click.BadParameter("give different names between commas, such as Plan,Build,Check")
    return names


@click.command("serve")
@store_option
@project_option
@option(
    "--tools",
    default="notes,staged",
    callback=lambda ctx, param, listed: toolsets_named(listed),
    envvar="SEQTHINK_TOOLS",
    metavar="LIST",
    help=f"{', '.join(toolsets.TOOLSETS)}; or all. Also $SEQTHINK_TOOLS.",
)
@option("--stages", metavar="LIST", callback=_stage_names, help="Replace the five stages.")
@option("--strict-stages", is_flag=True, help="Refuse a skipped or reversed stage.")
@option("--ephemeral", is_flag=True, help="Keep everything in memory, and write nothing.")
@option("--no-source-checks", is_flag=True, help="Never open a file that a step cites.")
@shared_option
@option(
    "--auto-share", is_flag=True, help="Keep what is recorded in the work tree, to be committed."
)
@option("--health", is_flag=True, help="The same as `seqthink doctor --no-clients`.")
@option(
    "--max-memory-mb",
    type=click.IntRange(1),
    default=limits.CACHE_MB,
    help="Budget for cached sessions.",
)
@option(
    "--max-thoughts",
    type=click.IntRange(1),
    default=limits.LISTED_THOUGHTS,
    help="Thought numbers listed in a thinkseq reply.",
)
@option(
    "--shutdown-timeout-ms",
    type=click.IntRange(0),
    help=f"At exit, how long to wait for each remaining reply. Default: {limits.DRAIN_MS}, "
    "and with a model its timeout too.",
)
@option("--package-read-timeout-ms", hidden=True, expose_value=False)  # ThinkSeq's; ignored
@option("--transport", type=click.Choice(["stdio", "streamable-http", "sse"]), default="stdio")
@option("--host", default="127.0.0.1", help="HTTP: the address to listen on.")
@option("--port", type=click.IntRange(0, 65535), default=8000, help="HTTP: 0 picks a free one.")
@option("--no-auth", is_flag=True, help="HTTP: ask for no token. Loopback only.")
@option("--allow-nonlocal-http", is_flag=True, help="HTTP: allow a --host that is not loopback.")
@option("--allowed-host", multiple=True, metavar="NAME", help="HTTP: a further Host to accept.")
@option("--analyze-with", metavar="MODEL", help="Send each sequentialthinking thought to a model.")
@option("--refine-with", metavar="MODEL", help="Have a second model refine that analysis.")
@option("--embed-with", metavar="MODEL", help="Relate and search steps by meaning too.")
@option("--model-url", metavar="URL", help="An OpenAI-compatible endpoint. Default: OpenRouter.")
@option("--env-file", metavar="FILE", help="A file of keys for that endpoint.")
@option(
    "--model-timeout",
    type=click.FloatRange(0, min_open=True),
    default=45.0,
    metavar="SECONDS",
    help="The deadline for one call's model requests.",
)
@click.version_option(__version__, message="seqthink %(version)s")
@click.pass_context
def serve_command(ctx: click.Context, /, **options: Any) -> None:
    """Serve MCP. This is what `seqthink` does when a client starts it.

    \b
    Examples:
      seqthink serve --tools notes,sequential
      seqthink serve --transport streamable-http --port 8000
    """
    if options["health"]:
        from seqthink.cli.commands.doctor import doctor_command

        ctx.invoke(
            doctor_command, store=options["store"], project=options["project"], clients=False
        )
        return
    if options["auto_share"] and options["transport"] != "stdio":
        raise click.UsageError("--auto-share writes into the work tree, so it needs stdio.")
    share_one_heap()
    options["drain_seconds"] = _drain_seconds(options)
    pipes = None
    if options["transport"] == "stdio":
        for name in ("host", "port"):
            if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE and sys.stdin.isatty():
                raise click.UsageError(f"--{name} needs --transport streamable-http.")
        bound_stderr()
        # Made before the slow imports, so that an early signal loses no call.
        pipes = Pipes(options["drain_seconds"])

    from seqthink.tools.context import Settings
    from seqthink.tools.toolbox import Toolbox

    names = options["tools"]
    settings = Settings(options["stages"], options["strict_stages"], options["max_thoughts"])
    with _journal(options, watches_files=pipes is not None) as journal:
        # Over HTTP, the server's environment says nothing about its clients.
        identify = identifier(journal.reader, os.environ if pipes else {})
        toolbox = Toolbox(journal, toolsets.tools_of(names, settings), settings, identify)
        instructions = instructions_for(names, auto_share=journal.auto_share)
        wrap = _models(toolbox, options)
        if pipes:
            from seqthink.server.stdio import StdioServer

            StdioServer(toolbox, instructions, pipes, wrap).serve()
        else:
            _serve_http(toolbox, instructions, wrap, options)


def _uses_models(options: dict[str, Any]) -> bool:
    return any(options[flag] for flag in ("analyze_with", "refine_with", "embed_with"))


def _drain_seconds(options: dict[str, Any]) -> float:
    if options["shutdown_timeout_ms"] is not None:
        return float(options["shutdown_timeout_ms"] / 1000)
    return float(
        limits.DRAIN_MS / 1000 + (options["model_timeout"] if _uses_models(options) else 0)
    )


def _journal(options: dict[str, Any], *, watches_files: bool) -> Journal:
    journal = Journal(
        options["store"],
        project=options["project"],
        ephemeral=options["ephemeral"],
        check_sources=watches_files and not options["no_source_checks"],
        max_memory_mb=options["max_memory_mb"],
        shared=not options["no_shared"],
        auto_share=options["auto_share"] and not options["ephemeral"],
    )
    if journal.auto_share:
        from seqthink.hooks.set_aside import follow_the_work

        follow_the_work(journal.reader.view())  # its client may have no hooks
    if not options["ephemeral"]:
        from seqthink.importing.automatic import migrate_on_start

        for line in migrate_on_start(journal):
            logging.getLogger("seqthink").warning("%s", line)
    return journal


def _models(toolbox: "Toolbox", options: dict[str, Any]) -> "Wrapper | None":
    if not _uses_models(options):
        return None
    from seqthink.llm import ModelOptions, with_models

    return with_models(toolbox, ModelOptions._make(options[flag] for flag in ModelOptions._fields))


def _serve_http(
    toolbox: "Toolbox", instructions: str, wrap: "Wrapper | None", options: dict[str, Any]
) -> None:
    from seqthink.server.app import build_server
    from seqthink.server.http import HttpOptions, serve_http

    chosen = HttpOptions._make(options[flag] for flag in HttpOptions._fields)
    serve_http(toolbox, partial(build_server, toolbox, instructions, wrap), chosen)
