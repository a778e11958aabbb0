"""`seqthink serve`."""

from typing import Any

import click

from seqthink.cli.options import project_option, store_option
from seqthink.journal.api import DEFAULT_MEMORY_MB


@click.command("serve")
@store_option
@project_option
@click.option(
    "--tools",
    default="notes,staged",
    envvar="SEQTHINK_TOOLS",
    metavar="LIST",
    show_default=True,
    help="notes, staged, sequential, extended, thinkseq; or all. Also $SEQTHINK_TOOLS.",
)
@click.option("--stages", metavar="LIST", help="Stages in place of the usual five.")
@click.option("--strict-stages", is_flag=True, help="Refuse a skipped or reversed stage.")
@click.option("--ephemeral", is_flag=True, help="Keep everything in memory; write nothing.")
@click.option("--no-source-checks", is_flag=True, help="Never open a file that a note cites.")
@click.option("--health", is_flag=True, help="The same as `seqthink doctor`.")
@click.option(
    "--max-memory-mb",
    type=click.IntRange(1),
    default=DEFAULT_MEMORY_MB,
    show_default=True,
    help="Budget for cached sessions.",
)
@click.option(
    "--max-thoughts",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    help="Thought numbers listed in a thinkseq reply.",
)
@click.option(
    "--shutdown-timeout-ms",
    type=click.IntRange(0),
    default=10_000,
    show_default=True,
    help="At exit, how long to wait for the next reply.",
)
@click.option("--package-read-timeout-ms", hidden=True, expose_value=False)
def serve_command(**options: Any) -> None:
    """Serve MCP. This is what `seqthink` does when a client starts it.

    \b
    Example:
      seqthink serve --tools notes,sequential
    """
    from seqthink.server.pipes import Pipes, bound_stderr
    from seqthink.server.sdk import load_quickly

    bound_stderr()
    pipes = Pipes(options["shutdown_timeout_ms"] / 1000)
    pipes.start()
    load_quickly()

    from seqthink.journal import Journal
    from seqthink.server.app import build_server, in_arrival_order
    from seqthink.server.stdio import serve_stdio
    from seqthink.toolsets import registry
    from seqthink.toolsets.tool import Settings
    from seqthink.toolsets.toolbox import Toolbox
    from seqthink.views.stages import DEFAULT_STAGES

    names = registry.toolset_names(options["tools"])
    stages = tuple(filter(None, map(str.strip, (options["stages"] or "").split(","))))
    settings = Settings(stages or DEFAULT_STAGES, options["strict_stages"], options["max_thoughts"])
    journal = Journal(
        options["store"],
        project=options["project"],
        ephemeral=options["ephemeral"],
        check_sources=not options["no_source_checks"],
        max_memory_mb=options["max_memory_mb"],
    )
    toolbox = Toolbox(journal, registry.tools_of(names, settings), settings)
    server = build_server(toolbox, in_arrival_order(toolbox), registry.instructions_for(names))
    serve_stdio(server, pipes)
