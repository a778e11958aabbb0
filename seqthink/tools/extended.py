"""The `extended` toolset: `sequentialthinking`, offering every field that it accepts."""

from dataclasses import replace

from seqthink.tools.context import Settings
from seqthink.tools.sequential import SEQUENTIAL_THINKING
from seqthink.tools.toolbox import Tool

_MORE = (
    "\nMark a guess with isHypothesis, a hypothesisId and a confidenceLevel. Test it in a later "
    "thought with isVerification, the same hypothesisId and a validationStatus."
)


def tools(settings: Settings) -> list[Tool]:
    return [replace(SEQUENTIAL_THINKING, description=SEQUENTIAL_THINKING.description + _MORE)]
