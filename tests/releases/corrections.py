"""The released results that were wrong, and that today's code corrects on purpose.

A failing test prints the place of each difference, such as `tools/notes/17 resume/result/brief`.
If the change is meant, list it under its release with the reason, and name it in the changelog:

    Correction("tools/*/brief", "Abandoned is the glossary's word.", was="dropped", now="abandoned")

More keys, and more entries in a `warnings` list, need no entry. No entry excuses another error
code, or a call that one side refuses and the other accepts.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    where: str  # a place, in which * stands for any text
    reason: str
    # Give one of the next three. With none, nothing at the place or under it is compared.
    # This pattern in the released text becomes `now`, and the rest is still compared.
    was: str | None = None
    now: str = ""
    # This pattern is taken out of both texts.
    ignored: str | None = None
    # A page's entries are paired by these keys, in any order. There must be as many. Another order
    # changes which entries fit on the page, so up to a third may have no partner.
    paired_by: tuple[str, ...] = ()

    def __post_init__(self):
        if not self.reason.strip():
            raise ValueError(f"Say why the result at {self.where} was corrected.")

    @property
    def excuses_everything(self):
        return not (self.was or self.ignored or self.paired_by)


_SPARED = "Abandoning a branch spares its constraints and risks, here s31 and s39."
_AUTHOR = "This is the size of the log, whose events now name their author."

_REJECTED = "What an outcome lists, here s17 to s19, is found like any step."

_SINCE_1_1 = [
    Correction(
        "tools/extended/[35][1-4] resume/result/brief",
        "The first thought has fallen, so it no longer heads the brief.",
        ignored=r"\A# .*",
    ),
    Correction(
        "commands/status --store ../empty/stdout",
        "A pinned step says where it came from.",
        ignored=r" \(from the repository\)",
    ),
    Correction(
        "commands/why src/*/stdout",
        "It ends with what git knows of those lines.",
        ignored=r"(?s)\nHistory, from git\n.*",
    ),
    Correction(
        "*/text",
        "A dead end is worded as one attempt.",
        ignored=r" \(one failed attempt\)|one failed attempt; |; one failed attempt",
    ),
    Correction(
        "tools/* add_step*/result/related",
        "It gives the steps on the cited lines, as a hook does, and counts the file's others.",
    ),
    Correction(
        "*/message",
        "The kind dead_end is new.",
        ignored=r", dead_end|,? (or )?'(constraint|dead_end)'",
    ),
    Correction("tools/memory/[47][026] recall/result/step_ids", _REJECTED),
    Correction(
        "tools/memory/[47][026] recall/result/text",
        _REJECTED,
        ignored=r".*:s(17 ruled out: Chunking|19 assumption: One proxy).*\n",
    ),
    Correction("commands/search src/cache.py/stdout", _REJECTED),
    Correction(
        "commands/why src/cache.py --store ../empty/stdout",
        _REJECTED,
        ignored=r"\A\d+|\n.* dead_end  ruled out\n(.+\n)+",
    ),
    Correction(
        "commands/export slow --store ../empty/stdout",
        "The log that is rebuilt from shared files has other lines.",
        ignored=r"Head hash: `\w+`",
    ),
    Correction(
        "commands/steering/close */stderr",
        "It names a session that is not shared.",
        ignored=r"Warning: Session \w+ is not shared.*\n",
    ),
    Correction("api/tour/repair/bytes", "This is the size of the log, whose events say more."),
    Correction("commands/flags/resume/--hook", "`hook claude-code` does all that it did."),
    Correction(
        "commands/writing/setup */stderr",
        "It says how a path of this machine is kept out of git.",
        ignored=r".* is for this machine alone.*\n",
    ),
]

CORRECTIONS = {
    "d267eb0": _SINCE_1_1,
    "b3d9df1": [
        *_SINCE_1_1,
        Correction(
            "tools/*/recentThoughts/*/preview",
            "ThinkSeq ends a preview that it cut with three dots.",
            was=r"(?s)\A.{100}\Z",
            now=r"\g<0>...",
        ),
        Correction(
            "tools/staged/30 process_thought/result/analysis/related_thoughts",
            "The later of two tied candidates is compared. Python's hash seed used to decide.",
        ),
        Correction(
            "*/schemas/add_step*/arguments/*.sources/items",
            "The schema offers the string that the examples show. Objects are still accepted.",
        ),
        Correction(
            "api/toolsets/logs/calls",
            "Every tool call leaves a line. A custom tool that used no session left none.",
        ),
        Correction(
            "tools/* search_steps/result/results",
            "BM25 weighs an entry by its length. The index now also holds whole words and paths.",
            paired_by=("session_id", "step_id"),
        ),
        Correction("stores/notes/*/statuses/3[08]", _SPARED, was="abandoned", now="live"),
        Correction("tools/notes/233 search_steps/*/status", _SPARED, ignored="abandoned|live"),
        Correction("tools/notes/250 read_session/result/steps", _SPARED, paired_by=("id",)),
        Correction("tools/notes/250 read_session/result/cursor", _SPARED),
        Correction("tools/notes/255 read_session/result/branches/2/live_step_count", _SPARED),
        Correction("tools/notes/32[18] resume/result/brief", _SPARED, ignored=r"\ns3[19] .*"),
        Correction(
            "tools/notes/32[18] resume/result/brief",
            "A step whose cited lines changed stays in its section. Its grounds have not fallen.",
            was=r"(?s)(\ns6 [^\n]*4-5 changed)([^\n]*)(.*\n## Notes)",
            now=r"\3\1, now 5-6\2",
        ),
        Correction(
            "tools/notes/32[18] resume/result/brief",
            "The corrected lines are shorter, so long steps are cut a few characters later.",
            ignored=r"( It goes on\.)+[ a-zI]*…",
        ),
        Correction(
            "tools/notes/* no_such_tool/message",
            "It lists the tools, and recall is new.",
            was="add_steps, ",
            now="add_steps, recall, ",
        ),
        Correction(
            "tools/* resume/result/brief",
            "A chain's conclusion is marked.",
            ignored=r" \(conclusion\)|(?<=\()conclusion; ",
        ),
        Correction(
            "tools/notes/* import_session/message",
            "A log that has grown is imported now, so the refusal says that this one has not.",
            was="already in this store",
            now=r"\g<0>, with all of this",
        ),
        Correction("commands/writing/repair */recovery/bytes", _AUTHOR),
        Correction(
            "commands/replay */saved.jsonl --view revisions/stdout",
            "A rewritten step is shown whole. What it shares with the old text is chance.",
            was=r"\[-upload needs .*",
            now="worker is cold (834).",
        ),
    ],
}
