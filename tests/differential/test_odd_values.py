"""Values that the peers take as they are, and that input repair might be tempted to change."""

import pytest

from seqthink.domain.references import LEGACY_TITLE

pytestmark = pytest.mark.peer

TEXTS = ["null", "None", "0", "n/a", " padded ", "[1, 2]", '{"a": 1}', "a,b", "Ünï", "x\0y", "@1"]
THOUGHT = {"total_thoughts": 10**9, "next_thought_needed": True, "stage": "Research"}


def test_notes(twins):
    for number, text in enumerate(TEXTS):
        here = {"session_id": twins.call("create_session", title=text)["session_id"]}
        cited = {"uri": text, "locator": text, "excerpt": text}
        sources = [cited, {"uri": "a", "locator": "", "provenance": "caller_supplied_unverified"}]
        step = twins.call("add_step", **here, content=text, sources=sources, request_id="r")
        completion = {"outcome": text, "rationale": "", "risks": [text, " ", text]}
        completion["evidence_step_ids"] = [step["step_id"]] * 2
        closing = {"completion": completion, "expected_version": 1, "request_id": f"f{number}"}
        twins.call("finalize_session", **here, **closing)
        twins.read(**here, view="steps")
    for search in ("null", "None", "0", " p", "d ", "Ü", "nï", "_", "["):
        found = [side("list_sessions", {"search": search}) for side in (twins.theirs, twins.ours)]
        titles = [{row["title"] for row in page["sessions"]} for page in found]
        twins.compare(
            f"list_sessions {search!r}", {}, *(sorted(t - {LEGACY_TITLE}) for t in titles)
        )
    twins.assert_alike()


def test_staged(twins):
    for text in [*TEXTS, "", " "]:
        lists = {"tags": [text], "axioms_used": [text], "assumptions_challenged": [text]}
        assert twins.call("process_thought", thought=text.strip() or "x", **THOUGHT, **lists)
    assert twins.call("process_thought", thought="x" * 100_000, thought_number=10**9, **THOUGHT)
    twins.call("generate_summary")
    twins.read_cut(session_id="legacy", view="steps")
    twins.assert_alike()


def test_file_names(twins):
    assert twins.call("process_thought", thought="x", **THOUGHT)
    for name in ("plain", "a.txt", "a.JSON", "in/a/folder.json", "./b.json", "null"):
        assert twins.call("export_session", file_path=name)
        assert twins.call("import_session", file_path=name)
    assert twins.call("export_session", file_path="c.json", session_id="legacy")
    assert twins.call("import_session", file_path="c.json", session_id="legacy")
    assert twins.call("import_session", file_path="c.json")
    twins.assert_alike()


def test_sequentialthinking(official):
    for number, text in enumerate(["x" * 5000, "4294967295", "4294967294", "a.b", "1e3"], 2):
        sent = {"thought": text, "thoughtNumber": number, "nextThoughtNeeded": True}
        sent |= {"totalThoughts": 10**9, "branchId": text, "branchFromThought": 1}
        assert official.call("sequentialthinking", **sent)
    official.assert_alike()
