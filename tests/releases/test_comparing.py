"""The comparison finds what it must and excuses only what is listed. No release is installed."""

import subprocess

import pytest

from tests import peers
from tests.releases.comparing import differences, promises
from tests.releases.corrections import CORRECTIONS, Correction

RESULT = {"version": 1, "ids": ["s1", "s2"], "brief": "Goal\ns1 dropped", "warnings": ["Old."]}
REFUSAL = {"refused": "CONFLICT", "message": "CONFLICT: stale"}


def places(released, today, *corrections):
    found = differences(released, today, "call", corrections)
    return [message.split()[0].rstrip(":") for message in found]


def test_more_keys_and_more_warnings_are_no_difference():
    assert places(RESULT, RESULT | {"related": "s3", "warnings": ["New.", "Old."]}) == []


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"version": 2}, "call/version"),
        ({"version": True}, "call/version"),
        ({"ids": ["s1", "s3"]}, "call/ids/1"),
        ({"ids": ["s1", "s2", "s3"]}, "call/ids"),
        ({"brief": "Goal\ns1 live"}, "call/brief"),
        ({"warnings": ["New."]}, "call/warnings"),
        ({"refused": "CONFLICT"}, "call"),
    ],
)
def test_a_changed_value_is_found(change, place):
    assert places(RESULT, RESULT | change) == [place]


def test_a_lost_key_is_found_even_if_it_was_null():
    assert places({"cursor": None}, {}) == ["call/cursor"]


def test_a_correction_excuses_only_what_it_names():
    reworded = Correction("*/brief", "A clearer word.", was="dropped", now="abandoned")
    assert places(RESULT, RESULT | {"brief": "Goal\ns1 abandoned"}, reworded) == []
    assert places(RESULT, RESULT | {"brief": "Aim\ns1 abandoned"}, reworded) == ["call/brief"]
    extended = Correction("*", "It names the project.", was="Goal", now="Goal of shop")
    assert places(RESULT, RESULT | {"brief": "Goal of shop\ns1 dropped"}, extended) == []
    recounted = Correction("call/version", "It was off by one.")
    assert places(RESULT, RESULT | {"version": 2, "ids": []}, recounted) == ["call/ids"]


def test_an_ignored_pattern_leaves_the_rest_of_the_text_compared():
    moved = Correction("*/brief", "It is in another section.", ignored=r"\ns1 .*")
    assert places(RESULT, RESULT | {"brief": "Goal\ns1 live"}, moved) == []
    assert places(RESULT, RESULT | {"brief": "Goal\ns2 live"}, moved) == ["call/brief"]


def test_a_page_in_another_order_must_still_hold_the_same_entries():
    reranked = Correction("call", "It is ranked better.", paired_by=("id",))
    a, b, c, d, e = ({"id": name, "status": "live"} for name in "abcde")
    assert places([a, b, c], [c, a, b], reranked) == []
    assert places([a, b, c], [d, a, b], reranked) == []
    assert places([a, b, c], [a, d, e], reranked) == ["call/1/id", "call/2/id"]
    assert places([a, b, c], [b, a], reranked) == ["call"]
    assert places([a, b, c], [c, b, a | {"status": "refuted"}], reranked) == ["call/0/status"]


@pytest.mark.parametrize("where", ["*/message", "call/write", "*"])
def test_a_correction_excuses_a_message_but_never_a_code(where):
    listed = Correction(where, "It names the fix now.")
    released, reworded = {"write": REFUSAL}, {"write": REFUSAL | {"message": "CONFLICT: reload"}}
    assert places(released, reworded) == ["call/write/message"]
    assert places(released, reworded, listed) == []
    assert places(released, {"write": REFUSAL | {"refused": "INVALID_INPUT"}}, listed) != []


def test_a_correction_needs_a_reason_and_a_release():
    with pytest.raises(ValueError, match="Say why"):
        Correction("*/brief", " ")
    assert set(CORRECTIONS) <= set(peers.RELEASES)


def test_an_argument_may_become_optional_but_not_required():
    optional = {"properties": {"title": {"type": "string"}}}
    loose, strict = (promises(s, True) for s in (optional, optional | {"required": ["title"]}))
    assert places(strict, loose) == []
    assert places(loose, strict) == ["call/.title/optional"]


def test_a_clone_without_the_release_names_the_fix(project, monkeypatch):
    subprocess.run(["git", "init", "-q", project], check=True)
    monkeypatch.setattr(peers, "CHECKOUT", project)
    with pytest.raises(LookupError, match="git fetch --unshallow"):
        peers.release_python(peers.RELEASES[0])
