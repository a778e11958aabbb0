"""The linters fail when an import runs against the layers."""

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


@pytest.mark.parametrize(
    ("offender", "module", "contract"),
    [
        ("seqthink/read/view.py", "seqthink.write.writer", "Imports run from top to bottom"),
        ("migrations/worklog.py", "seqthink.api", "Imports run from top to bottom"),
        ("seqthink/hooks/conversation.py", "seqthink.write.calls", "only the read side"),
        ("seqthink/read/recall.py", "pydantic", "only the read side"),
        ("seqthink/read/status.py", "sqlite3", "Only the index speaks SQL"),
        ("seqthink/domain/card.py", "os", "The core is pure"),
    ],
)
def test_a_wrong_import_breaks_a_contract(source, offender, module, contract):
    with (source / offender).open("a") as file:
        file.write(f"import {module}\n")
    done = run(ROOT / ".ci" / "lint-imports", source)
    assert done.returncode == 1
    assert f"{contract} BROKEN" in done.stdout


def test_reaching_through_a_journal_is_found(source):
    (source / "seqthink" / "cli" / "reach.py").write_text("def f(j):\n    return j._store\n")
    assert "SLF001" in run("ruff", "check", "--output-format=concise", cwd=source).stdout
