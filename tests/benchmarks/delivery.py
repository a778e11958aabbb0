"""`python -m tests.benchmarks.delivery REPOSITORY`: is an agent told what it needs, and no more?

It writes notes on a project's code, and replays the later commits as an agent's reads and edits
through the real hook. The truth comes from git's patches and from what the replay itself did.
docs/performance.md has the method.
"""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tests import peers
from tests.benchmarks.delivery_scores import EveryNoteOnTheFile, Note, Score, Seqthink
from tests.benchmarks.patches import changes_in, fitted, overlap, places_of, unambiguous

CODE = [f"*.{suffix}" for suffix in "py js ts go rs java kt c h cc cpp cs rb php swift".split()]  # noqa: SIM905
DIFF = ("--patch", "--find-renames", "--histogram")
FATES = ("direct", "abandoned", "squashed", "reverted", "merged", "direct", "squashed")
KINDS = ("decision", "decision", "constraint", "evidence")
LINES_PER_NOTE, LONGEST_NOTE, NOTES_PER_SESSION, HUNKS_PER_TASK = 80, 12, 50, 12
TELLING_CHARS = 20
READ_LIMIT = 2000  # lines, as in Claude Code


class Commit(NamedTuple):
    id: str
    subject: str
    changes: list


class Replay:
    """A scratch clone, the truth about its notes, and an agent that works in it."""

    def __init__(self, root, env, seed):
        self.root, self.env, self.random = root, env, random.Random(seed)
        self.notes, self.scores, self.counts = [], {}, Counter()
        self._seen, self._touched, self._is_probe = set(), [], False

    def git(self, *arguments, check=True):
        command = ["git", "-c", "core.quotePath=false", "-c", "gc.auto=0", *arguments]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True)
        if done.returncode and check:
            raise RuntimeError(f"{shlex.join(command)}: {done.stderr.decode(errors='replace')}")
        return None if done.returncode else done.stdout.decode(errors="surrogateescape")

    def run(self, commits, tasks):
        """The agent makes `tasks` of the last `commits` commits. The others just arrive."""
        options = ("--first-parent", "--diff-merges=first-parent", "--format=%x00%H %s", *DIFF)
        log = self.git("log", "--reverse", f"-{commits + 1}", *options, "--", *CODE)
        entries = [re.match(r"(\w+) (.*)\n((?s:.*))", each) for each in log.split("\0")[1:]]
        if len(entries) < 2:
            sys.exit(f"The repository needs two commits that change one of {' '.join(CODE)}.")
        base, *later = (Commit(each[1], each[2], changes_in(each[3])) for each in entries)
        # The project's own reverts would undo work that the replay believes to hold.
        later = [commit for commit in later if not re.match(r"(?i)revert", commit.subject)]
        small = [c for c in later if 0 < sum(len(f.hunks) for f in c.changes) <= HUNKS_PER_TASK]
        chosen = self.random.sample(small, min(tasks, len(small)))
        self.git("checkout", "-q", "-B", "main", base.id)
        self.git("remote", "remove", "origin")
        self._write_first_notes([change for commit in chosen for change in commit.changes])
        to_revert = None
        for commit in later:
            if commit not in chosen:
                self._arrive(commit)
                continue
            earlier, to_revert = to_revert, self._task(commit)
            if earlier:
                self._revert(*earlier)

    # What happens to the repository.

    def _arrive(self, commit):
        for change in commit.changes:
            self._apply(change, is_agent=False)
        self._commit(commit.subject)
        self._find_moved(commit.changes)

    def _task(self, commit):
        """If its work is to be reverted, gives what `_revert` needs."""
        if not any(self._hunks(change) for change in commit.changes):
            return self._arrive(commit)
        fate = FATES[self.counts["tasks"] % len(FATES)]
        self.counts.update(["tasks", fate] if fate != "reverted" else ["tasks"])
        branch = f"task-{self.counts['tasks']}"
        is_on_main = fate == "direct" or (fate == "reverted" and self.random.random() < 0.5)
        if not is_on_main:
            self.git("checkout", "-q", "-b", branch)
        before = [(note, note.path, note.lines, note.is_edited) for note in self.notes]
        self._begin(is_probe=False)
        self._hook({"hook_event_name": "UserPromptSubmit", "prompt": commit.subject}, "the prompt")
        for change in commit.changes:
            self._apply(change, is_agent=True)
        self._find_moved(commit.changes)
        self.git("add", "--all")
        made = changes_in(self.git("diff", "--cached", *DIFF))
        is_noted_first = is_on_main or self.random.random() < 0.5
        notes = self._write_task_notes(commit.subject, made) if is_noted_first else []
        self._shell(f"git commit -m {shlex.quote(commit.subject)}", self._commit(commit.subject))
        notes = notes if is_noted_first else self._write_task_notes(commit.subject, made)
        if fate != "abandoned" or self.random.random() < 0.5:
            self._finalize(notes)
        self._hook({"hook_event_name": "Stop"}, "at the end")
        if not is_on_main:
            self._leave(branch, fate, commit.subject)
        if fate == "abandoned":
            undone = self._undo(notes)
            for note, *place in before:
                note.path, note.lines, note.is_edited = place
            self._probe(undone)
        return (self.git("rev-parse", "HEAD").strip(), notes) if fate == "reverted" else None

    def _leave(self, branch, fate, subject):
        self.git("checkout", "-q", "main")
        if fate == "merged":
            self.git("merge", "-q", "--no-ff", "--no-edit", branch)
        elif fate != "abandoned":
            self.git("merge", "-q", "--squash", branch)
            self._commit(f"{subject} (#{self.counts['tasks']})")
        if fate != "abandoned" or self.random.random() < 0.5:
            self.git("branch", "-q", "-D", branch)

    def _revert(self, commit, notes):
        head = self.git("rev-parse", "HEAD")
        if self.git("revert", "--no-edit", commit, check=False) is None:
            self.git("reset", "-q", "--hard", head.strip())  # later work rests on it
            self.counts["not revertible"] += 1
        else:
            self.counts["reverted"] += 1
            self._probe(self._undo(notes))

    def _commit(self, subject):
        self.git("add", "--all")
        return self.git("commit", "--allow-empty", "-m", subject or "Work")

    def _lines(self, path):
        file = self.root / path
        text = file.read_bytes().decode(errors="surrogateescape") if file.is_file() else None
        return [] if text is None else text.removesuffix("\n").split("\n")

    def _save(self, path, lines):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        text = "".join(f"{line}\n" for line in lines)
        (self.root / path).write_bytes(text.encode(errors="surrogateescape"))

    def _hunks(self, change):
        """Those that rest on abandoned or reverted work do not apply."""
        is_edit = change.old_path and change.path
        return fitted(change.hunks, self._lines(change.old_path)) if is_edit else []

    def _apply(self, change, *, is_agent):
        old_path, path, hunks = change.old_path, change.path, self._hunks(change)
        if old_path and path:
            self.counts.update({"hunks": len(change.hunks), "hunks applied": len(hunks)})
        if not old_path:
            self._save(path, lines := change.hunks[0].new)
            if is_agent:
                self._tool("Write", path, content="\n".join(lines) + "\n")
        elif (self.root / old_path).is_file():
            if old_path != path:
                self._move(old_path, path, is_agent)
            if hunks and is_agent:
                self._read(path, hunks)
            self._edit(path, hunks, is_agent)

    def _move(self, old_path, path, is_agent):
        if path:
            self._save(path, self._lines(old_path))
        (self.root / old_path).unlink()
        touched = [] if path else self._on(old_path, (1, sys.maxsize))
        self._follow_file(old_path, path)
        if is_agent:
            command = ["mv", old_path, path] if path else ["rm", old_path]
            self._shell(shlex.join(command), "", path or old_path, touched)

    # What the agent does.

    def _begin(self, *, is_probe):
        self.counts["conversations"] += 1
        self._seen, self._touched, self._is_probe = set(), [], is_probe
        for score in self.scores.values():
            score.begin()
            score.counts["commits"] += not is_probe
        self._hook({"hook_event_name": "SessionStart", "source": "startup"}, "at the start")

    def _probe(self, changes):
        """A new conversation reads the lines where work was given up, and may be misled there."""
        self._begin(is_probe=True)
        for change in changes:
            if change.path and change.old_path:
                self._read(change.path, fitted(_reversed(change.hunks), self._lines(change.path)))

    def _read(self, path, hunks):
        lines, shown = self._lines(path), set()
        way = self.random.choice(["whole", "range", "sed", "grep"])
        for hunk in reversed(hunks):
            first, last = hunk.lines
            if shown.issuperset(range(first, last + 1)):
                continue
            margin = self.random.randint(5, 30)
            start, end = max(1, first - margin), min(len(lines), last + margin)
            if way == "whole" and last <= READ_LIMIT:
                start, end = 1, min(len(lines), READ_LIMIT)
            numbers = range(start, end + 1)
            if way == "grep":
                pattern, context = max(hunk.old, key=len).strip(), last - first + 3
                hits = [n for n, line in enumerate(lines, 1) if pattern in line]
                near = {n for hit in hits for n in range(hit - context, hit + context + 1)}
                numbers = sorted(near.intersection(range(1, len(lines) + 1)))
            shown.update(numbers)
            self._seen.update(note for n in numbers for note in self._on(path, (n, n)))
            if way == "grep":
                output = "".join(f"{n}{'-:'[n in hits]}{lines[n - 1]}\n" for n in numbers)
                command = ["grep", "-nF", f"-C{context}", "-e", pattern, path]
                self._shell(shlex.join(command), output, path)
            elif way == "sed":
                output = "".join(f"{lines[n - 1]}\n" for n in numbers)
                self._shell(shlex.join(["sed", "-n", f"{start},{end}p", path]), output, path)
            else:
                asked = {} if start == 1 and way == "whole" else {"offset": start}
                asked |= {"limit": len(numbers)} if asked else {}
                given = {"startLine": start, "numLines": len(numbers), "totalLines": len(lines)}
                self._tool("Read", path, response={"file": given}, **asked)

    def _edit(self, path, hunks, is_agent):
        if not hunks:
            return
        lines, by_script, is_script = self._lines(path), [], self.random.random() < 0.2
        for hunk in hunks:
            told = unambiguous(hunk, lines) if is_agent else hunk
            self._seen.update(self._on(path, told.lines))
            touched = self._follow_hunk(path, hunk)
            lines[hunk.first - 1 : hunk.lines[1]] = hunk.new
            self._save(path, lines)
            by_script += touched
            if is_agent and not is_script:
                old, new = "\n".join(told.old), "\n".join(told.new)
                self._tool("Edit", path, touched, old_string=old, new_string=new)
        if is_agent and is_script:
            self._shell(shlex.join(["python", "/tmp/edit.py", path]), "", path, by_script)

    def _tool(self, name, path, touched=(), response=None, **arguments):
        event = {"tool_name": name, "tool_response": response or {}}
        event["tool_input"] = {"file_path": str(self.root / path), **arguments}
        self._hook(event, f"{name} {path} {response or ''}", path, touched)

    def _shell(self, command, output, path=None, touched=()):
        event = {"tool_name": "Bash", "tool_input": {"command": command}}
        self._hook(event | {"tool_response": {"stdout": output}}, command, path, touched)

    def _hook(self, event, label, path=None, touched=()):
        self.counts["hooks"] += 1
        self._seen.update(touched)
        self._touched += touched
        caller = f"conversation-{self.counts['conversations']}"
        event = {"hook_event_name": "PostToolUse", "cwd": str(self.root), **event}
        where = f"task {self.counts['tasks']}, {label}"
        for giver, score in self.scores.items():
            text = giver.hook(event | {"session_id": caller}, path)
            score.add(text, self.notes, self._seen, touched, where, is_probe=self._is_probe)

    # The notes, and the truth about them.

    def _write_first_notes(self, changes):
        """Anywhere in the files that the agent will change, and at each of its coming hunks."""
        for path in sorted({change.old_path for change in changes} - {None}):
            lines = self._lines(path)
            notes = self._new_notes(path, range(1, len(lines) + 1), len(lines) // LINES_PER_NOTE)
            for hunk in (h for c in changes if c.old_path == path for h in self._hunks(c)):
                notes += self._new_notes(path, range(*hunk.lines), 1)
            for start in range(0, len(notes), NOTES_PER_SESSION):
                self._write(f"Study {path}", notes[start : start + NOTES_PER_SESSION])
                self._finalize(notes[start:])

    def _write_task_notes(self, title, changes):
        """On lines that it changed. The first may replace a note whose lines it touched."""
        notes = []
        for change in self.random.sample(changes, len(changes)):
            if change.path and len(notes) < 2:
                hunks = fitted(_reversed(change.hunks), self._lines(change.path))
                runs = [run for hunk in hunks for run in hunk.runs()]
                changed = [n for r in runs for n in range(r.first, r.first + max(1, r.removed))]
                notes += self._new_notes(change.path, changed, 1)
        old = [note for note in self._touched if note.is_live and not note.successor]
        replaced = old[0] if old and notes and self.random.random() < 0.5 else None
        if replaced:
            replaced.successor, notes[0].kind = notes[0], replaced.kind
        if notes:
            self._write(title[:100] or "Work", notes, replaced)
        return notes

    def _new_notes(self, path, numbers, count):
        """Each starts at one of those lines that has at least two words."""
        lines, known = self._lines(path), len(self.notes)
        starts = [n for n in numbers if re.search(r"\w\W+\w", "".join(lines[n - 1 : n]))]
        for first in self.random.sample(starts, min(count, len(starts))):
            last = min(len(lines), first + self.random.randrange(LONGEST_NOTE))
            while not lines[last - 1].strip():
                last -= 1
            kind, cited = self.random.choice(KINDS), lines[first - 1 : last]
            self.notes.append(Note(len(self.notes), kind, path, (first, last), cited))
        return self.notes[known:]

    def _write(self, title, notes, replaced=None):
        for giver in self.scores:
            giver.write(title, notes, replaced)

    def _finalize(self, notes):
        for giver in self.scores if notes else ():
            giver.finalize(notes[0])

    def _on(self, path, lines):
        return [n for n in self.notes if n.path == path and n.lines and overlap(n.lines, lines)]

    def _follow_file(self, old_path, path):
        for note in self.notes:
            if note.path == old_path and path:
                note.path = path
            elif note.path == old_path:
                note.lines, note.is_edited = None, True

    def _follow_hunk(self, path, hunk):
        """Gives the notes whose lines it touches."""
        touched = []
        for run in hunk.runs():
            for note in self._on(path, (run.first, sys.maxsize)):
                if run.touches(note.lines):
                    touched.append(note)
                note.lines = run.follow(note.lines)
        for note in touched:
            note.is_edited = True
        return touched

    def _undo(self, notes):
        """Git has just taken the work of these notes away. Gives the changes by which it did."""
        changes = changes_in(self.git("diff", *DIFF, "HEAD@{1}", "HEAD"))
        for change in changes:
            self._follow_file(change.old_path, change.path)
            for hunk in reversed(change.hunks):
                self._follow_hunk(change.path, hunk)
        self._find_moved(changes)
        for note in notes:
            note.holds = False
        return changes

    def _find_moved(self, changes):
        """A patch shows a move as a deletion, so edited notes are looked for in what it added."""
        files = {change.path: self._lines(change.path) for change in changes if change.path}
        paths = {*files, *(change.old_path for change in changes)}
        rows = [(c.path, row) for c in changes for hunk in c.hunks for row in hunk.rows]
        added = Counter((path, row[1:]) for path, row in rows if row[0] == "+")
        for note in self.notes:
            if not (note.is_edited and note.path in paths):
                continue
            # Only a long line that stands once tells where the lines went.
            telling = [line for line in note.cited if len(line.strip()) >= TELLING_CHARS]
            found = {
                path: [files[path].index(line) + 1 for line in once]
                for path in files
                if (once := [t for t in telling if added[path, t] and files[path].count(t) == 1])
            }
            most = max(map(len, found.values()), default=0)
            best = [path for path in found if len(found[path]) == most]
            if len(best) != 1 or 2 * most < len(telling):
                continue
            path, size = best[0], len(note.cited)
            first, last = note.lines or (1, 0)
            if len({*telling}.intersection(files.get(note.path, [])[first - 1 : last])) >= most:
                continue  # as many of them are where the patch says
            if len(copies := places_of(note.cited, files[path])) == 1:
                note.path, note.lines = path, (copies[0], copies[0] + size - 1)
            elif max(found[path]) - min(found[path]) < 2 * size:
                note.path, note.lines = path, (min(found[path]), max(found[path]))


def _reversed(hunks):
    """The hunks that lead back, each at its place in the changed file."""
    found, shift = [], 0
    for hunk in hunks:
        rows = [{"+": "-", "-": "+", " ": " "}[row[0]] + row[1:] for row in hunk.rows]
        found.append(hunk._replace(first=hunk.first + shift, rows=rows))
        shift += len(hunk.new) - len(hunk.old)
    return found


def measure(repository, scratch, pythons, *, commits, tasks, seed=0):
    """A score for each named interpreter's seqthink and for the baseline, and what was replayed."""
    root = scratch.resolve() / "project"
    root.mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "Agent", f"GIT_{role}_EMAIL": "agent@example.com"}
    replay = Replay(root, env, seed)
    replay.git("clone", "-q", "--shared", "--no-tags", str(repository.resolve()), ".")
    with ExitStack() as stack:
        givers = {}
        for number, (name, python) in enumerate(pythons.items()):
            givers[name] = Seqthink(python, root.with_name(f"store-{number}"), root, env)
            stack.enter_context(givers[name].process)
        givers["Every note on the file"] = EveryNoteOnTheFile()
        replay.scores = {giver: Score() for giver in givers.values()}
        replay.run(commits, tasks)
    replay.counts["notes"] = len(replay.notes)
    return {name: replay.scores[giver] for name, giver in givers.items()}, replay.counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", metavar="REPOSITORY", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=100, help="how many of the last to replay")
    parser.add_argument("--tasks", type=int, default=35, help="how many of them the agent makes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one replay for each")
    parser.add_argument("--release", choices=peers.RELEASES, help="also measure this release")
    parser.add_argument("--faults", action="store_true", help="list those of today's code")
    parser.add_argument("--scratch", type=Path, help="a new folder, to keep the clones and stores")
    options = parser.parse_args()
    pythons = {"Today's code": sys.executable}
    if options.release:
        pythons[options.release] = peers.release_python(options.release)
    sizes, of_all = {"commits": options.commits, "tasks": options.tasks}, []
    for number, repository in enumerate(options.repositories):
        runs = []
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as temporary:
                scratch = (options.scratch or Path(temporary)) / f"{number}-seed-{seed}"
                runs.append(measure(repository, scratch, pythons, seed=seed, **sizes))
            for fault in runs[-1][0]["Today's code"].faults if options.faults else ():
                print(f"seed {seed}, {fault}\n")
        _report(repository, runs)
        of_all += runs
    if len(options.repositories) > 1:
        _report("All", of_all)


def _report(title, runs):
    counts = sum((counts for _, counts in runs), Counter())
    print(title, ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())))
    print(Score.HEADER)
    for name in runs[0][0]:
        total = Score()
        total.counts = sum((scores[name].counts for scores, _ in runs), Counter())
        print(total.row(name), flush=True)


if __name__ == "__main__":
    main()
