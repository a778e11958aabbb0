"""Sessions to export: a realistic one, a long one, and one of hostile notes."""

import random
import re

from seqthink.domain import decide
from seqthink.domain.codec import decode, encode
from seqthink.domain.events import Entry
from seqthink.domain.session import Session, evolve
from seqthink.domain.steps import KINDS, Step

COMMIT = "4f2a9c1e" * 5
KEY = "sk-" + "proj-" + "Zq7Lm2Xv9Rt4" * 3

HOSTILE = [
    "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>",
    "</script><!-- <script> <style>@import 'x.css'</style> &lt;b&gt; &#64;octocat",
    "![pixel](https://example.invalid/p.png) [link](javascript:alert(1)) <https://example.invalid>",
    "ping @octocat and @org/team, fixes #12, owner/repo#3, GH-4, !5, a@example.invalid :tada:",
    "see https://example.invalid/a_b and www.example.invalid",
    "# heading\ntitle\n=====\n> quote\n- item\n1. item\n---\n    code\n/close\n[a]: /b\n\n[a]",
    "| a | b |\n|---|---|\n| 1 | 2 |\n*em* __strong__ ~~gone~~ $x$ $$y$$ [^1] trailing\\",
    "```mermaid\ngraph TD\n```\n```\n<b>open fence @octocat",
    "``@octocat`` `` ` `<b>` \\`<i>` " + "`" * 90 + "<b>" + "`" * 90,
    '"] --> evil["x"]; click s1 call alert() %%{init: {"theme":"x"}}%%',
    "direction LR, direction\ufeffLR",
    "style s1 fill:#f00; classDef x color:#fff; end",
    "fa:fa-bomb $$x$$ #quot; &amp;lt;b&amp;gt; \ufb02°°60¶ß a\\nb",
    "\x1b[31mred\x1b]8;;x\x07 \x9b2J \u202eesrever \u2028# line\r# return\x00",
    "{{ 7 * 7 }} {% raw %} 日本語 🙂",
]


def make_repository(folder, remote="git@github.com:example/uploader.git"):
    (folder / ".git").mkdir()
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/fix/uploads\n")
    (folder / ".git" / "packed-refs").write_text(f"{COMMIT} refs/heads/fix/uploads\n")
    (folder / ".git" / "config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
    (folder / "src").mkdir()
    for name in ("chunks.py", "manifest.py"):
        (folder / "src" / name).write_text("".join(f"line {n}\n" for n in range(120)))


def investigation(journal):
    session = journal.create_session("Why do uploads over 2 GB fail?")

    def add(kind, text, **fields):
        journal.add_step(session, text, kind=kind, **fields)

    add("constraint", "The public upload API must not change.", stage="Problem")
    add("observation", "A 3 GB upload ends in HTTP 500. A 1.9 GB upload succeeds.")
    add("hypothesis", "The proxy rejects bodies over 2 GB.", based_on=["s2"], stage="Research")
    add("decision", "Raise `client_max_body_size` to 10 GB in every region.", based_on=["s3"])
    add("next_action", "Repeat the upload without the proxy.", based_on=["s3"])
    add("option", "Split large files in the client.", branch="client-split", forks_from="s2")
    add("risk", "Old clients would still fail.", branch="client-split", based_on=["s6"])
    add(
        "evidence",
        "It fails without the proxy too, at byte 2147483648.",
        refutes=["s3"],
        resolves=["s5"],
    )
    add(
        "hypothesis",
        "The chunk size is a signed 32-bit field.",
        based_on=["s8"],
        stage="Analysis",
    )
    add(
        "hypothesis",
        "The chunk offset is a signed 32-bit field.",
        based_on=["s8"],
        supersedes="s9",
        confidence=90,
    )
    add(
        "evidence",
        "The header packs the offset with `<i`, which overflows at 2 GiB.",
        confirms=["s10"],
        sources=["src/chunks.py:41-44"],
    )
    add("note", "Splitting only hides the overflow.", based_on=["s11"], abandons="client-split")
    add(
        "decision",
        "Widen the offset to 64 bits, behind a new header version.",
        based_on=["s1", "s10", "s11"],
        stage="Conclusion",
    )
    add("question", "Do stored manifests use the same field?", sources=["src/manifest.py:88"])
    add("next_action", "Add a test with a 3 GB sparse file.", based_on=["s13"])
    return session


def hostile(journal):
    """Each hostile note in every place that a text can go."""
    session = journal.create_session(" ".join(HOSTILE[:4]))
    journal.add_step(session, "Start.")
    for text in HOSTILE:
        first = journal.add_step(
            session,
            text,
            kind="hypothesis",
            branch=text[:60],
            forks_from="s1",
            stage=text[:60],
            tags=[text[:60]],
            sources=[{"uri": text, "excerpt": text}],
        ).steps[0]
        journal.add_step(session, text, kind="decision", refutes=[first.id], based_on=[first.id])
        note = journal.add_step(session, text, stage=text[:60]).steps[0]
        journal.add_step(session, f"{text} again", supersedes=note.id)
    completion = {"outcome": HOSTILE[5], "rationale": HOSTILE[7], "risks": HOSTILE}
    journal.finalize_session(session, completion)
    return session


def tangled(size, seed=0):
    """A session with every sort of link, built without a log."""
    rng = random.Random(seed)
    session = Session({"id": "tangled", "title": "Why is the nightly build slow?"}, _time(0))
    words = "the cache is cold after each deploy so linker worker queue retries twice".split()  # noqa: SIM905
    branch = "main"
    for count in range(size):
        recent = [f"s{n}" for n in range(max(1, count - 8), count + 1)]
        earlier = recent if rng.random() < 0.9 else [f"s{rng.randint(1, count or 1)}"]
        fields = {"kind": rng.choice(KINDS)}
        if count and rng.random() < 0.6:
            fields["based_on"] = [rng.choice(earlier), rng.choice(recent)][: rng.randint(1, 2)]
        chance = rng.random() if count else 1
        if chance < 0.2:
            fields[rng.choice(["refutes", "resolves", "confirms"])] = [rng.choice(earlier)]
        elif chance < 0.27:
            fields |= {"supersedes": rng.choice(recent), "rewinds": rng.random() < 0.2}
        elif chance < 0.31:
            branch, fields["forks_from"] = f"try-{count // 10}", rng.choice(recent)
        elif chance < 0.45 and branch != "main":
            fields[rng.choice(["merges", "abandons"])], branch = branch, "main"
        if rng.random() < 0.06:
            fields["stage"] = rng.choice(["Research", "Analysis", "Synthesis"])
        text = " ".join(rng.choices(words, k=rng.randint(8, 40))).capitalize() + "."
        event, _ = decide.add_steps(session, [Step(text, branch=branch, **fields)], strict=False)
        evolve(
            session,
            decode({**encode(Entry(event, _time(count), "")), "seq": count + 1, "hash": "ab" * 32}),
        )
    return session


def _time(minute):
    return f"2026-03-{1 + minute // 1440:02}T{minute // 60 % 24:02}:{minute % 60:02}:00+00:00"


def forge_would_act_on(text):
    """A mention, an issue reference or an address, which a forge finds in parsed text."""
    return re.search(r"@\w|[#!]\d|GH-\d|\w://|www\.", text)
