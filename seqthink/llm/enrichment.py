"""The wrapper around a server's calls: the tool runs first, and the models only add to it."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from seqthink.domain.errors import JournalError
from seqthink.llm import ModelOptions
from seqthink.llm.access import Access
from seqthink.llm.analysis import Analyst, Stage
from seqthink.llm.blending import Blender, Embedder
from seqthink.llm.endpoint import Deadline, Endpoint, ModelError
from seqthink.server.app import RequestContext, Runner, Wrapper
from seqthink.tools.toolbox import Reply, Toolbox

# Adds to a reply's result in place, and returns warnings.
Enricher = Callable[[Reply, dict[str, Any], Deadline], Awaitable[list[str]]]

_log = logging.getLogger(__name__)


def wrapper_for(toolbox: Toolbox, options: ModelOptions) -> Wrapper:
    enrichers = _enrichers(toolbox, options)

    def wrap(inner: Runner) -> Runner:
        async def run(request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
            # Nothing is awaited before this, so calls reach the journal in the order they came.
            reply = await inner(request, name, arguments)
            if reply.result is None or reply.error or name not in enrichers:
                return reply
            deadline = Deadline(options.model_timeout)
            try:
                warnings = await enrichers[name](reply, reply.result, deadline)
            except Exception as error:  # the tool has succeeded, and nothing may hide that
                _log.error("the models' work on %s failed: %s", name, type(error).__name__)
                warnings = [f"The call succeeded, but without the models: {type(error).__name__}"]
            if warnings:
                reply.result.setdefault("warnings", []).extend(warnings)
            return reply

        return run

    return wrap


def _enrichers(toolbox: Toolbox, options: ModelOptions) -> dict[str, Enricher]:
    journal = toolbox.journal
    endpoint = Endpoint(Access(options.model_url, options.env_file))
    enrichers: dict[str, Enricher] = {}
    if options.analyze_with:
        _require(toolbox, "--analyze-with", {"sequentialthinking": "sequential"})
        models: dict[Stage, str] = {"analysis": options.analyze_with}
        if options.refine_with:
            models["refinement"] = options.refine_with
        enrichers["sequentialthinking"] = Analyst(journal, endpoint, models).analyse
    if options.embed_with:
        _require(toolbox, "--embed-with", {"search_steps": "notes", "process_thought": "staged"})
        blender = Blender(journal, Embedder(journal, endpoint, options.embed_with))
        enrichers["search_steps"] = _or_lexical(blender.search)
        enrichers["process_thought"] = _or_lexical(blender.relate)
    return enrichers


def _or_lexical(blend: Enricher) -> Enricher:
    async def enrich(reply: Reply, result: dict[str, Any], deadline: Deadline) -> list[str]:
        try:
            return await blend(reply, result, deadline)
        except (ModelError, JournalError) as error:
            return [f"Matching is by words only: {error}"]

    return enrich


def _require(toolbox: Toolbox, flag: str, toolset_of: dict[str, str]) -> None:
    if not toolset_of.keys() & toolbox.tools.keys():
        raise JournalError(
            "INVALID_INPUT",
            f"{flag} works on {' and '.join(toolset_of)}, which this server does not offer. "
            f"Add {' or '.join(toolset_of.values())} to --tools.",
        )
