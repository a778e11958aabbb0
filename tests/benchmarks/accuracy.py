"""`python -m tests.benchmarks.accuracy REPOSITORY OLD [NEW]`: how well citations stay on code.

It clones the repository, and at OLD cites every function and a few lines inside each. With NEW, it
checks that out and looks for them. With --format, it runs a formatter, and with --edit it changes
one string or operator at a time. The truth comes from tree-sitter and difflib, not from seqthink.
"""

import argparse
import importlib
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from seqthink.repo.project import find_project
from seqthink.repo.sources import Citing, Locator, fingerprint, lookup_keys

GRAMMARS = {
    ".py": "python",
    ".js": "javascript",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    ".c": "c",
}
FUNCTIONS = {
    *("function_definition", "function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration"),
}
EXPRESSIONS = {"function_expression", "arrow_function"}  # they count if they are named or assigned
CLASSES = {
    *("class_definition", "class_declaration", "interface_declaration"),
    *("enum_declaration", "enum_constant", "impl_item"),
}
STRINGS = {"string_content", "string_fragment", "interpreted_string_literal_content"}
OPERATORS = {"==": "!=", "!=": "==", "<": "<=", ">": ">=", "+": "-", "-": "+", "&&": "||"}
OPERATORS |= {"||": "&&", "and": "or", "or": "and", "*": "/", "+=": "-="}
LEFT_OUT = re.compile(r"(?:^|/)(?:dist|vendor|node_modules)/|\.min\.")
RELEASED_FIELDS = {
    "1.0": "path sha256 lines anchor copies commit",
    "1.1": "path sha256 lines anchor copies commit hashes names block sample",
}


class Span(NamedTuple):
    path: str
    first: int
    lines: tuple[str, ...]
    name: tuple[str, ...] = ()  # of a function, after those of the classes and functions around it

    @property
    def last(self):
        return self.first + len(self.lines) - 1

    @property
    def head(self):
        return next((line.strip() for line in self.lines if self.name[-1] in line), "")

    def shared_with(self, place):
        """How many of its lines a place holds."""
        if place.path != self.path or not place.lines:
            return 0
        return max(0, min(self.last, place.lines[1]) - max(self.first, place.lines[0]) + 1)


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True).stdout


def parsed(file):
    from tree_sitter import Language, Parser

    grammar = importlib.import_module(f"tree_sitter_{GRAMMARS[file.suffix]}")
    return Parser(Language(grammar.language())).parse(file.read_bytes()).root_node


def name_of(node):
    """The names that a class or a function adds to those around it."""
    if node.type == "arguments" and node.named_child_count > 1:  # as in `test("title", () => {})`
        title, body = node.named_children[0], node.named_children[-1]
        return (
            (title.text.decode()[1:-1],)
            if title.type == "string" and body.type in EXPRESSIONS
            else ()
        )
    if node.type == "variable_declarator" and (value := node.child_by_field_name("value")):
        is_anonymous_class = value.type == "object_creation_expression"
        return (node.child_by_field_name("name").text.decode(),) if is_anonymous_class else ()
    if node.type in EXPRESSIONS and not node.child_by_field_name("name"):
        named = map(node.parent.child_by_field_name, ("left", "name", "key"))
        return tuple(each.text.decode() for each in named if each and each != node)
    if node.type not in FUNCTIONS | EXPRESSIONS | CLASSES:
        return ()
    receiver, named = node.child_by_field_name("receiver"), node
    while inner := named.child_by_field_name("declarator"):
        named = inner
    named = named.child_by_field_name("type" if node.type == "impl_item" else "name") or named
    owner = re.findall(r"\w+", receiver.text.decode())[-1:] if receiver else []
    return (*owner, named.text.decode(errors="replace"))


def functions(folder):
    found = []
    for path in git(folder, "ls-files", "-z").decode().split("\0"):
        file = folder / path
        if file.suffix not in GRAMMARS or LEFT_OUT.search(path) or file.is_symlink():
            continue
        lines = file.read_bytes().decode(errors="replace").split("\n")
        is_minified = max(map(len, lines)) > 1000
        waiting = [] if is_minified else [(parsed(file), ())]
        while waiting:
            node, around = waiting.pop()
            name = name_of(node)
            if name and node.type in FUNCTIONS | EXPRESSIONS:
                first, last = node.start_point[0], node.end_point[0]
                found.append(Span(path, first + 1, tuple(lines[first : last + 1]), around + name))
            waiting += [(child, around + name) for child in node.named_children]
    return sorted(found)


def few_lines_of(function, chance):
    """One to three lines of its body, of which the first and the last hold a word."""
    worded = [n for n, line in enumerate(function.lines) if n and re.search(r"\w", line)]
    if len(worded) < 3:
        return None
    first, length = chance.choice(worded), chance.randint(1, 3)
    last = max(n for n in worded if n < first + length)
    return Span(function.path, function.first + first, function.lines[first : last + 1])


def likeness(one, other):
    one, other = (set(re.findall(r"\w+", "\n".join(lines))) for lines in (one, other))
    return len(one & other) / max(1, len(one | other))


def survivors(old, new, renames):
    """What each function became: the one of its name in its file, or else in another file.

    Overloads, strangers and methods of a renamed class are paired by the words that they share.
    """
    old_keys = {function: renames.get(function.path, function.path) for function in old}
    became, left = {}, set(new)
    rounds = [
        (lambda f: (old_keys[f], f.name, f.head), lambda f: (f.path, f.name, f.head), 0),
        (lambda f: (old_keys[f], f.name), lambda f: (f.path, f.name), 0),
        (lambda f: f.name, lambda f: f.name, 0.25),
        (lambda f: f.name[-1], lambda f: f.name[-1], 0.5),
    ]
    for old_key, new_key, least in rounds:
        namesakes = defaultdict(list)
        for function in sorted(left):
            namesakes[new_key(function)].append(function)
        pairs = [
            (-likeness(one.lines, other.lines), one, other)
            for one in old
            for other in namesakes[old_key(one)]
            if one not in became
        ]
        for unlikeness, one, other in sorted(pairs):  # equal ones are paired in their order
            if -unlikeness >= least and one not in became and other in left:
                became[one] = other
                left.remove(other)
    return became


def lines_in(span, function, today):
    """What some lines of a function became by difflib, and whether they are unedited."""
    old, new = ([line.strip() for line in each.lines] for each in (function, today))
    first, end = span.first - function.first, span.last - function.first + 1
    taken, unedited = [], False
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal" and a < end and first < b:
            taken += range(c + max(first - a, 0), d - max(b - end, 0))
            unedited = a <= first and end <= b
        elif kind == "replace" and a < end and first < b:
            taken += range(c, d)
    if not taken:
        return None, False
    return Span(today.path, today.first + taken[0], today.lines[taken[0] : taken[-1] + 1]), unedited


def cite(folder, spans, release):
    sources = [{"uri": span.path, "locator": f"{span.first}-{span.last}"} for span in spans]
    (cited,), _ = fingerprint(find_project(folder), [Citing(sources, [])])
    marks = [source["fingerprint"] for source in cited]
    if release:
        marks = [{k: m[k] for k in RELEASED_FIELDS[release].split() if k in m} for m in marks]
    return dict(zip(spans, marks, strict=True))


def text_at(folder, place):
    lines = (folder / place.path).read_bytes().decode(errors="replace").split("\n")
    return lines[place.lines[0] - 1 : place.lines[1]]


def follow_releases(folder, options, old, short, marks):
    """Yields the group, the verdict, the citation and its place."""
    status = git(folder, "diff", "-M", "--diff-filter=R", "--name-status", "HEAD", options.new)
    renames = dict(line.split("\t")[1:] for line in status.decode().splitlines())
    git(folder, "checkout", "--quiet", "--detach", options.new)
    became = survivors(old, functions(folder), renames)
    if options.without_git:
        shutil.rmtree(folder / ".git")
    locator = Locator(find_project(folder))
    commits = {mark["path"]: mark["commit"] for mark in marks.values()}
    reverse = {}

    def is_reached(span, place):
        """Whether someone who opens the file at that place is led to the citation."""
        if place.path not in reverse:
            former = locator.former_paths([place.path], commits, lambda _: commits)
            reverse[place.path] = former, locator.keys_in([place.path])
        former, keys = reverse[place.path]
        return span.path in former or not keys.isdisjoint(lookup_keys(marks[span]))

    def verdict(span, place, is_right):
        if not place.lines:
            return "no lines"
        return "wrong" if not is_right else "found" if is_reached(span, place) else "not reached"

    for function in old:
        place, today = locator.locate(marks[function]), became.get(function)
        if not today:  # it may only have been renamed
            now = text_at(folder, place) if place.lines else [""]
            is_like = function.name[-1] in now[0] or likeness(function.lines, now) >= 0.5
            outcome = "no lines" if not place.lines else "on like code" if is_like else "wrong"
            yield "functions that are gone", outcome, function, place
            continue
        length = place.lines[1] - place.lines[0] + 1 if place.lines else 0
        is_right = 2 * today.shared_with(place) > length
        outcome = verdict(function, place, is_right)
        yield "functions", outcome, function, place
        if today.path != renames.get(function.path, function.path):
            yield "functions, moved to another file", outcome, function, place
        if span := short.get(function):
            place, (now, unedited) = locator.locate(marks[span]), lines_in(span, function, today)
            # difflib takes lines that moved within their function for deleted.
            has_moved = not unedited and today.shared_with(place)
            has_moved = has_moved and likeness(span.lines, text_at(folder, place)) >= 0.8
            outcome = verdict(span, place, has_moved or (now and now.shared_with(place)))
            kind = "unedited" if unedited else "edited" if now or has_moved else "deleted"
            yield f"1 to 3 lines, {kind}", outcome, span, place


def run_formatter(folder, options, marks):
    subprocess.run(options.format, shell=True, cwd=folder, check=False)
    locator = Locator(find_project(folder))
    for span, mark in marks.items():
        place = locator.locate(mark)
        is_intact = "\n".join(span.lines).encode() in (folder / span.path).read_bytes()
        outcome = "intact" if is_intact else "reformatted"
        outcome = "changed" if place.state in ("changed", "missing") else outcome
        yield "functions" if span.name else "1 to 3 lines", outcome, span, place


def edits_in(span, file):
    """Yields the kind, the range of bytes and the new bytes of each edit that could be made."""
    waiting = [parsed(file)]
    while waiting:
        node = waiting.pop()
        first, last = node.start_point[0] + 1, node.end_point[0] + 1
        if last < span.first or first > span.last:
            continue
        waiting += node.children
        if node.type in STRINGS and first == last:
            # The spacing of a docstring is a formatter's to change.
            is_docstring = node.parent.parent.type == "expression_statement"
            for added in [b"x"] if is_docstring else [b"x", b" ", b",", b";", b"("]:
                yield "string", node.start_byte, node.start_byte, added
        elif node.type in OPERATORS and re.search("binary|operator|assignment", node.parent.type):
            yield "operator", node.start_byte, node.end_byte, OPERATORS[node.type].encode()


def make_edits(folder, marks, chance):
    for span in chance.sample(sorted(marks), min(len(marks), 600)):
        file = folder / span.path
        if edits := list(edits_in(span, file)):
            data, (kind, start, end, new) = file.read_bytes(), chance.choice(edits)
            file.write_bytes(data[:start] + new + data[end:])
            place = Locator(find_project(folder)).locate(marks[span])
            file.write_bytes(data)
            yield kind, "changed" if place.state == "changed" else "missed", span, place


def measure(folder, options):
    """Yields the group, the verdict, the citation and its place."""
    git(".", "clone", "--quiet", "--shared", "--no-checkout", options.repository, str(folder))
    git(folder, "checkout", "--quiet", "--detach", options.old)
    old, chance = functions(folder), random.Random(0)
    short = {f: span for f in old if (span := few_lines_of(f, chance))}
    marks = cite(folder, [*old, *short.values()], options.release)
    if options.new:
        return follow_releases(folder, options, old, short, marks)
    if options.format:
        return run_formatter(folder, options, marks)
    return make_edits(folder, marks, chance)


def parse_options(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("old")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("new", nargs="?")
    task.add_argument("--format", metavar="COMMAND", help="run in the clone, such as 'black .'")
    task.add_argument("--edit", action="store_true")
    parser.add_argument("--release", choices=RELEASED_FIELDS, help="keep only its fields")
    parser.add_argument("--without-git", action="store_true", help="delete .git before looking")
    parser.add_argument("--show", metavar="VERDICT", help="list the citations that get it")
    return parser.parse_args(arguments)


def main():
    options, counts, started = parse_options(), defaultdict(Counter), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "clone"
        for group, outcome, span, place in measure(folder, options):
            counts[group][outcome] += 1
            if outcome == options.show:
                print(f"--- {group}: {span.path}:{span.first}-{span.last} is at {tuple(place)}")
                now = text_at(folder, place) if place.lines else []
                print(*span.lines[:6], "    =>", *now[:6], sep="\n")
    for group, outcomes in sorted(counts.items()):
        total = outcomes.total()
        shares = (f"{name} {n} ({n / total:.1%})" for name, n in outcomes.most_common())
        print(f"{group}: {total}; {', '.join(shares)}")
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
