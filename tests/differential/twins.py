"""One call to seqthink and to the server that it replaces, held to the drop-in rule.

Every key of the peer's result must be in ours with the same value. Only ids, cursors, timestamps,
prose, the order of sessions and what counts as similar may differ, and we may add keys.
"""

import re
from datetime import datetime

from seqthink import JournalError

LEFT_OUT = {
    "deprecation_notice",
    "main_line_progress_basis",
    "sequence_scope",
    "order",
    "storage",
    "retention",
    "deletion_scope",
    "scope",
    "full_history",
    "full_history_tool",
}
_TIMESTAMPS = {"created_at", "timestamp"}
# Cursors, prose and similarity: the value is ours, but not its type or whether there is one.
_OWN_VALUE = {"cursor", "sequence", "message", "related_thoughts"}
_PROSE_LISTS = {"warnings", "stage_transitions"}
# Where a write tells the id that it made.
_NEW_ID = {
    "create_session": lambda result: result["session_id"],
    "add_step": lambda result: result["step_id"],
    "process_thought": lambda result: result["current_thought"]["step_id"],
}


def differences(theirs, ours, path="", key=""):
    if key in _TIMESTAMPS:
        same = datetime.fromisoformat(theirs).tzinfo == datetime.fromisoformat(ours).tzinfo
    elif key in _OWN_VALUE:
        same = type(theirs) is type(ours)
    elif key == "main_line_progress":  # 0.7.0 can pass 100%
        same = min(theirs, 100) == ours
    elif key in _PROSE_LISTS:
        same = len(theirs) == len(ours)
    elif isinstance(theirs, dict) and isinstance(ours, dict):
        for name in sorted(theirs.keys() - LEFT_OUT):
            if name in ours:
                yield from differences(theirs[name], ours[name], f"{path}.{name}", name)
            else:
                yield f"{path}.{name}: theirs {theirs[name]!r:.200}, ours is missing"
        return
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for place, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
        return
    else:
        same = theirs == ours and isinstance(theirs, bool) == isinstance(ours, bool)
    if not same:
        yield f"{path}: theirs {theirs!r:.300}, ours {ours!r:.300}"


class Twins:
    """Calls are written with the peer's ids, and return the peer's result."""

    def __init__(self, tools, peer):
        self.tools = tools
        self.peer = peer
        self.our_id = {}
        self.refusals = set()
        self.mismatches = {}  # the first of each kind, so that one run shows them all

    def call(self, name, **arguments):
        """The peer's result, or None if it refused."""
        theirs, ours = self.theirs(name, arguments), self.ours(name, arguments)
        if "refused" in theirs:
            self.refusals.add(theirs["refused"])
        elif name in _NEW_ID and "refused" not in ours:
            self.our_id.setdefault(_NEW_ID[name](theirs), _NEW_ID[name](ours))
        self.compare(name, arguments, theirs, ours)
        return None if "refused" in theirs else theirs

    def theirs(self, name, arguments):
        result = self.peer.call(name, arguments)
        if result.get("isError"):
            return _refusal(result["content"][0]["text"])
        return result["structuredContent"]

    def ours(self, name, arguments):
        try:
            return self.tools.call(name, self.translated(arguments))
        except JournalError as error:
            return _refusal(str(error))

    def pages(self, name, arguments):
        """Each side's pages, following its own cursor to the end."""
        for side in (self.theirs, self.ours):
            pages = [side(name, arguments)]
            while pages[-1].get("cursor") is not None:
                assert len(pages) < 500, "the cursor does not advance"
                pages.append(side(name, {**arguments, "cursor": pages[-1]["cursor"]}))
            yield pages

    def read(self, **arguments):
        """Page for page, which needs a `max_chars` that cuts nothing."""
        arguments = {"max_chars": 50_000, **arguments}
        self.compare("read_session", arguments, *self.pages("read_session", arguments))

    def read_cut(self, **arguments):
        """Where `max_chars` cuts, the steps must be the same once each is put together again."""
        joined = []
        sides = zip((self.theirs, self.ours), self.pages("read_session", arguments), strict=True)
        for side, pages in sides:
            steps = [step for page in pages for step in page["steps"]]
            joined.append([_whole(side, arguments["session_id"], step) for step in steps])
        self.compare("read_session, cut", arguments, *joined)

    def compare(self, name, arguments, theirs, ours):
        for difference in differences(self.translated(theirs), ours):
            kind = name, re.sub(r"\[\d+\]", "", difference.partition(":")[0])
            self.mismatches.setdefault(kind, f"{name}{difference}\n    for {arguments!r:.400}")

    def translated(self, value):
        if isinstance(value, dict):
            return {key: self.translated(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.translated(item) for item in value]
        return self.our_id.get(value, value)

    def assert_alike(self):
        assert not self.mismatches, "\n" + "\n".join(self.mismatches.values())


def _refusal(text):
    code, version = re.search(r"[A-Z_]{5,}(?=:)", text), re.search(r"current_version=(\d+)", text)
    refusal = {"refused": code[0] if code else "INVALID_INPUT"}
    return refusal | ({"current_version": int(version[1])} if version else {})


def _whole(side, session_id, step):
    step = dict(step)
    while (offset := step.pop("next_content_offset", None)) is not None:
        rest = {"session_id": session_id, "step_id": step["id"], "content_offset": offset}
        [chunk] = side("read_session", rest)["steps"]
        step["content"] += chunk["content"]
        step["next_content_offset"] = chunk["next_content_offset"]
    if "sequence" in step:  # the steps view has these only where it cut
        for key in ("content_offset", "content_total_chars", "content_truncated"):
            step.pop(key, None)
    return step
