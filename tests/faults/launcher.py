"""`seqthink`, with a fault in its next write to a session's log whenever a file orders one.

Usage: launcher.py ORDER_FILE [seqthink's arguments]
"""

import errno
import os
import signal
import sys
from pathlib import Path

FILE_BYTES = 20_000


def main():
    from seqthink.cli import main as seqthink

    order_file = Path(sys.argv.pop(1))
    write, fsync = os.write, os.fsync
    orders = {}  # by descriptor

    def die():
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    def faulty_write(descriptor, data):
        if bytes(data[:7]) == b'{"seq":' and order_file.exists():
            orders[descriptor] = order_file.read_text()
            order_file.unlink()
        if orders.get(descriptor) == "die in the write":
            write(descriptor, data[: len(data) // 2])
            die()
        return write(descriptor, data)

    def faulty_fsync(descriptor):
        order = orders.pop(descriptor, None)
        if order == "die before the fsync":
            die()
        if order == "fail the fsync":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        fsync(descriptor)
        if order == "die before the reply":
            die()

    os.write, os.fsync = faulty_write, faulty_fsync
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_BYTES, FILE_BYTES))
    seqthink()


if __name__ == "__main__":
    main()
