"""Released shared files keep opening. Each folder fixtures/shared-* was written once, and stays."""

import hashlib
import json
import shutil
from pathlib import Path

from seqthink.admin.verify import check_shared_files
from seqthink.domain.shared_files import SharedFile

TESTS = Path(__file__).parents[2]
FIRST = TESTS / "fixtures" / "shared-1"


def test_version_1_opens_whole(journal, project):
    shutil.copytree(FIRST, project / ".seqthink" / "shared")
    assert check_shared_files(journal.reader) == (4, [])
    home, continued = journal.load("d7mxmgkr4p"), journal.load("vrykbv63eq")
    assert (home.shared_by, home.status, home.version) == ("One", "active", 2)
    assert (continued.shared_by, continued.completion) == (
        "Two",
        {"outcome": "Offsets are relative."},
    )
    history = continued.history
    statuses = [history.status(step.id).status for step in history.steps]
    assert statuses == ["live", "refuted", "superseded", "abandoned", "live", "live", "live"]
    assert list(history.disputes) == ["s2"]
    assert history.steps[1].text == "The proxy rejects the body — “413”.\nSee its log."
    assert history.steps[0].sources[0]["fingerprint"]["lines"] == [3, 3]
    assert home.history.steps[4].author == {"role": "person", "name": "One", "shared_by": "One"}


def test_a_name_can_be_checked_as_the_docs_say():
    for path in FIRST.iterdir():
        document = json.loads(path.read_bytes())
        compact = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        assert path.name.split(".")[2] == hashlib.sha256(compact.encode()).hexdigest()[:20]


def test_the_docs_name_every_field():
    page = (TESTS.parent / "docs" / "formats.md").read_text("utf-8")
    section = page.split("\n## The shared format\n")[1].split("\n## ")[0]
    assert [name for name in SharedFile._fields if f"`{name}`" not in section] == []
