import pytest

from seqthink import Journal
from tests.support import Tools


def think(tools, text="x", **fields):
    return tools.thinkseq(thought=text, **fields)["result"]


def test_the_first_result_in_full(tools):
    assert tools.thinkseq(thought="t" * 150, totalThoughts=5) == {
        "ok": True,
        "result": {
            "thoughtNumber": 1,
            "totalThoughts": 5,
            "progress": 0.2,
            "isComplete": False,
            "thoughtHistoryLength": 1,
            "hasRevisions": False,
            "activePathLength": 1,
            "revisableThoughts": [1],
            "revisableThoughtsTotal": 1,
            "context": {
                "recentThoughts": [{"stepIndex": 1, "number": 1, "preview": "t" * 100 + "..."}]
            },
        },
    }


def test_the_total_is_carried_forward_and_progress_stops_at_one(tools):
    results = [think(tools, totalThoughts=2), think(tools), think(tools)]
    assert [(r["totalThoughts"], r["isComplete"]) for r in results] == [
        (2, False),
        (2, True),
        (2, True),
    ]
    assert results[-1]["progress"] == 1


@pytest.mark.parametrize("revision", [{}, {"revisesThought": 1}])
def test_a_smaller_total_does_not_lower_it(tools, revision):
    think(tools, totalThoughts=5)
    result = think(tools, totalThoughts=2, **revision)
    assert (result["totalThoughts"], result["isComplete"]) == (5, False)
    assert think(tools, totalThoughts=6)["totalThoughts"] == 6


def test_a_preview_that_is_whole_has_no_dots(tools):
    assert think(tools, "😀" * 100)["context"]["recentThoughts"][0]["preview"] == "😀" * 100


def test_a_session_id_is_trimmed(tools):
    numbers = [think(tools, sessionId=name)["thoughtNumber"] for name in ("plan", " plan\n")]
    assert numbers == [1, 2]


def test_a_revision_rewinds_and_numbers_never_repeat(tools):
    for _ in range(4):
        think(tools)
    result = think(tools, revisesThought=2)
    assert (result["thoughtNumber"], result["revisableThoughts"]) == (5, [1, 5])
    assert result["context"]["revisionInfo"] == {
        "revises": 2,
        "supersedes": [2, 3, 4],
        "supersedesTotal": 3,
    }


@pytest.mark.parametrize(
    ("number", "code"), [(9, "E_REVISION_TARGET_NOT_FOUND"), (1, "E_REVISION_TARGET_SUPERSEDED")]
)
def test_a_failure_has_the_replaced_tools_form(tools, number, code):
    think(tools)
    think(tools, revisesThought=1)
    reply = tools.toolbox.call(
        "thinkseq", {"thought": "x", "revisesThought": number}, tools.connection
    )
    assert (reply.result["ok"], reply.result["error"]["code"]) == (False, code)
    assert str(reply.error).startswith(f"{code}: ")


def test_lists_are_capped_and_recent_thoughts_are_the_first_and_the_last_four(journal):
    tools = Tools(journal, max_thoughts=2)
    result = [think(tools) for _ in range(8)][-1]
    assert (result["revisableThoughts"], result["revisableThoughtsTotal"]) == ([7, 8], 8)
    recent = result["context"]["recentThoughts"]
    assert [(t["stepIndex"], t["number"]) for t in recent] == [(n, n) for n in (1, 5, 6, 7, 8)]
    info = think(tools, revisesThought=3)["context"]["revisionInfo"]
    assert (info["supersedes"], info["supersedesTotal"]) == ([3, 4], 6)


def test_a_named_session_is_the_projects_and_an_unnamed_one_the_connections(
    store, project, tmp_path
):
    def number(folder, **fields):
        return think(Tools(Journal(store, project=folder)), **fields)["thoughtNumber"]

    name = "../any text: 名前"
    assert [number(project, sessionId=name), number(project, sessionId=name)] == [1, 2]
    assert number(tmp_path, sessionId=name) == number(project, sessionId="other") == 1
    assert [number(project), number(project)] == [1, 1]


def test_a_resumed_session_goes_on(tools):
    think(tools)
    later = Tools(tools.journal)
    session_id = later.resume()["session_id"]
    assert think(later)["thoughtNumber"] == 2
    assert think(Tools(tools.journal), sessionId=session_id)["thoughtNumber"] == 3
