"""Warning a caller that it has just stored a secret."""

from collections.abc import Mapping, Sequence

from seqthink.domain.steps import Step
from seqthink.views.redaction import is_secret, secret_spans

_STORED = "seems to hold a secret, which is now stored as plain text."
_ADVICE = "Tell the user that `seqthink erase --text` removes it."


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
