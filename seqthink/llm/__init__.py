"""Optional model analysis and embeddings. Only `serve` imports this, and only on a model flag.

This module needs nothing from the extra, so that it can say how to install it.
"""

import math
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from seqthink.domain.errors import JournalError

if TYPE_CHECKING:
    from seqthink.server.app import Wrapper
    from seqthink.tools.toolbox import Toolbox


class ModelOptions(NamedTuple):  # `serve` fills these from its options of the same names
    analyze_with: str | None
    refine_with: str | None
    embed_with: str | None
    model_url: str | None
    env_file: str | None
    model_timeout: float


def with_models(toolbox: "Toolbox", options: ModelOptions) -> "Wrapper":
    """What adds the models' work to a call's reply. Nothing is sent until a call is made."""
    if not (find_spec("openai") and find_spec("dotenv")):
        raise JournalError(
            "INVALID_INPUT",
            "the model options need the extra `models`. In a clone of seqthink, run "
            '`pip install ".[models]"` or `uv tool install ".[models]"`.',
        )
    if options.refine_with and not options.analyze_with:
        raise JournalError(
            "INVALID_INPUT", "--refine-with refines another model's answer. Add --analyze-with."
        )
    if not 0 < options.model_timeout < math.inf:
        raise JournalError("INVALID_INPUT", "--model-timeout must be a number of seconds above 0.")
    from seqthink.llm.enrichment import wrapper_for

    return wrapper_for(toolbox, options)
