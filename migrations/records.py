"""What the readers of another tool's records share: checking their fields and times."""

from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from seqthink.domain.errors import Code, JournalError, bad_file, quoted
from seqthink.domain.limits import LARGEST_COUNT, YEARS
from seqthink.domain.steps import Step
from seqthink.domain.text import counted

Count = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]

_TIME = TypeAdapter(datetime)


class ForeignRecord(BaseModel):
    """Keys that it does not know are kept in `model_extra`, so that they can be stored too."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


R = TypeVar("R", bound=BaseModel)


def checked(model: type[R], value: Any, name: str) -> R:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise bad_file(f"{name} is malformed{place}: {cause}. Mend it there.") from None


def check_version(version: object, known: Iterable[int], code: Code = "INVALID_INPUT") -> None:
    """The default code is the one that mcp-sequential-thinking 0.7 gives for its own files."""
    if not any(version in (number, str(number)) for number in known):
        raise JournalError(
            code, f"the file has version {quoted(version)}, which is not known. Upgrade seqthink."
        )


def utc_time(written: Any) -> str | None:
    """The stored form of a time, or None if it is unreadable. Without a zone it is local time."""
    try:
        moment = _TIME.validate_python(written).astimezone(timezone.utc)
    except (ValueError, OverflowError, OSError):
        return None
    return moment.isoformat(timespec="microseconds") if moment.year in YEARS else None


def step_time(written: Any, fallback: str, details: dict[str, Any]) -> str:
    """The step's time, or `fallback` if it is unreadable. `details` then keeps the original."""
    moment = utc_time(written)
    if moment is None and written is not None:
        details["timestamp"] = written
    return moment or fallback


def time_warnings(steps: Iterable[Step]) -> list[str]:
    unread = [s.details["timestamp"] for s in steps if s.details and "timestamp" in s.details]
    if not unread:
        return []
    return [
        f"No ISO 8601 time was found in {counted(len(unread), 'step')}, the first of which has "
        f"{quoted(unread[0])}. Each takes the time before it, and keeps its own under details."
    ]
