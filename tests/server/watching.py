"""A client of watched_server.py."""

import json
import sys
from pathlib import Path

from tests.support import RawServer


class WatchedServer(RawServer):
    def __init__(self, folder, mode="plain", **keywords):
        self.folder = folder
        script = Path(__file__).with_name("watched_server.py")
        options = ["--store", folder / "store", "--project", folder, "--tools", "all"]
        super().__init__([sys.executable, script, folder, mode, *options], **keywords)

    def start(self, name, **arguments):
        return self.send("tools/call", {"name": name, "arguments": arguments})

    def cancel(self, request_id):
        cancel = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
        self.write(json.dumps({"jsonrpc": "2.0", **cancel}).encode() + b"\n")

    def release(self):
        (self.folder / "release").touch()

    def runs(self):
        """The calls that began since this was last asked."""
        runs = (self.folder / "runs").read_text().split()
        (self.folder / "runs").write_text("")
        return runs

    def texts(self, session_id):
        steps = self.ok("read_session", session_id=session_id)["steps"]
        return [step["content"] for step in sorted(steps, key=lambda step: step["position"])]
