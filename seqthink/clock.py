from datetime import datetime, timezone


def now() -> str:
    """The time as logs hold it."""
    return datetime.now(timezone.utc).isoformat("T", "microseconds")
