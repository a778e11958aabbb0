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
    # With `was`, that pattern in the released text becomes `now`, and the rest is still compared.
    # Without it, nothing at the place or under it is compared.
    was: str | None = None
    now: str = ""

    def __post_init__(self):
        if not self.reason.strip():
            raise ValueError(f"Say why the result at {self.where} was corrected.")


CORRECTIONS = {
    "b3d9df1": [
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
            "tools/*/schemas/add_step*/arguments/*.sources/items",
            "The schema offers the string that the examples show. Objects are still accepted.",
        ),
        Correction(
            "api/toolsets/logs/calls",
            "Every tool call leaves a line. A custom tool that used no session left none.",
        ),
    ],
}
