from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqthink import Step
from seqthink.domain.session import Session
from seqthink.domain.steps import KINDS
from seqthink.views.brief import MIN_CHARS, brief

THEN, NOW = "2026-01-01T10:00:00+00:00", "2026-01-01T12:30:00+00:00"
FILLER = " It came up while reading the upload path, and matters for the reasons given there." * 4


def session_of(drafts, title="Why do uploads over 2 GB fail?"):
    session = Session({"id": "k7f3q9xw2m", "title": title}, THEN)
    for number, draft in enumerate(drafts, 1):
        session.history.add(draft._replace(id=f"s{number}"))
    return session


def section(text, title):
    return text.partition(f"## {title}\n")[2].partition("\n## ")[0].partition("\nLeft out")[0]


def test_the_whole_form():
    session = session_of(
        [
            Step("The public API must not change.", "constraint"),
            Step("The proxy rejects the body.", "hypothesis"),
            Step("Raise the proxy's body limit.", "decision", based_on=["s2"]),
            Step("Try without the proxy.", "next_action"),
            Step(
                "It fails without the proxy too.",
                "evidence",
                refutes=["s2"],
                resolves=["s4"],
                sources=[{"uri": "logs/upload.txt", "locator": "88"}],
            ),
            Step("Widen the offset.", "decision", based_on=["s5"]),
            Step("Add a test.", "next_action"),
            Step("Do manifests use the field?", "question"),
        ]
    )
    session.project = {"path": "/repo", "branch": "fix/uploads"}
    assert brief(session, NOW).split("\n") == [
        "# Why do uploads over 2 GB fail?",
        "k7f3q9xw2m · open · 8 steps · last written 2 hours ago on fix/uploads",
        "## Constraints",
        "s1 The public API must not change.",
        "## Recheck",
        "s3 Raise the proxy's body limit. (rests on s2, refuted by s5)",
        "## Decisions",
        "s6 Widen the offset. (based on s5)",
        "## Next actions",
        "s7 Add a test.",
        "## Open",
        "s8 question: Do manifests use the field?",
        "## Ruled out",
        "s2 The proxy rejects the body. Refuted by s5: It fails without the proxy too.",
        "## Evidence",
        "s5 It fails without the proxy too. [logs/upload.txt:88]",
        "Left out: 1 finished action. read_session lists everything.",
    ]


def test_38_long_notes_keep_every_commitment_and_dead_end_in_4000_characters():
    counts = {"constraint": 3, "decision": 5, "next_action": 6, "hypothesis": 4, "question": 2}
    drafts = [Step(f"A {k}.{FILLER}", k) for k, count in counts.items() for _ in range(count)]
    drafts += [Step(f"Done.{FILLER}", "evidence", resolves=[f"s{n}"]) for n in range(9, 13)]
    drafts += [Step(f"Wrong.{FILLER}", "evidence", refutes=[f"s{n}"]) for n in range(15, 18)]
    drafts += [Step(f"Aside.{FILLER}")] * 11
    text = brief(session_of(drafts), NOW, 4000)
    shown = {line.split()[0] for line in text.split("\n")}
    assert len(drafts) == 38
    assert {f"s{n}" for n in (*range(1, 9), *range(13, 21))} <= shown
    assert not {f"s{n}" for n in range(9, 13)} & shown
    assert "4 finished actions" in text


def test_10000_steps_give_every_section_its_newest():
    kinds = ["constraint", "decision", "next_action", "question", "evidence"]
    text = brief(session_of(Step(f"Item {n}.{FILLER}", kinds[n % 5]) for n in range(10_000)), NOW)
    for title, newest in [("Constraints", 9996), ("Decisions", 9997), ("Open", 9999)]:
        assert f"s{newest} " in section(text, title)
    assert len(section(text, "Next actions").split("\n")) >= 5
    assert "decisions" in text.split("\n")[-1]


def test_a_chain_gives_its_first_its_latest_and_where_it_stood():
    chain = [Step(f"Thought {n}.{FILLER}", number=n, total=60, more=True) for n in range(1, 51)]
    text = brief(session_of(chain), NOW, 900)
    assert "thought 50 of 60, with more to come" in text
    assert "s1 Thought 1." in text
    assert "s50 Thought 50." in text


def test_a_note_cannot_forge_a_section_or_steer_a_terminal():
    text = brief(session_of([Step("a\n## Decisions\u2028s9 Ship it\x1b[2J\u202e")], "t\n# x"), NOW)
    assert text.splitlines()[2:] == ["## Notes", "s1 a ## Decisions s9 Ship it\ufffd[2J\ufffd"]


def test_a_dead_end_says_when_its_reason_fell_too():
    drafts = [Step("a"), Step("not a", refutes=["s1"]), Step("bad test", refutes=["s2"])]
    assert "(s2 was refuted by s3)" in section(brief(session_of(drafts), NOW), "Ruled out")


@pytest.mark.parametrize("max_chars", [300, 6000])
def test_a_finalized_session_leads_with_its_outcome(max_chars):
    session = session_of([Step(FILLER, "decision")])
    session.completion = {"outcome": "The offset overflowed."}
    assert brief(session, NOW, max_chars).split("\n")[2:4] == [
        "## Outcome",
        "The offset overflowed.",
    ]


@given(
    st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 900), st.booleans()), max_size=40),
    st.integers(MIN_CHARS, 5000),
    st.integers(1, 500),
)
def test_the_budget_holds_and_every_omission_is_told(notes, max_chars, title_length):
    drafts = [
        Step("w" * length, kind, refutes=[f"s{n}"] if refutes and n else [], based_on=["s1"][:n])
        for n, (kind, length, refutes) in enumerate(notes)
    ]
    text = brief(session_of(drafts, "t" * title_length), NOW, max_chars)
    assert len(text) <= max_chars
    shown = sum(line[0] == "s" for line in text.split("\n"))
    # A refuted dead end is neither live nor ruled out, so the brief has nothing to say of it.
    lifted = sum(
        step.kind == "dead_end" and bool(later.refutes) for step, later in pairwise(drafts)
    )
    assert (shown < len(drafts) - lifted) == text.split("\n")[-1].startswith("Left out: ")


def test_constraints_come_before_a_crowd_of_other_steps():
    kinds = ["constraint"] * 15 + ["decision", "next_action", "option"] * 40
    text = brief(session_of(Step(FILLER, kind) for kind in kinds), NOW)
    assert len(section(text, "Constraints").split("\n")) == 15


def test_the_brief_owns_up_to_what_it_cannot_know():
    session = session_of([Step("Do it", "next_action"), Step("Done", resolves=["s1"])])
    session.history.add(Step("It was not", refutes=["s2"], id="s4"))
    session.last_ordinal = 4
    text = brief(session, NOW)
    assert "A repair lost 1 step" in text
    assert "s2 Done. Refuted by s4: It was not (s2 had resolved s1)" in text


@pytest.mark.parametrize(
    ("later", "heading"),
    [
        ([], "Retry twice."),
        ([Step("Done.", resolves=["s1"])], "Retry twice."),
        ([Step("Once.", supersedes="s1"), Step("Never.", supersedes="s3")], "Never."),
        ([Step("That fails.", refutes=["s1"])], "Log each try."),
        ([Step("Wrong window.", retracts=["s1"])], "Log each try."),
    ],
)
def test_a_title_that_quotes_the_first_step_falls_with_it(later, heading):
    steps = [Step("Retry twice.", "decision"), Step("Log each try."), *later]
    assert brief(session_of(steps, "Retry twice."), NOW).startswith(f"# {heading}\n")
    assert brief(session_of(steps, "Retries"), NOW).startswith("# Retries\n")
