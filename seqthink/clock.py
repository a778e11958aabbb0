from datetime import datetime, timezone

from seqthink.domain.limits import YEARS


def now() -> str:
    """The time as logs hold it."""
    return datetime.now(timezone.utc).isoformat("T", "microseconds")


def as_logged(moment: datetime) -> str:
    """Spelled like `now`, so that the two compare as text. Without a zone it is local time."""
    if moment.year not in YEARS:  # such as `datetime.min`, which no zone's offset can be added to
        moment = moment.replace(tzinfo=timezone.utc)
    return moment.astimezone(timezone.utc).isoformat("T", "microseconds")
