"""When a file's or a folder's time can be trusted to show its next change."""

import time

_SETTLED_NS = 2 * 10**9


def is_settled(modified_ns: int) -> bool:
    """A file system's clock is coarse, so a second change within one tick leaves the same time."""
    return abs(time.time_ns() - modified_ns) > _SETTLED_NS
