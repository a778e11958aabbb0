"""What is true of each note in `delivery.py`, who is asked for notes, and how they score."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

_MARKED = re.compile(r"not merged here|reverted in \w+")
_ALL_MARKED = "This was written on another git branch."  # above a brief
_PADDING = (
    "The owner asked for this behaviour after a customer reported a failure, and the simpler "
    "variant was measured to be slower on large inputs, so keep it as it is."
)


@dataclass(eq=False)
class Note:
    number: int
    kind: str
    path: str
    lines: tuple[int, int] | None  # today; None once they are gone
    cited: list[str]  # the lines as they were
    holds: bool = True
    is_edited: bool = False
    successor: "Note | None" = None

    @property
    def is_live(self):
        return self.holds and not (self.successor and self.successor.holds)

    @property
    def text(self):
        return f"Note {self.number}: {_PADDING}"

    @property
    def source(self):
        return "{}:{}-{}".format(self.path, *self.lines) if self.lines else self.path


class Seqthink:
    """One version, with a store of its own."""

    def __init__(self, python, store, root, env):
        worker = Path(__file__).with_name("delivery_worker.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([python, "-I", worker, store], cwd=root, env=env, **pipes)
        self._references = {}

    def write(self, title, notes, replaced):
        steps = [{"text": n.text, "kind": n.kind, "sources": [n.source]} for n in notes]
        if replaced:
            steps[0]["supersedes"] = self._references[replaced]
        added = self._ask("write", {"title": title, "steps": steps})
        self._references.update(zip(notes, added, strict=True))

    def finalize(self, note):
        self._ask("finalize", self._references[note].partition(":")[0])

    def hook(self, event, path):
        reply = self._ask("hook", event)
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    def _ask(self, action, sent):
        print(json.dumps([action, sent]), file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            raise RuntimeError(f"The worker ended during {action}. Its error is above.")
        return json.loads(reply)


class EveryNoteOnTheFile:
    """The baseline. It follows renames and links, knows nothing of branches, and has no budget."""

    def __init__(self):
        self._notes, self._told = [], set()

    def write(self, title, notes, replaced):
        self._notes = [note for note in self._notes if note is not replaced] + notes

    def finalize(self, note):
        """Its notes belong to no session."""

    def hook(self, event, path):
        caller = event["session_id"]
        new = [n for n in self._notes if n.path == path and (caller, n) not in self._told]
        self._told.update((caller, note) for note in new)
        return "\n".join(f"{note.kind}: {note.text} [{note.source}]" for note in new)


class Score:
    HEADER = (
        "| Given by | Notes on touched lines | Given by the edit | Before the edit "
        "| Notes given | On lines seen | Untrue and unmarked | Characters a commit |"
    )

    def __init__(self):
        self.counts, self.faults = Counter(), []
        self._given, self._due = set(), set()

    def begin(self):
        self._given, self._due = set(), set()

    def add(self, text, notes, seen, touched, where, *, is_probe):
        """`seen` are the notes on all that the conversation saw, and `touched` on this edit."""
        given = {
            notes[int(number)]: _ALL_MARKED in text or bool(_MARKED.search(line))
            for line in text.splitlines()
            for number in re.findall(r"\bNote (\d+):", line)
        }
        for note, is_marked in given.items():
            if not (note.is_live or is_marked):
                self._fault("untrue", note, where, text)
            if not is_probe:
                self.counts["given"] += 1
                if note not in seen:
                    self._fault("unrelated", note, where, text)
        for note in touched:
            if note.is_live and note not in self._due:
                self._due.add(note)
                self.counts.update(due=1, early=note in self._given)
                if note not in self._given and note not in given:
                    self._fault("missed", note, where, text)
        self._given.update(given)
        self.counts["characters"] += 0 if is_probe else len(text)

    def row(self, name):
        counts = self.counts
        due, given = counts["due"], counts["given"]
        cells = [
            f"{due:,}",
            _share(due - counts["missed"], due),
            _share(counts["early"], due),
            f"{given:,}",
            _share(given - counts["unrelated"], given),
            f"{counts['untrue']:,}",
            f"{counts['characters'] / max(1, counts['commits']):,.0f}",
        ]
        return f"| {name} | {' | '.join(cells)} |"

    def _fault(self, kind, note, where, text):
        self.counts[kind] += 1
        self.faults.append(f"{kind}: note {note.number} on {note.source}, {where}\n{text}")


def _share(part, whole):
    return f"{part / whole:.1%}" if whole else ""
