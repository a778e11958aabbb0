from seqthink import JournalError, Step
from seqthink.domain.limits import LARGEST_COUNT
from seqthink.journal import validation

VALUES = [
    "",
    "note",
    "s1",
    0,
    1,
    -1,
    LARGEST_COUNT + 1,
    0.5,
    True,
    False,
    None,
    [],
    ["s1"],
    {},
    b"x",
]


def outcome(draft):
    try:
        return repr(validation.validated(draft).record())
    except JournalError as error:
        return error.message


def test_a_draft_that_is_valid_at_a_glance_is_so_on_a_full_check(monkeypatch):
    drafts = [Step("x")._replace(**{name: value}) for name in Step._fields for value in VALUES]
    assert sum(map(validation._is_plain, drafts)) > len(Step._fields)
    quick = list(map(outcome, drafts))
    monkeypatch.setattr(validation, "_is_plain", lambda draft: False)
    assert quick == list(map(outcome, drafts))
