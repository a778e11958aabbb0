"""Released data keeps opening. Each folder under fixtures/format-* was written once, and stays."""

import json
import shutil
from pathlib import Path

import pytest

from seqthink import Journal
from tests.platforms import WINDOWS
from tests.support import Tools, command

FORMATS = sorted((Path(__file__).parent / "fixtures").glob("format-*"))
pytestmark = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


def holds(found, expected):
    """A later version may add keys, and nothing else."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def expected_reads(folder):
    return json.loads((folder / "expected.json").read_text(encoding="utf-8"))


def test_a_stored_store_reads_verifies_and_takes_writes_and_retries(folder, store):
    shutil.copytree(folder / "store", store)
    assert command("verify", store=store).exit_code == 0
    tools = Tools(Journal(store, project="/srv/example"))  # where it was written
    if WINDOWS:  # there, that path has a drive letter, and so is another project's
        assert command("adopt", "legacy", "--project", "/srv/example", store=store).exit_code == 0
    for tool, arguments, result in expected_reads(folder):
        if WINDOWS and tool == "create_session":
            continue  # its retry is known by the project's path, which has no drive letter
        assert holds(tools.call(tool, arguments), result), (tool, arguments)
    assert tools.process_thought(thought="One more.")["current_thought"]["step_id"] == "s5"


@pytest.mark.parametrize("name", ["session.json", "session.jsonl", "backup.zip"])
def test_a_stored_export_comes_back_with_every_view(folder, store, name):
    path = folder / name
    brought = (
        ("restore", path, store) if name == "backup.zip" else ("import", path, "--store", store)
    )
    assert command(*brought).exit_code == 0
    reads = [read for read in expected_reads(folder) if read[0] == "read_session"]
    for tool, arguments, result in reads[:5]:
        assert holds(Tools(Journal(store)).call(tool, arguments), result), arguments
