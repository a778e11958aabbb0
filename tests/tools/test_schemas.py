import json
import re

import pytest
from jsonschema import Draft202012Validator

from seqthink import tools as toolsets
from seqthink.server.opening import describe
from seqthink.tools.context import Settings
from seqthink.tools.instructions import instructions_for
from seqthink.tools.parsing import parse_arguments

PORTABLE = {"type", "properties", "description", "required", "enum", "items", "minimum", "maximum"}


def listing(names):
    return [describe(t) for t in toolsets.tools_of(toolsets.toolset_names(names), Settings())]


def check_portable(schema):
    assert set(schema) <= PORTABLE
    assert isinstance(schema["type"], str)
    assert all(isinstance(choice, str) for choice in schema.get("enum", ()))
    assert ("items" in schema) == (schema["type"] == "array")
    assert bool(schema.get("properties")) == (schema["type"] == "object")
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        check_portable(inner)


@pytest.mark.parametrize("toolset", toolsets.TOOLSETS)
def test_schemas_keep_to_what_every_provider_accepts(toolset):
    assert listing(toolset)[-1]["name"] == "resume"
    assert len(instructions_for([toolset])) < 2000
    for tool in listing(toolset):
        check_portable(tool["inputSchema"])
        Draft202012Validator.check_schema(tool["outputSchema"])
        assert len(tool["description"]) < 1024


@pytest.mark.parametrize(
    ("names", "budget"), [("notes,staged", 9500), ("notes", 8000), ("sequential", 2000)]
)
def test_a_model_pays_no_more_than_the_budget(names, budget):
    paid = [{key: t[key] for key in ("name", "description", "inputSchema")} for t in listing(names)]
    assert len(json.dumps(paid, separators=(",", ":"))) <= budget


def test_annotations_are_truthful():
    def having(hint):
        return {tool["name"] for tool in listing("all") if tool["annotations"][hint]}

    assert having("readOnlyHint") == {
        "recall",
        "list_sessions",
        "read_session",
        "search_steps",
        "generate_summary",
        "resume",
    }
    assert having("destructiveHint") == {
        "delete_session",
        "clear_history",
        "import_session",
        "export_session",
    }


def test_the_extended_fields_are_offered_only_when_asked_for():
    assert "isHypothesis" not in listing("sequential")[0]["inputSchema"]["properties"]
    assert "isHypothesis" in listing("sequential,extended")[0]["inputSchema"]["properties"]


def test_every_example_is_valid_and_passes_a_client_that_checks_the_schema():
    for tool in toolsets.tools_of(toolsets.TOOLSETS, Settings()):
        example, warnings = json.loads(tool.example or "{}"), []
        parse_arguments(tool.arguments, example, warnings)
        assert not warnings
        schema = describe(tool)["inputSchema"]
        Draft202012Validator(schema | {"additionalProperties": False}).validate(example)


def names_in(schema):
    yield from schema.get("enum", ())
    for name, inner in schema.get("properties", {}).items():
        yield from (name, *names_in(inner))
    if "items" in schema:
        yield from names_in(schema["items"])


@pytest.mark.parametrize("toolset", toolsets.TOOLSETS)
def test_what_a_model_is_told_names_only_what_it_is_offered(toolset):
    def mentioned(text):
        return set(re.findall(r"\b[a-z]+(?:_[a-z_]+|[A-Z]\w+)", text))

    tools = listing(toolset)
    tool_names = {tool["name"] for tool in tools}
    for tool in tools:
        offered = {*names_in(tool["inputSchema"]), *names_in(tool["outputSchema"])}
        arguments = tool["inputSchema"]["properties"].values()
        told = " ".join(part.get("description", "") for part in (tool, *arguments))
        assert mentioned(told) <= offered | tool_names, tool["name"]
    every_argument = {name for tool in tools for name in names_in(tool["inputSchema"])}
    assert mentioned(instructions_for([toolset])) <= every_argument | tool_names


@pytest.mark.parametrize("name", ["add_step", "add_steps"])
def test_sources_are_offered_as_text_and_still_accepted_as_objects(name):
    (tool,) = (tool for tool in toolsets.tools_of(["notes"], Settings()) if tool.name == name)

    def call(source):
        step = {"content": "x", "sources": [source]}
        return step if name == "add_step" else {"steps": [step]}

    as_text, as_object = call("a.py:3-5"), call({"uri": "a.py", "locator": "3-5"})
    Draft202012Validator(describe(tool)["inputSchema"]).validate(as_text)
    parsed = [parse_arguments(tool.arguments, given, []) for given in (as_text, as_object)]
    assert parsed[0] == parsed[1]
