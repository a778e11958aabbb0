"""The `seqthink` program. A hook is answered before the command line's libraries are loaded."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        # A client waits for it after every tool, so it spends no time on freeing memory.
        gc.disable()
        from seqthink.hooks.answer import answer_plain_command

        if answer_plain_command(sys.argv[2:]):
            os._exit(0)
    from seqthink.cli import main as run_command

    run_command()


if __name__ == "__main__":
    main()
