"""Turning a fuzzer's bytes into edits of bytes and of JSON."""

import copy
import json

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 7, 101, 2**31, 2**53 + 1, 2**63, 2**64, 10**400),
    *(0.5, -0.0, 1e308, float("nan"), float("inf")),
    *("", " ", "0", "1", "-1", "1.0", "1e999", "nan", "true", "null", "²", "٣", "9" * 5000),
    *("s0", "s1", "s2", "s-1", "s²", "@1", "@0", "@²", "main", "legacy", "notes", "side"),
    *("\0", "\ud800", "\u2028", "\x1b[2J", "İß", "x" * 300, "a,b", "[1,", '["s1"]', '{"a":1}'),
    *("a.json", "a.jsonl", "a.md", "a.html", "a.mmd", "a.py:1-2", "a.py:0", "a:" + "9" * 5000),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "2026-01-02", '"* OR (', "//["),
    *("steps_added", "session_deleted", "history_replaced", "log_repaired", "session_finalized"),
    *([], {}, [None], [[]], [1, 2], ["s1", "s1"], [{}], {"id": "s1"}, {"\ud800": 1}),
    json.loads("[" * 60 + "]" * 60),
]
ODD_BYTES = [b"\n", b"\r\n", b"\0", bytes(512), b"\xef\xbb\xbf", b"\xff", b'"', b"\\", b"[" * 2000]


class Draws:
    """Choices read from bytes, so that a small change of input is a small change of case."""

    def __init__(self, data):
        self._bytes = iter(data)

    def below(self, bound):
        number = 0
        for _ in range(((bound - 1).bit_length() + 7) // 8):
            number = number << 8 | next(self._bytes, 0)
        return number % bound

    def one_of(self, items):
        return items[self.below(len(items))]

    def edited_bytes(self, data):
        for _ in range(1 + self.below(3)):
            at, other = sorted(self.below(len(data) + 1) for _ in range(2))
            lines = data.splitlines(keepends=True) or [b""]
            data = self.one_of(
                [
                    data[:at] + bytes([self.below(256)]) + data[at + 1 :],
                    data[:at] + self.one_of(ODD_BYTES) + data[at:],
                    data[:at] + bytes(other - at) + data[other:],
                    data[:at] + data[other:],
                    data[:other] + data[at:],
                    data[:at],
                    b"".join(self.one_of(lines) for _ in lines),
                ]
            )
        return data

    def edited_json(self, value, keys=()):
        """A copy with a few values replaced, removed or added. `keys` are names to add."""
        value = copy.deepcopy(value)
        for _ in range(1 + self.below(3)):
            holder = self.one_of(list(_containers(value)))
            present = list(holder) if isinstance(holder, dict) else range(len(holder))
            new, action = copy.deepcopy(self.one_of(ODD_VALUES)), self.below(6)
            if present and action == 0:
                del holder[self.one_of(present)]
            elif present and action < 4:
                holder[self.one_of(present)] = new
            elif isinstance(holder, list):
                holder.append(new)
            else:
                holder[self.one_of([*keys, "unknown"])] = new
        return value


def _containers(value, depth=6):
    if depth and isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from _containers(child, depth - 1)
