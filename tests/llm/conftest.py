from importlib.util import find_spec

import pytest
from anyio.to_thread import run_sync
from jsonschema import Draft202012Validator

from seqthink.llm import ModelOptions, with_models
from seqthink.tools.schemas import output_schema
from tests.llm.mock import MockEndpoint
from tests.support import Tools


class Served:
    """Every toolset behind the models' wrapper: `await served.think("…", 2)`."""

    def __init__(self, journal, options):
        self.tools = Tools(journal)
        self._run = with_models(self.tools.toolbox, options)(self._inner)

    async def _inner(self, request, name, arguments):
        return await run_sync(self.tools.toolbox.call, name, arguments, self.tools.connection)

    async def call(self, name, **arguments):
        reply = await self._run(None, name, arguments)
        if reply.error:
            raise reply.error
        schema = output_schema(self.tools.toolbox.tools[name].result)
        Draft202012Validator(schema).validate(reply.result)
        return reply.result

    async def think(self, thought, number=1, **more):
        counters = {"thoughtNumber": number, "totalThoughts": 9, "nextThoughtNeeded": True}
        return await self.call("sequentialthinking", thought=thought, **counters, **more)


@pytest.fixture
def endpoint():
    with MockEndpoint() as running:
        yield running


@pytest.fixture
def extra():
    if not (find_spec("openai") and find_spec("dotenv")):
        pytest.skip("needs the extra `models`")


@pytest.fixture
def serve(extra, journal, endpoint):
    def served(journal=journal, **options):
        usual = ModelOptions(None, None, None, endpoint.url, None, model_timeout=30)
        return Served(journal, usual._replace(**options))

    return served
