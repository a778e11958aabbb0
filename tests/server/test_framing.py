import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink.domain import limits
from seqthink.server.framing import LineSplitter, Rejected, parse


@given(st.lists(st.binary(max_size=12) | st.just(b"\n"), max_size=20))
def test_lines_do_not_depend_on_how_the_bytes_arrive(pieces):
    splitter = LineSplitter()
    lines = [line for piece in pieces for line in splitter.feed(piece)] + list(splitter.finish())
    assert lines == [line for line in b"".join(pieces).split(b"\n") if line.strip()]


@pytest.mark.parametrize(
    ("start", "end", "request_id"),
    [
        (b'{"jsonrpc":"2.0","id":7,"params":"', b'"}', 7),
        (b'{"method":"tools/call","params":"', b'","jsonrpc":"2.0","id":"a-1"}', "a-1"),
        (b'{"params":{"id":5,"x":"', b'"}}', None),
    ],
)
def test_an_overlong_line_is_refused_in_bounded_memory_with_its_id(start, end, request_id):
    splitter, piece = LineSplitter(), b"x" * 65536
    tracemalloc.start()
    found = [
        line for data in [start, *[piece] * 1000, end, b"\n{}\n"] for line in splitter.feed(data)
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found[0].id, found[1]) == (request_id, b"{}")
    assert "4 MiB" in found[0].message
    assert peak < 2 * limits.REQUEST_BYTES


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 2000, 500_000])
def test_a_line_too_deep_names_the_limit(depth):
    rejected = parse(b'{"id":3,"a":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}")
    assert (rejected.id, "64 levels" in rejected.message) == (3, True)


def test_depth_at_the_limit_and_brackets_in_text_are_fine():
    deep = b'{"a":' + b"[" * (limits.NESTING - 1) + b"]" * (limits.NESTING - 1) + b"}"
    for line in (deep, json.dumps({"a": "[{" * 500}).encode()):
        assert parse(line) == json.loads(line)


@pytest.mark.parametrize(
    ("line", "code"), [(b"{oops", -32700), (b'"\xff"', -32700), (b"[]", -32600)]
)
def test_what_is_no_message_is_rejected(line, code):
    assert isinstance(parse(line), Rejected)
    assert parse(line).code == code
