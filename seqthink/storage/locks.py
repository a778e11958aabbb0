"""The operating system's lock on an open file.

It is exclusive even for readers, because shared locks on Windows need pywin32.
"""

import errno
import sys


def _unsupported() -> OSError:
    return OSError(errno.ENOLCK, "the file system does not support locks")


if sys.platform == "win32":

    def try_lock(descriptor: int) -> bool:
        import portalocker  # slow to import, and a start or a hook may need no lock

        try:
            portalocker.lock(descriptor, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            return False
        except portalocker.LockException as error:
            raise _unsupported() from error
        return True

    def unlock(descriptor: int) -> None:
        import portalocker

        portalocker.unlock(descriptor)

else:
    import fcntl

    # This is the lock that portalocker takes here, so version 1.0 respects it.
    def try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        except OSError as error:
            raise _unsupported() from error
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
