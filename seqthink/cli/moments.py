"""`--at` and `--since`: a place in a log, by an event's number or by a time."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

import click

from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Record

_AGO = re.compile(r"(\d{1,6}) ?([smhdw])")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_TIME = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)?[T ]?"
    r"(?:(?P<minute>\d\d?:\d\d)(?P<second>:\d\d(?P<fraction>\.\d{1,6})?)? ?"
    r"(?P<zone>Z|[+-]\d\d:\d\d)?)?"
)


class EventNumber(NamedTuple):
    seq: int

    def has_begun(self, event: Record) -> bool:
        return int(event["seq"]) >= self.seq

    def has_passed(self, event: Record) -> bool:
        return int(event["seq"]) > self.seq


class Period(NamedTuple):
    """A given time covers its whole day, minute or second, as the trail shows only seconds."""

    start: datetime
    end: datetime

    def has_begun(self, event: Record) -> bool:
        return datetime.fromisoformat(event["at"]) >= self.start

    def has_passed(self, event: Record) -> bool:
        return datetime.fromisoformat(event["at"]) >= self.end


Moment = EventNumber | Period


def read_moment(ctx: click.Context, param: click.Parameter, given: str | None) -> Moment | None:
    if given is None:
        return None
    text = given.strip()
    if number := re.fullmatch(r"#?(\d{1,18})", text):
        return EventNumber(int(number[1]))
    try:
        return _period(text)
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(
            f"{quoted(given)} is neither an event's number nor a time. Give one like 12, 14:30, "
            "today, 2026-03-01, 2026-03-01T14:30:05Z, or 2h for two hours ago."
        ) from None


def read_duration(
    ctx: click.Context, param: click.Parameter, given: str | None
) -> timedelta | None:
    if given is None:
        return None
    if (duration := _duration(given.strip().lower())) is None:
        raise click.BadParameter(f"{quoted(given)} is no length of time. Give one like 12h or 7d.")
    return duration


at_option = click.option(
    "--at",
    metavar="SEQ|TIME",
    callback=read_moment,
    help="Stop after this event or time: 12, 14:30, 2026-03-01T14:30Z, 2h (ago).",
)


def until(moment: Moment | None, events: Iterable[Record]) -> Iterator[Record]:
    """The events up to and including the moment. What follows them is not read."""
    for place, event in enumerate(events):
        if moment and moment.has_passed(event):
            if place == 0:
                raise JournalError(
                    "INVALID_INPUT",
                    f"the log begins at {event['at']} with event {event['seq']}. "
                    "Give a later --at.",
                )
            return
        yield event
        if moment == EventNumber(event["seq"]):
            return


def _duration(text: str) -> timedelta | None:
    found = _AGO.fullmatch(text)
    return timedelta(seconds=int(found[1]) * _SECONDS_IN[found[2]]) if found else None


def _period(text: str) -> Period:
    if (ago := _duration(text)) is not None:
        then = datetime.now(timezone.utc) - ago
        return Period(then, then)
    if (days := _DAYS_BACK.get(text.lower())) is not None:
        text = str(date.today() - timedelta(days))
    parts = _TIME.fullmatch(text.upper())
    if not parts or not (parts["day"] or parts["minute"]):
        raise ValueError(text)
    fraction = (parts["fraction"] or ".").ljust(7, "0")
    clock = f"{parts['minute'] or '0:00':0>5}{(parts['second'] or ':00')[:3]}{fraction}"
    zone = (parts["zone"] or "").replace("Z", "+00:00")
    start = datetime.fromisoformat(f"{parts['day'] or date.today()}T{clock}{zone}")
    if parts["fraction"]:
        seconds = 10.0 ** (1 - len(parts["fraction"]))
    else:
        seconds = 1 if parts["second"] else 60 if parts["minute"] else 86400
    return Period(start.astimezone(), (start + timedelta(seconds=seconds)).astimezone())
