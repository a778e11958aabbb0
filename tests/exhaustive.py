"""Long runs are marked `exhaustive`, which .ci/run selects. The plain suite runs a sample."""

import pytest


def sampled(cases, every):
    """Parameters for a test. The first case, and every such one after it, is in the plain suite."""
    return [
        case
        if place % every == 0
        else pytest.param(*(case if type(case) is tuple else [case]), marks=pytest.mark.exhaustive)
        for place, case in enumerate(cases)
    ]


def sized(name, *, plain, exhaustive):
    """Run a test with one value of that argument in the plain suite, and with another in CI."""
    return pytest.mark.parametrize(name, sampled([plain, exhaustive], every=2))
