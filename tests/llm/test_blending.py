import shutil

import anyio
import pytest

from seqthink import Journal, Step
from tests.llm.mock import Answer, error
from tests.platforms import WINDOWS

pytestmark = pytest.mark.anyio

NOTES = ["The page is sluggish.", "Credentials expire hourly.", "The volume is full."]


@pytest.fixture
def served(serve):
    return serve(embed_with="vectors")


@pytest.fixture
def session(journal):
    return add(journal, NOTES)


def add(journal, texts, session_id=None):
    for start in range(0, len(texts), 50):
        steps = [Step(text) for text in texts[start : start + 50]]
        session_id = journal.add_steps(session_id, steps).session_id
    return session_id


async def search(served, query, **more):
    result = await served.call("search_steps", query=query, **more)
    return [row["excerpt"] for row in result["results"]], result.get("warnings", [])


async def process(served, thought):
    counters = {"total_thoughts": 9, "next_thought_needed": True}
    return await served.call("process_thought", thought=thought, stage="Research", **counters)


def vector_files(store):
    return sorted(store.glob("cache/vectors/*"))


async def test_search_finds_a_paraphrase_that_words_do_not(served, session):
    served.tools.add_step(session_id=session, content="Measured again.", refutes=["s1"])
    assert served.tools.search_steps(query="latency")["results"] == []
    (row,) = (await served.call("search_steps", query="latency"))["results"]
    assert (row["step_id"], row["status"], row["similarity"]) == ("s1", "refuted", 1)


async def test_both_rankings_count_and_the_limit_holds(served, journal):
    add(journal, ["Sluggish on this disk.", "E4711 on login.", "E4711 is slow."])
    both, *others = (await search(served, "E4711 slow"))[0]
    assert (both, others) == ("E4711 is slow.", ["E4711 on login.", "Sluggish on this disk."])
    assert await search(served, "E4711 slow", limit=1) == ([both], [])


async def test_only_steps_in_scope_are_found_or_sent(served, session, endpoint, store, tmp_path):
    (tmp_path / "other").mkdir()
    with Journal(store, project=tmp_path / "other") as other:
        other.add_step(None, "Slow elsewhere.")
    served.tools.add_step(session_id=session, content="It may get slow.", kind="risk")

    assert await search(served, "latency", kind="risk") == (["It may get slow."], [])
    assert endpoint.embedded == ["latency", "It may get slow."]
    assert "Slow elsewhere." not in (await search(served, "latency"))[0] + endpoint.embedded
    assert "Slow elsewhere." in (await search(served, "latency", all_projects=True))[0]


async def test_related_thoughts_blend_words_and_meaning(served, endpoint):
    for text in ("Everything feels sluggish.", "The volume is full.", "Checkout page login fails."):
        await process(served, text)
    result = await process(served, "Checkout page latency.")

    related = result["analysis"]["related_thoughts"]
    assert [(row["number"], row["reason"], row["similarity"]) for row in related] == [
        (3, "lexical", 0),
        (1, "semantic", 1),
    ]
    assert result["warnings"] == []
    assert len(endpoint.embedded) == 4


async def test_nothing_is_sent_when_there_is_nothing_to_compare(served, endpoint):
    assert await search(served, "latency") == ([], [])
    await process(served, "The first thought.")
    assert await search(served, " ") == ([], [])
    assert endpoint.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        error(401),
        error(200),
        Answer({"data": []}),
        Answer({"data": [{"embedding": "AAAA"}]}),
        Answer({"data": [{"embedding": [0, 0]}]}),
        Answer({"data": [{"embedding": [1, None]}]}),
        Answer(held=True),
    ],
)
async def test_without_the_endpoint_results_are_lexical_and_say_so(serve, endpoint, answer):
    served = serve(embed_with="vectors", model_timeout=0.05 if answer.held else 30)
    endpoint.will(answer, answer)
    await process(served, "The checkout page is slow.")
    result = await process(served, "The checkout page is sluggish.")
    found = await served.call("search_steps", query="slow")

    assert [row["reason"] for row in result["analysis"]["related_thoughts"]] == ["lexical"]
    assert found["results"] == served.tools.search_steps(query="slow")["results"]
    for (warning,) in (result["warnings"], found["warnings"]):
        assert warning.startswith("Matching is by words only: ")


async def test_a_backlog_is_embedded_in_bounded_parts_the_latest_first(served, journal, endpoint):
    add(journal, ["Sluggish at first.", *(f"Note {n}." for n in range(298)), "Slow at last."])
    assert await search(served, "latency") == (
        ["Slow at last."],
        ["Matching is by words only for 44 steps: later calls will embed them"],
    )
    assert [len(request.body["input"]) for request in endpoint.requests] == [1] + [32] * 8
    assert await search(served, "latency") == (["Slow at last.", "Sluggish at first."], [])
    assert len(endpoint.embedded) == 302


@pytest.mark.parametrize("answer", [error(402), Answer({"data": [{"embedding": [1]}] * 32})])
async def test_a_failure_in_the_backlog_keeps_what_was_done(served, journal, endpoint, answer):
    add(journal, [*(f"Note {n}." for n in range(39)), "Slow at last."])
    endpoint.will(Answer(), Answer(), answer)
    found, (warning,) = await search(served, "latency")
    assert found == ["Slow at last."]
    assert warning.startswith("Matching is by words only for 8 steps: the ")


async def test_calls_at_once_embed_a_backlog_once(served, session, endpoint):
    async with anyio.create_task_group() as group:
        for _ in range(4):
            group.start_soon(search, served, "latency")
    assert sorted(endpoint.embedded) == sorted(NOTES + ["latency"] * 4)


async def test_a_search_says_when_it_left_old_steps_to_words(served, session, monkeypatch):
    monkeypatch.setattr("seqthink.llm.blending._STEPS_PER_SEARCH", 2)
    found, (warning,) = await search(served, "latency")
    assert (found, warning[:17]) == ([], "Only recent steps")


async def test_texts_are_redacted_and_cut_and_cut_again_if_refused(served, journal, endpoint):
    token = "ghp_" + "a1B2" * 9
    add(journal, ["slow " * 297 + token + " w" * 500])
    endpoint.will(Answer(), error(400, "The input is too long."))
    found, warnings = await search(served, f"latency {token}")

    assert (len(found), warnings) == (1, [])
    assert [len(text) for text in endpoint.embedded[1:]] == [1500, 400]
    assert "ghp_" not in "".join(endpoint.embedded)


async def test_vectors_are_private_kept_and_per_model(serve, session, endpoint, store):
    for model in ("one", "one", "vendor/two"):
        await search(serve(embed_with=model), "latency")
    assert endpoint.embedded.count(NOTES[0]) == 2
    assert [file.name.split(".")[0] for file in vector_files(store)] == [session] * 2
    if not WINDOWS:  # it has no permission bits
        assert {file.stat().st_mode & 0o777 for file in vector_files(store)} == {0o600}


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda file, data: shutil.rmtree(file.parent.parent), 3),
        (lambda file, data: file.write_bytes(data[:-5]), 1),
        (lambda file, data: file.write_bytes(data[:20] + b"\xff" + data[21:]), 1),
        (lambda file, data: file.write_bytes(bytes(len(data))), 3),
        (lambda file, data: file.write_bytes(b"x" + data), 3),
    ],
)
async def test_lost_vectors_are_rebuilt_once(served, session, endpoint, store, damage, lost):
    expected = await search(served, "latency")
    (file,) = vector_files(store)
    damage(file, file.read_bytes())
    endpoint.requests.clear()

    assert [await search(served, "latency") for _ in range(2)] == [expected] * 2
    assert len(endpoint.embedded) == 2 + lost


async def test_a_cache_that_cannot_be_written_costs_only_requests(served, session, store):
    (store / "cache" / "vectors").write_text("in the way")
    assert await search(served, "latency") == ([NOTES[0]], [])


async def test_a_file_drops_the_vectors_of_old_steps(served, endpoint, store, monkeypatch):
    for name in ("index.vectors.EMBEDDED_STEPS", "llm.blending.EMBEDDED_STEPS"):
        monkeypatch.setattr(f"seqthink.{name}", 4)
    monkeypatch.setattr("seqthink.index.vectors._RECORDS_PER_FILE", 6)
    for number in range(12):
        await process(served, f"Thought {number}.")
    assert vector_files(store)[0].stat().st_size <= 6 * (16 + 4 * 4 + 4)
    assert len(endpoint.embedded) == 12


async def test_vectors_go_with_their_session_even_during_a_request(
    served, session, endpoint, store
):
    await search(served, "latency")
    served.tools.add_step(session_id=session, content="Slow too.")
    assert vector_files(store)

    async def delete():
        await endpoint.has_received(4)
        with Journal(store) as other:
            other.delete_session(session)
        endpoint.release()

    endpoint.will(Answer(), Answer(held=True))
    async with anyio.create_task_group() as group:
        group.start_soon(delete)
        assert await search(served, "latency") == ([], [])
    assert vector_files(store) == []


async def test_an_ephemeral_journal_keeps_its_vectors_in_memory(serve, endpoint, store):
    with Journal(store, ephemeral=True) as journal:
        add(journal, NOTES)
        served = serve(journal, embed_with="vectors")
        assert [await search(served, "latency") for _ in range(2)] == [([NOTES[0]], [])] * 2
    assert endpoint.embedded.count(NOTES[0]) == 1
    assert not store.exists()


async def test_an_inherited_step_is_found_once(serve, journal, session, project, tmp_path):
    journal.share(session)
    with Journal(tmp_path / "other-store", project=project) as other:
        other.add_step(session, "Measured again.")
        assert await search(serve(other, embed_with="vectors"), "latency") == ([NOTES[0]], [])
