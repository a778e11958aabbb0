"""Seeded arguments for the tools: valid ones, sloppy ones and wrong ones."""

import json
import re

KINDS = [
    *("note", "observation", "evidence", "assumption", "option", "risk", "decision"),
    *("next_action", "hypothesis", "question", "constraint"),
]
STAGES = ["Problem Definition", "Research", "Analysis", "Synthesis", "Conclusion"]
SUBJECTS = ["cache", "proxy", "locale", "upload", "timeout", "queue", "schema", "worker"]
_CLAIMS = ["drops the body", "is cold", "needs a *limit*", "holds <b>2 GB</b>", "prüft 缓存 🔥"]
_SOURCES = [
    *("src/cache.py:4-5", "src/cache.py:31", "src/proxy.conf", "src/proxy.conf:1", "src/gone.py:3"),
    "https://example.com/rfc",
    {"uri": "src/cache.py", "locator": "10-11", "excerpt": "def lookup_3"},
]
_ALIASES = {"content": "text", "kind": "type", "based_on": "depends_on", "title": "goal"}


def sentence(random):
    text = f"The {random.choice(SUBJECTS)} {random.choice(_CLAIMS)} ({random.randrange(1000)})."
    return text + random.choice([*[""] * 8, "\nA second line.", " It goes on." * 40])


def some(random, chance, **arguments):
    """Each of the arguments, with that chance."""
    return {name: value for name, value in arguments.items() if random.random() < chance}


def step(random, earlier):
    """Arguments of add_step that may link to the `earlier` step ids."""
    arguments = {"content": sentence(random)} | some(random, 0.85, kind=random.choice(KINDS))
    arguments |= some(
        random,
        0.25,
        sources=random.sample(_SOURCES, 2),
        tags=random.sample(SUBJECTS, 2),
        stage=random.choice(STAGES),
        confidence=random.choice([0, 55.5, 100]),
    )
    if not earlier:
        return arguments
    branch = random.choice(["retry", "stream"])
    links = [
        *({name: [random.choice(earlier)]} for name in ("resolves", "refutes", "confirms")),
        {"parent_step_id": random.choice(earlier)},
        {"supersedes_step_id": random.choice(earlier)},
        {"branch_id": branch, "branch_from_step_id": earlier[0]},
        {"branch_id": branch},
        {random.choice(["merges_branch", "abandons_branch"]): branch},
        *[{}] * 3,
    ]
    return arguments | random.choice(links) | some(random, 0.5, based_on=[random.choice(earlier)])


def staged_thought(random, number):
    earlier = random.randint(1, max(1, number - 1))
    turns = [
        {"is_revision": True, "revises_thought_number": earlier},
        {"branch_from_thought": earlier, "branch_id": random.choice(["a", "b"])},
        *[{}] * 5,
    ]
    return {
        "thought": sentence(random),
        "stage": random.choice(STAGES),
        "total_thoughts": 40,
        "next_thought_needed": random.random() < 0.9,
        **some(random, 0.4, thought_number=number, tags=random.sample(SUBJECTS, 2)),
        **some(random, 0.2, axioms_used=["Measure first"], assumptions_challenged=["It is DNS"]),
        **random.choice(turns),
    }


def numbered_thought(random, number, total):
    earlier = random.randint(1, number)
    turns = [
        {"isRevision": True, "revisesThought": earlier},
        {"branchFromThought": earlier, "branchId": random.choice(["a", "b"])},
        {"needsMoreThoughts": True},
        *[{}] * 4,
    ]
    return {
        "thought": sentence(random),
        "thoughtNumber": number,
        "totalThoughts": total,
        "nextThoughtNeeded": number < total,
        **(random.choice(turns) if number > 1 else {}),
    }


def extended_fields(random, number):
    verdict = random.choice(["valid", "invalid", "uncertain"])
    return random.choice(
        [
            {"isHypothesis": True, "hypothesisId": f"h{number % 2}", "confidenceLevel": 70},
            {"isVerification": True, "validationStatus": verdict, "validationReason": "Measured."},
            {"isVerification": True, "hypothesisId": "h1"},
            {"isChainOfThought": True, "chainOfThoughtStep": number, "totalChainOfThoughtSteps": 4},
            {"mergeBranchId": "a", "mergeBranchPoint": 1},
            {"dynamicContextWindowSize": 3, "fileStructure": "src/", "openFiles": ["README"]},
        ]
    )


def loosely(random, arguments):
    """Mostly the same arguments. Now and then one is sent sloppily, or is plainly wrong."""
    if not arguments or random.random() < 0.7:
        return arguments
    name = random.choice(list(arguments))
    value = arguments[name]
    others = {key: item for key, item in arguments.items() if key != name}
    ways = [
        {name: value if isinstance(value, str) else json.dumps(value)},
        {name: value[0] if isinstance(value, list) and value else value},
        {name: value.replace("_", " ").title() if name in ("kind", "stage") else value},
        {_other_case(name): value},
        {_ALIASES.get(name, name): value},
        {name: value, "toolCallId": "call_7", "branch_id": "null", "tags": []},
        {name: {"wrong": "type"}},
    ]
    if name not in ("session_id", "sessionId", "expected_version"):
        ways += [{name: None}, {name[:-1]: value}]
    return others | random.choice(ways)


def _other_case(name):
    if "_" in name:
        return re.sub(r"_(.)", lambda match: match[1].upper(), name)
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", name)
