"""The real server, except that a test can see which path ran each call, and can hold a call up.

`python watched_server.py FOLDER MODE OPTIONS…` notes in FOLDER/runs each call that begins.
A call with the argument `hold` waits until FOLDER/release exists, or until it is told to stop.
One with `fail` raises.

In the mode `hold-sdk`, importing the SDK waits until FOLDER/sdk exists.
In `only-sdk`, every request goes to the SDK.
"""

import sys
import threading
import time
from pathlib import Path

from seqthink.cancellation import stop_if_cancelled
from seqthink.cli import main
from seqthink.server.opening import Opening
from seqthink.tools.toolbox import Toolbox

folder, mode = Path(sys.argv.pop(1)), sys.argv.pop(1)
real_call = Toolbox.call


def call(toolbox, name, arguments, *rest, **keywords):
    path = "sdk" if "AnyIO" in threading.current_thread().name else "direct"
    with (folder / "runs").open("a") as runs:
        runs.write(f"{name}:{path}\n")
    arguments = dict(arguments)
    if arguments.pop("fail", False):
        raise MemoryError
    if arguments.pop("hold", False):
        while not (folder / "release").exists():
            stop_if_cancelled()
            time.sleep(0.005)
    return real_call(toolbox, name, arguments, *rest, **keywords)


def hold_sdk(event, details):
    while event == "import" and details[0].startswith("mcp") and not (folder / "sdk").exists():
        time.sleep(0.005)


if mode == "hold-sdk":
    sys.addaudithook(hold_sdk)
if mode == "only-sdk":
    Opening.answer = Opening.hello_for = lambda *_: None
Toolbox.call = call
main()
