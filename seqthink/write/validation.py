"""Checking what a caller gives the journal: its types, and whether it holds a secret."""

from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Union, cast, get_args, get_origin

from seqthink.domain.checks import check_bounds
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Completion
from seqthink.domain.redaction import is_secret, secret_spans
from seqthink.domain.steps import Step
from seqthink.domain.text import one_line
from seqthink.domain.typed import NotRequired, is_typeddict
from seqthink.repo.sources import parse_source

_GIVEN_BY_THE_JOURNAL = (
    *("id", "original_id", "position", "at", "version", "author"),
    *("inherited_from", "continues", "settles"),
)
_LISTS = [name for name, default in Step._field_defaults.items() if default == ()]

_STORED = "seems to hold a secret, which is now stored as plain text."
_ADVICE = "Tell the user that `seqthink erase --text` removes it."


def draft_from(fields: Mapping[str, Any]) -> Step:
    """A step from its fields. One string may stand for a list of one, or for a source."""
    fields = dict(fields)
    for name, value in fields.items():
        if name not in Step._fields or name in _GIVEN_BY_THE_JOURNAL:
            known = ", ".join(f for f in Step._fields if f not in _GIVEN_BY_THE_JOURNAL)
            raise JournalError("INVALID_INPUT", f"a step has no {quoted(name)}. It has: {known}.")
        if name in _LISTS and isinstance(value, str):
            fields[name] = [value]
    if isinstance(fields.get("sources"), list | tuple):
        fields["sources"] = [
            parse_source(s) if isinstance(s, str) else s for s in fields["sources"]
        ]
    return _bounded(Step(**_checked(Step, fields)))


def validated(draft: Step) -> Step:
    return _bounded(Step(**_checked(Step, draft.record())))


def validated_completion(completion: object) -> Completion:
    return cast(Completion, _checked(Completion, completion))


def _bounded(draft: Step) -> Step:
    try:
        check_bounds(draft)
    except ValueError as error:
        raise JournalError("INVALID_INPUT", f"{error}. Change it.") from None
    return draft


def _checked(shape: Any, value: object) -> Any:
    from pydantic import ValidationError  # slow to import, and most commands validate nothing

    try:
        return _adapter(shape).validate_python(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = one_line(".".join(map(str, first["loc"])), 80) or shape.__name__.lower()
        raise JournalError("INVALID_INPUT", f"{place}: {first['msg']}.") from None


@cache
def _adapter(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(for_pydantic(shape))


def for_pydantic(hint: Any) -> Any:
    """Before Python 3.12, it takes only the `TypedDict` of typing_extensions."""
    import typing_extensions

    declare: Any = typing_extensions.TypedDict
    if hint is Step or is_typeddict(hint):
        optional = Step._field_defaults if hint is Step else hint.__optional_keys__
        fields = {n: for_pydantic(h) for n, h in typing_extensions.get_type_hints(hint).items()}
        fields |= {name: cast(Any, NotRequired)[fields[name]] for name in optional}
        return declare(hint.__name__, fields)
    if origin := get_origin(hint):
        generic: Any = Union if origin is UnionType else origin
        return generic[tuple(map(for_pydantic, get_args(hint)))]
    return hint


def secrets_in_steps(steps: Sequence[Step]) -> list[str]:
    if not (ids := [step.id for step in steps if _step_holds_secret(step)]):
        return []
    subject = f"Each of {', '.join(ids)}" if len(ids) > 1 else ids[0]
    return [f"{subject} {_STORED} {_ADVICE}"]


def secrets_in_field(name: str, value: object) -> list[str]:
    return [f"The {name} {_STORED} {_ADVICE}"] if _holds_secret(value) else []


def _step_holds_secret(step: Step) -> bool:
    others: list[object] = [*step.tags, *step.axioms, *step.challenged, step.details]
    for source in step.sources:
        others += source["uri"], source.get("excerpt")
    return bool(secret_spans(step.text)) or any(map(_holds_secret, filter(None, others)))


def _holds_secret(value: object) -> bool:
    if isinstance(value, str):
        return bool(secret_spans(value))
    if isinstance(value, Mapping):
        named = (is_secret(key, item) for key, item in value.items() if isinstance(item, str))
        return any(named) or _holds_secret(list(value.values()))
    return isinstance(value, list | tuple) and any(map(_holds_secret, value))
