"""The work that steps were written beside, as the log knows it.

A step holds where a comment would be that was committed with that work. `tracing.py` finds out
which commits those are, and `applies.py` whether they have reached a checkout.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from zlib import crc32

from seqthink.domain.steps import Step
from seqthink.domain.typed import TypedDict

# For each path, the hashes of changed lines: positive if added, negative if removed. The longest
# lines come first, because they are the least likely to be written twice.
Changes = Mapping[str, Sequence[int]]

TASK_SECONDS = 8 * 3600  # after a longer pause, a session is taken to have turned to other work

_SAMPLED_FILES, _SAMPLED_LINES = 8, 24
_TELLING_BYTES = 8  # a shorter line, such as `}`, identifies nothing
_CITED_LINES = 20


class Edit(TypedDict):
    path: str
    lines: list[int]


class WorkMark(TypedDict, total=False):
    """The state of the work tree at a write. An empty one is for steps that hold everywhere."""

    tree: str
    branch: str
    commit: str
    edits: list[Edit]  # a sample of the changes that are not committed


class Stretch(NamedTuple):
    """The steps of one session from `first_step` on, written while its work tree stood still."""

    first_step: int
    mark: WorkMark
    began: int  # in seconds since 1970, as git counts
    ended: int
    cited: Sequence[tuple[str, int, int]] = ()  # by its decisions: path, first line and last
    decisions: Sequence[int] = ()  # their step numbers
    unplaced: Sequence[int] = ()  # those of them that cite no file
    cites_edits: bool = False  # one of them cites a file that it has edited
    overturns: bool = False  # one of them supersedes another session's step

    @property
    def edits(self) -> Changes:
        return {edit["path"]: edit["lines"] for edit in self.mark.get("edits", ())}

    @property
    def decided(self) -> Sequence[int]:
        """The decisions that are about its edits, which may just be lying in the work tree.

        Once one decision cites them they are the task's own, and the others are part of that task.
        """
        if self.cites_edits:
            return self.decisions
        return self.unplaced if self.edits else ()

    def goes_on_from(self, earlier: "Stretch") -> bool:
        is_same_place = all(self.mark.get(k) == earlier.mark.get(k) for k in ("tree", "branch"))
        return is_same_place and self.began - earlier.ended <= TASK_SECONDS


def add_write(
    stretches: list[Stretch], mark: WorkMark, at: str, first_step: int, steps: Sequence[Step]
) -> None:
    """Extend the last stretch by a write, or begin a new one if the work tree has changed."""
    if not (mark or stretches):
        return
    moment = int(datetime.fromisoformat(at).timestamp())
    new = Stretch(first_step, mark, moment, moment)
    if stretches and new.goes_on_from(last := stretches[-1]):
        # A released log names the commit only where a step cites a file.
        is_released = bool(mark) and "tree" not in mark
        if last.mark == mark or (is_released and "commit" not in (last.mark.keys() & mark.keys())):
            new = stretches.pop()._replace(mark=last.mark | mark, ended=moment)
    for step in steps:
        if step.kind == "decision" or step.supersedes:
            new = _with_decision(new, step)
    stretches.append(new)


def _with_decision(stretch: Stretch, step: Step) -> Stretch:
    marks = [source["fingerprint"] for source in step.sources if "fingerprint" in source]
    cited = [(m["path"], m["lines"][0], m["lines"][-1]) for m in marks if m.get("lines")]
    return stretch._replace(
        cited=[*stretch.cited, *cited][:_CITED_LINES],
        decisions=[*stretch.decisions, step.ordinal],
        unplaced=stretch.unplaced if marks else [*stretch.unplaced, step.ordinal],
        cites_edits=stretch.cites_edits or any(m["path"] in stretch.edits for m in marks),
        overturns=stretch.overturns or ":" in (step.supersedes or ""),
    )


def released_mark(branch: str | None, commit: str | None, steps: Iterable[Step]) -> WorkMark:
    """What versions 1.0 and 1.1 recorded in other fields."""
    prints = (source.get("fingerprint") for step in steps for source in step.sources)
    commit = commit or next((p["commit"] for p in prints if p and "commit" in p), None)
    mark: WorkMark = {"branch": branch} if branch else {}
    return mark | {"commit": commit} if commit else mark


def line_hash(line: bytes) -> int:
    """Spacing does not count. At 24 bits it tells lines apart, and gives away nothing of one."""
    return crc32(b"".join(line.split())) % 0xFFFFFF + 1


def hashed(added: Iterable[bytes], removed: Iterable[bytes]) -> list[int]:
    """One file's part of `Changes`. A line that only moved within it is no change."""
    sizes = {line_hash(line): len(line.strip()) for line in added}
    sizes |= {-line_hash(line): len(line.strip()) for line in removed}
    changed = [hash_ for hash_, size in sizes.items() if size and -hash_ not in sizes]
    telling = [hash_ for hash_ in changed if sizes[hash_] >= _TELLING_BYTES]
    return sorted(telling or changed, key=lambda hash_: -sizes[hash_])


def sampled(changes: Changes) -> Changes:
    """Enough of them to know the work again: mostly added lines, from the most changed files."""
    paths = sorted(filter(changes.get, changes), key=lambda p: -len(changes[p]))[:_SAMPLED_FILES]
    room = _SAMPLED_LINES // max(1, len(paths))

    def lines_of(path: str) -> list[int]:
        added = [hash_ for hash_ in changes[path] if hash_ > 0][:room]
        return added + [hash_ for hash_ in changes[path] if hash_ < 0][: room // 3]

    return {path: lines_of(path) for path in paths}
