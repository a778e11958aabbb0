"""A toolset that uses all that docs/python-api.md documents under Extending."""

from typing import Literal

from seqthink import JournalError, Step
from seqthink.extend import Arguments, Context, NoteText, Result, Tool


class Place(Arguments):
    uri: str
    line: int | None = None


class Jot(Arguments):
    text: NoteText
    kind: Literal["note", "option", "evidence"] = "note"
    places: list[Place] = []  # noqa: RUF012 (pydantic copies a default)
    refutes: list[str] | None = None
    confidence: float | None = None
    loud: bool = False
    key: str | None = None


class Named(Arguments):
    name: str | None = None


class Outcome(Result):
    session_id: str | None
    texts: list[str]


def begin(context: Context, given: Named) -> Outcome:
    context.connection.current = context.journal.create_session(given.name, call=context.call)
    return {"session_id": context.connection.current, "texts": []}


def jot(context: Context, given: Jot) -> Outcome:
    if given.text == "no":
        raise JournalError("INVALID_INPUT", "Say more than no.")
    if given.loud:
        context.warn("That was loud.")
    step = Step(
        given.text,
        kind=given.kind,
        sources=[{"uri": place.uri, "locator": str(place.line or 1)} for place in given.places],
        refutes=given.refutes or [],
        confidence=given.confidence,
    )
    receipt = context.journal.add_steps(
        context.connection.current, [step], request_id=given.key, call=context.call
    )
    context.connection.current = receipt.session_id
    return {"session_id": receipt.session_id, "texts": [step.text for step in receipt.steps]}


def pair(context: Context, given: Named) -> Outcome:
    steps = [Step(given.name), Step("And so.", based_on=["@1"])]
    receipt = context.journal.add_steps(context.connection.current, steps, call=context.call)
    return {"session_id": receipt.session_id, "texts": [step.id for step in receipt.steps]}


def look(context: Context, given: Named) -> Outcome:
    with context.reading(given.name or context.connection.current) as session:
        return {"session_id": session.id, "texts": [step.text for step in session.history.steps]}


def where(context: Context, given: Named) -> Outcome:
    return {"session_id": context.connection.current, "texts": []}


def end(context: Context, given: Named) -> Outcome:
    journal, session = context.journal, context.connection.current
    version = journal.load(session).version
    journal.finalize_session(
        session, {"outcome": given.name}, expected_version=version, call=context.call
    )
    return {"session_id": session, "texts": []}


def drop(context: Context, given: Named) -> Outcome:
    version = context.journal.load(given.name).version
    count = context.journal.delete_session(given.name, expected_version=version, call=context.call)
    return {"session_id": given.name, "texts": [f"{count} steps"]}


TOOLS = [
    Tool("begin", "Start a session.", Named, Outcome, begin),
    Tool(name="jot", description="Add a step.", arguments=Jot, result=Outcome, run=jot),
    Tool("pair", "Add two steps.", Named, Outcome, pair, effect="adds"),
    Tool("look", "Read the steps.", Named, Outcome, look, effect="reads"),
    Tool("where", "Name the implicit session.", Named, Outcome, where, effect="reads"),
    Tool("end", "Finalize the session.", Named, Outcome, end),
    Tool("drop", "Delete a session.", Named, Outcome, drop, effect="destroys"),
]
