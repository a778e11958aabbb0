"""A client of watched_server.py."""

import json
import sys
import time
from pathlib import Path

from tests.support import RawServer


class WatchedServer(RawServer):
    path = "direct"  # which way `start` sends a call

    def __init__(self, folder, mode="plain", **keywords):
        self.folder = folder
        (folder / "runs").touch()
        script = Path(__file__).with_name("watched_server.py")
        options = ["--store", folder / "store", "--project", folder, "--tools", "all"]
        super().__init__([sys.executable, script, folder, mode, *options], **keywords)

    def start(self, name, **arguments):
        unfamiliar = {"extension": True} if self.path == "sdk" else {}
        return self.send("tools/call", {"name": name, "arguments": arguments, **unfamiliar})

    def cancel(self, request_id):
        cancel = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
        self.write(json.dumps({"jsonrpc": "2.0", **cancel}).encode() + b"\n")

    def release(self):
        (self.folder / "release").touch()

    def wait_for_a_run(self):
        while not (self.folder / "runs").read_text():
            assert self.process.poll() is None
            time.sleep(0.005)

    def runs(self):
        """The calls that began since this was last asked."""
        runs = (self.folder / "runs").read_text().split()
        (self.folder / "runs").write_text("")
        return runs

    def texts(self, session_id):
        steps = self.ok("read_session", session_id=session_id)["steps"]
        return [step["content"] for step in sorted(steps, key=lambda step: step["position"])]
