"""The linters fail when code outside the journal reaches into it."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.lint

ROOT = Path(__file__).parent.parent


@pytest.fixture
def source(tmp_path):
    for folder in ("seqthink", "migrations"):
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path / "source")
    return tmp_path / "source"


def run(*argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, **options)


@pytest.mark.parametrize("offender", ["seqthink/toolsets/thinkseq.py", "migrations/worklog.py"])
@pytest.mark.parametrize(
    ("module", "contract"),
    [
        ("seqthink.journal.transaction", "exports"),
        ("seqthink.journal.index.catalog", "exports"),
        ("seqthink.storage.log", "Only the journal touches storage"),
    ],
)
def test_importing_a_private_part_breaks_a_contract(source, offender, module, contract):
    with (source / offender).open("a") as file:
        file.write(f"import {module}\n")
    done = run(ROOT / ".ci" / "lint-imports", source)
    assert done.returncode == 1
    assert f"{contract} BROKEN" in done.stdout


def test_reaching_through_a_journal_is_found(source):
    (source / "seqthink" / "cli" / "reach.py").write_text("def f(j):\n    return j._store\n")
    assert "SLF001" in run("ruff", "check", "--output-format=concise", cwd=source).stdout
