"""Whatever a team does with git, no checkout is told something false."""

import pytest

from tests.exhaustive import sampled
from tests.read.histories import Clock, Team
from tests.repo.repositories import needs_git


@needs_git
@pytest.mark.parametrize("seeds", sampled([range(2), range(2, 40)], every=2))
def test_every_answer_is_true_or_unknown_and_few_are_unknown(tmp_path, monkeypatch, seeds):
    unknown = answers = 0
    for seed in seeds:
        (tmp_path / str(seed)).mkdir()
        team = Team(tmp_path / str(seed), seed, Clock(monkeypatch))
        team.live(turns=30)
        assert not team.wrong, "\n".join([*team.story, *team.wrong])
        unknown, answers = unknown + team.counts["unknown"], answers + team.counts.total()
    assert answers and unknown / answers <= 0.05
