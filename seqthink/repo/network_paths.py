r"""On Windows, merely looking at `\\host\share` signs in to that host."""

import os


def is_on_another_host(path: str, *own_paths: str) -> bool:
    """Whether the path is on a network share that holds none of our own paths."""
    drive, *own = (os.path.normcase(os.path.splitdrive(name)[0]) for name in (path, *own_paths))
    return drive.startswith(os.sep) and drive not in own
