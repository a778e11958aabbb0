"""The one step model, shared by every toolset."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from seqthink.domain.typed import NotRequired, TypedDict

Kind = Literal[
    "note",
    "observation",
    "evidence",
    "assumption",
    "option",
    "risk",
    "decision",
    "next_action",
    "hypothesis",
    "question",
    "constraint",
    "dead_end",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
# An observation stays true even if the idea that led to it was wrong.
SELF_STANDING_KINDS: frozenset[Kind] = frozenset({"evidence", "observation"})

# What a later agent must be told, and so what is worth sharing.
KEY_KINDS: tuple[Kind, ...] = ("constraint", "decision", "dead_end")

MAIN = "main"
REJECTED_OPTION = "rejected option"  # the tag of a dead end that an outcome lists
WITHHELD = "[retracted]"  # stands for the text of a step that was retracted before it was shared


class Link(NamedTuple):
    """What one field of `Step` that points at earlier steps is called elsewhere."""

    argument: str  # in the tools
    backwards: str  # in `why`, as the target sees it
    verbs: tuple[str, str]  # in exports: as the step sees it, and as the target does


LINKS = {
    "based_on": Link("based_on", "supports", ("based on", "supports")),
    "supersedes": Link("supersedes_step_id", "superseded_by", ("revises", "revised by")),
    "forks_from": Link("branch_from_step_id", "forks_into", ("forks from", "branch")),
    "resolves": Link("resolves", "resolved_by", ("resolves", "resolved by")),
    "refutes": Link("refutes", "refuted_by", ("refutes", "refuted by")),
    "confirms": Link("confirms", "confirmed_by", ("confirms", "confirmed by")),
    "retracts": Link("retracts", "retracted_by", ("retracts", "retracted by")),
}


class Fingerprint(TypedDict):
    """What cited lines looked like, without their text."""

    path: str  # relative to the work tree, with forward slashes
    sha256: str
    lines: NotRequired[list[int]]  # first and last; absent when the whole file is cited
    anchor: NotRequired[int]  # CRC-32 of the first line, to find the lines after a move
    copies: NotRequired[int]  # how often the same lines stood in the file, if more than once
    # These find the lines after edits. A short hash is three characters of a CRC-32.
    hashes: NotRequired[str]  # of the lines above, inside and below, with a space between the parts
    names: NotRequired[str]  # of the name on the first line, then of those of the blocks around it
    block: NotRequired[bool]  # the lines were a whole block, such as a function
    unique: NotRequired[bool]  # nothing else in the file had that block's name
    sample: NotRequired[str]  # of a few lines from all over the file, to know it under another name
    syntax: NotRequired[str]  # hashes of the cited tokens, which a formatter leaves as they are
    tree: NotRequired[str]  # the folder of the nested work tree in which the file was cited
    commit: NotRequired[str]
    remote: NotRequired[str]  # where that commit can be seen


# By step id, for each of its sources: a newer fingerprint, or None if it needs none.
Renewals = Mapping[str, Sequence[Fingerprint | None]]


class Source(TypedDict):
    uri: str
    locator: NotRequired[str]
    excerpt: NotRequired[str]
    fingerprint: NotRequired[Fingerprint]


class Author(TypedDict):
    role: Literal["agent", "person"]
    id: NotRequired[str]  # the caller's, if its client or hook gave one
    name: NotRequired[str]  # a person's
    shared_by: NotRequired[str]  # set if the step came from the repository; the name may be empty
    incomplete: NotRequired[bool]  # a shared file of its session cannot be read, and may close it


class Step(NamedTuple):
    """One claim or thought. A caller drafts it, and the journal gives it an id."""

    text: str
    kind: Kind = "note"
    branch: str = MAIN
    stage: str | None = None
    tags: Sequence[str] = ()
    axioms: Sequence[str] = ()
    challenged: Sequence[str] = ()
    sources: Sequence[Source] = ()
    confidence: float | None = None

    # Links to earlier steps.
    based_on: Sequence[str] = ()
    supersedes: str | None = None
    rewinds: bool = False  # also retire what followed the superseded step on its branch
    forks_from: str | None = None
    resolves: Sequence[str] = ()
    refutes: Sequence[str] = ()
    confirms: Sequence[str] = ()
    # Links to branches.
    merges: str | None = None
    abandons: str | None = None

    # The caller's own labels and counters. They may repeat, so they identify nothing.
    number: int | None = None
    total: int | None = None
    more: bool | None = None
    label: str | None = None
    details: Mapping[str, Any] | None = None

    # Given by the journal, or kept from an import.
    id: str = ""
    original_id: str | None = None
    position: int = 0
    at: str = ""
    version: int = 0

    # These come last, because a caller may give the fields above by position.
    retracts: Sequence[str] = ()  # links to steps that were recorded by mistake
    pinned: bool = False  # it holds for the whole project
    author: Author | None = None  # given by the journal, unless it is an agent without an id

    # Given by the journal, in a session that continues others.
    inherited_from: str | None = None  # the session in which this step was written
    continues: Mapping[str, int] | None = None  # as in `Header`, on a step that judges others
    settles: bool = False  # it judges a step that two sides had judged differently

    @property
    def ordinal(self) -> int:
        return int(self.id.rpartition("s")[2])

    @property
    def is_foreign(self) -> bool:
        """It is another session's, so its id has the form `SESSION:STEP`."""
        return ":" in self.id

    @property
    def person(self) -> Author | None:
        """Its author, if that is a person."""
        return self.author if self.author and self.author["role"] == "person" else None

    @property
    def home(self) -> str:
        """The session in which it was written. Empty if that is the session in view."""
        return self.inherited_from or self.id.rpartition(":")[0]

    @property
    def shared_by(self) -> str | None:
        return self.author.get("shared_by") if self.author else None

    @property
    def is_from_incomplete_session(self) -> bool:
        return bool(self.author and self.author.get("incomplete"))

    @property
    def judges(self) -> bool:
        """Whether it can change the status or the recheck of an earlier step."""
        closes = self.resolves or self.supersedes or self.refutes or self.retracts
        return bool(closes or self.abandons or self.confirms)

    def follows(self, earlier: "Step") -> bool:
        """Whether its session had that step: as its own, or by inheriting it."""
        inherited = (self.continues or {}).get(earlier.home, 0)
        return earlier.home == self.home or earlier.ordinal <= inherited

    def record(self) -> dict[str, Any]:
        """The stored form: the id first, then every field that differs from its default."""
        record: dict[str, Any] = {"id": self.id} if self.id else {}
        record["text"] = self.text
        for (name, default), value in zip(self._field_defaults.items(), self[1:], strict=True):
            if value != default and value != []:
                record[name] = value
        return record

    def links(self) -> list[tuple[str, str]]:
        """Each link to a step, as (field name, target id)."""
        links: list[tuple[str, str]] = []
        for name in LINKS:
            if value := getattr(self, name):
                links += [(name, value)] if isinstance(value, str) else [(name, t) for t in value]
        return links

    def relinked(self, rename: Callable[[str, str], str | None]) -> "Step":
        """With each link's target passed through `rename(field name, target)`. None drops it."""
        renamed: dict[str, Any] = {}
        for name in LINKS:
            if isinstance(value := getattr(self, name), str):
                renamed[name] = value and rename(name, value)
            elif value:
                targets = dict.fromkeys(rename(name, target) for target in value)
                renamed[name] = [target for target in targets if target is not None]
        return self._replace(**renamed) if renamed else self


def step_id(ordinal: int) -> str:
    return f"s{ordinal}"
