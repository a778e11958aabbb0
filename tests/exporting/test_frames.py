import orjson
import pytest

from seqthink.domain.history import History
from seqthink.domain.steps import Step
from seqthink.exporting import frames
from seqthink.views import resume
from seqthink.views.structures import branch_map, timeline
from tests.exhaustive import sampled
from tests.exporting import samples
from tests.support import status_view


@pytest.mark.parametrize(
    ("seed", "most"), sampled([(0, 200), (1, 200), (2, 200), (3, 200), (4, 17)], every=4)
)
def test_the_frames_add_up_to_the_views_at_every_moment(seed, most, monkeypatch):
    monkeypatch.setattr(frames, "MAX_FRAMES", most)
    steps = samples.tangled(150, seed).history.steps
    recorded = frames.record_frames(steps)
    assert len(recorded["frames"]) == min(most, 150)
    history, statuses, spans, branches = History(), {}, {}, {}
    for count, runs, changed_spans, changed_branches in recorded["frames"]:
        for step in steps[len(history.steps) : count]:
            history.add(step)
        for which, first, last in runs:
            statuses |= {step.id: recorded["statuses"][which] for step in steps[first : last + 1]}
        spans |= {row[0]: row[1:] for row in changed_spans}
        branches |= {row[0]: row[1:] for row in changed_branches}

        section = {s.id: found.title for found in resume.sections(history) for s in found.steps}
        assert statuses == {
            s.id: {**status_view(history, s.id), "section": section.get(s.id)}
            for s in history.steps
        }
        for rows, view, name in ((spans, timeline, "timeline"), (branches, branch_map, "branches")):
            fields = recorded["fields"][name]
            assert list(rows.values()) == [[entry[f] for f in fields] for entry in view(history)]
    assert history.steps == steps


def test_a_long_chain_that_falls_again_and_again_stays_small():
    def size(length):
        at = "2026-01-01T00:00:00+00:00"
        ids = [f"s{n}" for n in range(1, length + 1)]
        chain = [Step("", based_on=ids[n - 1 : n], id=id_, at=at) for n, id_ in enumerate(ids)]
        falls = [
            Step("", refutes=[id_], id=f"s{length + n}", at=at)
            for n, id_ in enumerate(ids[: length // 4], 1)
        ]
        return len(orjson.dumps(frames.record_frames(chain + falls)))

    assert size(300) < 3.5 * size(100)


def test_a_rival_from_another_session_flags_a_step_until_it_is_closed():
    at = "2026-01-01T00:00:00+00:00"
    own = [Step("", id="s1", at=at), Step("", id="s2", at=at, supersedes="s1")]
    rival = Step("", id="other:s1", at=at, supersedes="s1")
    later = [Step("", id="s3", at=at), Step("", id="s4", at=at, refutes=[rival.id])]
    recorded = frames.record_frames([*own, rival, *later], [rival])
    of_s2 = [
        "recheck" in recorded["statuses"][which]
        for _, runs, *_ in recorded["frames"]
        for which, first, last in runs
        if first <= 1 <= last
    ]
    assert of_s2 == [False, True, False]
