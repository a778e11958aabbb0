"""The comparison itself: a lax one would let every differential test pass."""

import pytest

from tests.differential.twins import differences


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"a": 1}, {"a": 2}),
        ({"a": 1}, {"a": True}),
        ({"a": None}, {}),
        ({"a": [{"b": "x"}]}, {"a": [{"b": "y"}]}),
        ({"a": [1, 2]}, {"a": [2, 1]}),
        ({"a": [1]}, {"a": [1, 2]}),
        ({"cursor": None}, {"cursor": 3}),
        ({"warnings": ["skipped"]}, {"warnings": []}),
        ({"created_at": "2026-01-01T00:00:00+00:00"}, {"created_at": "2026-01-01T00:00:00"}),
        ({"refused": "CONFLICT"}, {"step_id": "s1"}),
    ],
)
def test_a_difference_that_the_rule_forbids_is_found(theirs, ours):
    assert list(differences(theirs, ours))


def test_what_the_rule_allows_is_no_difference():
    theirs = {"cursor": 7, "message": "Done", "scope": "all", "n": 2.0}
    assert list(differences(theirs, {"cursor": 1, "message": "Ok", "n": 2, "more": 1})) == []
