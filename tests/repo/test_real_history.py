"""The accuracy benchmark on released Python packages, so that a change cannot lower its figures."""

import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.benchmarks import accuracy
from tests.peers import ROOT
from tests.repo.repositories import commit

pytestmark = pytest.mark.peer

# Werkzeug split its largest modules between these two versions.
PACKAGES = [
    ("click", "7.1.2", "8.1.3"),
    ("werkzeug", "1.0.1", "2.3.8"),
    ("rich", "10.0.0", "13.3.3"),
]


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


def outcomes(tmp_path, name, versions, *options):
    """How often each group of citations got each verdict."""
    repository, commits = tmp_path / "repository", []
    for version in versions:
        shutil.rmtree(repository / name, ignore_errors=True)
        shutil.copytree(released(name, version), repository / name)
        commits.append(commit(repository))
    options = accuracy.parse_options([str(repository), *commits, *options])
    return Counter(found[:2] for found in accuracy.measure(tmp_path / "clone", options))


def share(counts, group, verdict):
    return counts[group, verdict] / sum(n for (each, _), n in counts.items() if each == group)


@pytest.mark.parametrize("options", [[], ["--release", "1.1"], ["--without-git"]], ids=str)
@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package[0])
def test_functions_are_found_years_later(tmp_path, package, options):
    counts = outcomes(tmp_path, package[0], package[1:], *options)
    assert share(counts, "functions", "found") >= 0.95
    assert share(counts, "functions", "wrong") <= 0.01
    assert share(counts, "1 to 3 lines, unedited", "found") >= 0.9


@pytest.mark.parametrize("options", [[], ["--release", "1.0"]], ids=str)
def test_a_formatter_changes_few_citations(tmp_path, options):
    style = "--line-length 60 --config \"format.quote-style='single'\""
    formatter = f"{sys.executable} -m ruff format --isolated {style} ."
    counts = outcomes(tmp_path, "click", ["7.1.2"], "--format", formatter, *options)
    for group in ("functions", "1 to 3 lines"):
        assert share(counts, group, "reformatted") > 0.2
        assert share(counts, group, "changed") <= 0.02


def test_an_edit_to_a_string_or_an_operator_is_always_a_change(tmp_path):
    counts = outcomes(tmp_path, "click", ["7.1.2"], "--edit")
    assert set(counts) == {("string", "changed"), ("operator", "changed")}
