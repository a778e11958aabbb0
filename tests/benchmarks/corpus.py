"""Thoughts and stores to measure with. Seeded, so that every run sees the same."""

import random
import string
from itertools import accumulate

from seqthink import Step
from seqthink.domain import decide
from seqthink.domain.across import Others, laid_over
from seqthink.domain.codec import decode, encode
from seqthink.domain.session import Session, evolve
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store
from seqthink.views.words import STOPWORDS
from seqthink.write.calls import Call

THOUGHT_CHARS = 760
_random = random.Random(760)
# Word frequencies follow Zipf's law, as in real text: that is what loads an index.
WORDS = sorted(STOPWORDS)[:40] + [
    "".join(_random.choices(string.ascii_lowercase, k=_random.randint(3, 10)))
    for _ in range(20_000)
]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_KINDS = ["note", "evidence", "hypothesis", "decision", "next_action", "observation", "question"]


def thought():
    return " ".join(_random.choices(WORDS, cum_weights=_WEIGHTS, k=260))[:THOUGHT_CHARS]


def linked_step(number):
    """One of an investigation: most rest on the step before, and some close an earlier one."""
    kind = _KINDS[number % len(_KINDS)]
    links = {"based_on": [f"s{number - 1}"]} if number > 1 else {}
    if number > 7 and kind == "evidence":
        links |= {"resolves": [f"s{number - 4}"], "refutes": [f"s{number - 6}"][: number % 2]}
    return Step(thought(), kind, **links)


def write_session(
    store, session_id, steps, project, step_at=linked_step, *, others=(), finalized=False
):
    """The log that the server would write, one line a step, without waiting for each fsync.

    `others` are the steps of other sessions that it links to. Returns the session.
    """
    store = Store(str(store))
    store.create()
    header = {"id": session_id, "title": thought()[:60]}
    session, chain, call = Session(header), HashChain(), Call("add_step", "benchmark")
    with open(store.log_path(SESSIONS, session_id), "wb") as log:

        def append(event, **fields):
            line, stored = chain.seal(encode(call.entry(event, **fields)))
            chain.advance(stored)
            evolve(session, decode(stored))
            log.write(line)

        for number in range(1, steps + 1):
            draft = step_at(number)
            crosses = any(":" in target for _, target in draft.links())
            history = laid_over(session.history, session_id, Others(others)) if crosses else None
            event, _ = decide.add_steps(session, [draft], history)
            first = {"session": header, "project": {"path": str(project)}} if number == 1 else {}
            append(event, **first)
        if finalized:
            append(decide.finalize(session, {"outcome": thought()[:200]}))
    return session
