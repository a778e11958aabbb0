"""Argument models. Their fields drive both lenient parsing and the input schemas."""

import json
from collections.abc import Iterable
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from seqthink.domain import limits
from seqthink.domain.errors import JournalError

T = TypeVar("T")

Limit = Annotated[int, Field(ge=1, le=100)]
MaxChars = Annotated[int, Field(ge=1000, le=50_000)]
DEFAULT_CHARS = 12_000
SEPARATOR = len(", ")

_encode = json.JSONEncoder(ensure_ascii=False).encode


class Mark(Enum):
    VERBATIM = "a step's text: never trimmed, parsed or taken for a placeholder"
    FREE_TEXT = "words such as `null` are meant as they are"
    COUNTER = "if it cannot be read, the call goes on without it"
    STEP_IDS = "one string may hold several, between commas"
    ASKED = "the schema calls it required, but a call without it is still recorded"
    HIDDEN = "accepted, but left out of the schema to keep it short"
    AS_TEXT = "the schema offers the string that `from_text` reads; the object is accepted too"


class Arguments(BaseModel):
    """The base of a tool's arguments, and of the objects inside them."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    # Whether an optional argument that cannot be read is dropped, with a warning, or refused.
    forgiving: ClassVar[bool] = False
    # Whether an unknown key is refused, where ignoring it would lose text for good.
    closed: ClassVar[bool] = False
    # Other names that models use for a field. They are read only if the field is not sent.
    synonyms: ClassVar[dict[str, str]] = {}

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any] | None:
        """The fields to use when a plain string is sent for this object. None refuses it."""
        return None


def _not_blank(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("must not be blank")
    return text


NoteText = Annotated[str, Mark.VERBATIM, Field(max_length=limits.NOTE_CHARS)]
FilledText = Annotated[NoteText, AfterValidator(_not_blank)]
Counter = Annotated[int | None, Mark.COUNTER, Field(ge=1, le=limits.LARGEST_COUNT)]
Count = Annotated[int, Field(ge=0, le=limits.LARGEST_COUNT)]
Id = Annotated[str, Field(max_length=200)]
StepIds = Annotated[list[Id], Mark.STEP_IDS, Field(max_length=100)]
Tags = Annotated[list[Annotated[str, Field(max_length=100)]], Field(max_length=20)]
Confidence = Annotated[float | None, Field(ge=0, le=100)]


class Slot(NamedTuple):
    """One argument, reduced to what lenient parsing and the schemas need."""

    name: str
    type: Any  # str, int, float, bool or an Arguments class
    is_object: bool
    many: bool
    choices: tuple[str, ...]
    required: bool
    marks: frozenset[Mark]
    minimum: float | None
    maximum: float | None
    description: str | None


def bare(annotation: Any) -> Any:
    """A type without its metadata and its `| None`."""
    if get_origin(annotation) is Annotated:
        return bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return bare(next(arg for arg in get_args(annotation) if arg is not NoneType))
    return annotation


def folded(name: str) -> str:
    """The same for `thoughtNumber`, `thought_number` and ` Thought Number `."""
    return "".join(char for char in name.casefold() if char.isalnum())


@cache
def slots_of(model: type[Arguments]) -> dict[str, Slot]:
    slots = {}
    for name, field in model.model_fields.items():
        annotation = bare(field.annotation)
        many = get_origin(annotation) is list
        annotation = bare(get_args(annotation)[0]) if many else annotation
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        slots[name] = Slot(
            name=name,
            type=str if choices else annotation,
            is_object=not choices and issubclass(annotation, Arguments),
            many=many,
            choices=choices,
            required=field.is_required(),
            marks=frozenset(mark for mark in field.metadata if isinstance(mark, Mark)),
            minimum=next((m.ge for m in field.metadata if hasattr(m, "ge")), None),
            maximum=next((m.le for m in field.metadata if hasattr(m, "le")), None),
            description=field.description,
        )
    return slots


def size(value: object) -> int:
    """The value's length as JSON with spaces after separators, as some clients write it."""
    return len(_encode(value))


def fill(items: Iterable[T], limit: int, room: int) -> tuple[list[T], bool]:
    """The first items that fit, and whether any remain. Refuses a page with no room for one."""
    page: list[T] = []
    for item in items:
        room -= size(item) + SEPARATOR
        if room < 0 and not page:
            raise JournalError(
                "RESPONSE_LIMIT", "max_chars leaves no room for the next item. Raise max_chars."
            )
        if room < 0 or len(page) == limit:
            return page, True
        page.append(item)
    return page, False
