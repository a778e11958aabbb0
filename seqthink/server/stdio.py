"""Serving stdio: the short path from the start, and the SDK once it is needed or there is time."""

from typing import TYPE_CHECKING

from seqthink.server.pipes import Pipes
from seqthink.server.shortcut import Shortcut
from seqthink.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from seqthink.server.app import Wrapper


def serve_stdio(toolbox: Toolbox, instructions: str, pipes: Pipes, wrap: "Wrapper | None") -> None:
    shortcut = Shortcut(toolbox, instructions, wrapped=wrap is not None)
    pipes.start(shortcut.prepare)
    pipes.send_answers_until_pause()
    if pipes.ended and pipes.idle:
        return
    with pipes.loading_sdk():
        from seqthink.server.streams import serve_with_sdk

    serve_with_sdk(shortcut, instructions, pipes, wrap)
