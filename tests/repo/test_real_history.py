"""Cites every function of a released package, then commits the version of two years later.

Python's own parser says where each function is. `pytest -m peer -s` prints the figures.
"""

import ast
import json
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

from seqthink import Step
from tests.peers import ROOT
from tests.repo.repositories import cite_all, commit, locator, without_line_hashes
from tests.support import command

pytestmark = pytest.mark.peer

# The name, two versions, and the file that is renamed.
PACKAGES = [
    ("click", "7.1.2", "8.1.3", "core.py"),
    ("werkzeug", "1.0.1", "2.1.1", "routing.py"),
    ("rich", "10.0.0", "13.3.3", "console.py"),
]
RENAMED = "renamed_module.py"


class Function(NamedTuple):
    first: int
    last: int
    text: list[str]


def released(name, version):
    folder = ROOT / "history" / f"{name}-{version}"
    if not (folder / name).exists():
        pip = ROOT / "history" / "pip"
        if not pip.exists():
            subprocess.run([sys.executable, "-m", "venv", pip], check=True)
        options = [
            "--quiet",
            "--no-deps",
            "--no-compile",
            "--only-binary=:all:",
            "--target",
            folder,
        ]
        subprocess.run([pip / "bin" / "pip", "install", *options, f"{name}=={version}"], check=True)
    return folder / name


def functions(folder):
    """By path and qualified name. Overloads and a property's setter share one."""
    found = defaultdict(list)

    def visit(node, key, lines):
        for child in ast.iter_child_nodes(node):
            is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            inner = (*key, child.name) if is_function or isinstance(child, ast.ClassDef) else key
            if is_function:
                text = lines[child.lineno - 1 : child.end_lineno]
                found[inner].append(Function(child.lineno, child.end_lineno, text))
            visit(child, inner, lines)

    for file in sorted(folder.rglob("*.py")):
        text = file.read_text(encoding="utf-8")
        visit(ast.parse(text), (file.relative_to(folder).as_posix(),), text.split("\n"))
    return found


def measure(folder, package, situation):
    name, old_version, new_version, renamed = package
    old, new = released(name, old_version), released(name, new_version)
    shutil.copytree(old, folder / name)
    if situation != "without git":
        commit(folder)
    cited = [(key, function) for key, found in functions(old).items() for function in found]
    sources, warnings = cite_all(folder, [f"{name}/{k[0]}:{f.first}-{f.last}" for k, f in cited])
    assert not warnings
    marks = [source["fingerprint"] for source in sources]
    if situation == "older fingerprints":
        marks = list(map(without_line_hashes, marks))

    shutil.rmtree(folder / name)
    shutil.copytree(new, folder / name)
    (folder / name / renamed).rename(folder / name / RENAMED)
    if situation == "history lost":
        shutil.rmtree(folder / ".git")
    if situation != "without git":
        commit(folder)

    today, finder = functions(new), locator(folder)
    counts, faults = Counter(), defaultdict(list)
    for (key, function), mark in zip(cited, marks, strict=True):
        if key not in today:
            continue
        place = finder.locate(mark)
        path = f"{name}/{RENAMED if key[0] == renamed else key[0]}"
        first, last = place.lines if place.lines and place.path == path else (0, 0)
        untouched = any(now.text == function.text for now in today[key])
        counts["surviving"] += 1
        counts["untouched" if untouched else "edited"] += 1
        counts["exact"] += any((now.first, now.last) == (first, last) for now in today[key])
        if not any(now.first <= first <= last <= now.last for now in today[key]):
            faults["outside"].append((key, place))
        if place.state not in (("same", "moved") if untouched else ("changed",)):
            faults["wrong state"].append((key, place))
    return counts, faults


@pytest.mark.parametrize(
    "situation", ["committed", "older fingerprints", "history lost", "without git"]
)
@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package[0])
def test_functions_are_found_two_years_later(project, package, situation):
    counts, faults = measure(project, package, situation)
    print(package[0], situation, dict(counts), {name: len(f) for name, f in faults.items()})
    assert counts["untouched"] > 0
    assert counts["edited"] > 100
    assert len(faults["outside"]) <= 0.03 * counts["surviving"], faults["outside"]
    assert faults["wrong state"] == []


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package[0])
def test_why_finds_them_too(project, package, journal, store):
    name, old_version, new_version, renamed = package
    old, new = released(name, old_version), released(name, new_version)
    shutil.copytree(old, project / name)
    commit(project)
    cited = [(key, function) for key, found in functions(old).items() for function in found]
    steps = [Step("x", "decision", sources=[f"{name}/{k[0]}:{f.first}-{f.last}"]) for k, f in cited]
    session_id = journal.create_session("Cite everything")
    for start in range(0, len(steps), 50):
        journal.add_steps(session_id, steps[start : start + 50])
    journal.finalize_session(session_id, {})
    shutil.rmtree(project / name)
    shutil.copytree(new, project / name)
    (project / name / renamed).rename(project / name / RENAMED)
    commit(project)

    today, answers = functions(new), {}
    for path in {RENAMED if key[0] == renamed else key[0] for key in today}:
        listed = json.loads(command("why", f"{name}/{path}", "--json", store=store).stdout)
        answers |= {each["step_id"]: each["source"] for each in listed}
    surviving = [(f"s{n}", *each) for n, each in enumerate(cited, 1) if each[0] in today]
    inside = 0
    for step_id, key, function in surviving:
        first, last = answers[step_id]["lines"] or (0, 0)
        inside += any(now.first <= first <= last <= now.last for now in today[key])
        untouched = any(now.text == function.text for now in today[key])
        assert (answers[step_id]["state"] == "changed") == (not untouched), key
    print(name, inside, "of", len(surviving))
    assert inside >= 0.97 * len(surviving)
