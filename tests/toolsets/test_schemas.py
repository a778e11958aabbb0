import json

import pytest
from jsonschema import Draft202012Validator

from seqthink import toolsets
from seqthink.server.replies import describe
from seqthink.toolkit.context import Settings
from seqthink.toolkit.instructions import instructions_for
from seqthink.toolkit.parsing import parse_arguments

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


def test_every_example_is_a_valid_call():
    for tool in toolsets.tools_of(toolsets.TOOLSETS, Settings()):
        warnings = []
        parse_arguments(tool.arguments, json.loads(tool.example or "{}"), warnings)
        assert not warnings
