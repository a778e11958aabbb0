"""Today's `setup` takes over, and takes out, what a release's wrote."""

import re
from pathlib import Path

import pytest

from seqthink.hooks.dialects import DIALECTS
from seqthink.setup.clients import NAMES

pytestmark = pytest.mark.release


def settings_in(sandbox):
    found = (path for folder in (sandbox.home, sandbox.project) for path in folder.rglob("*"))
    files = (path for path in found if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(sandbox.root)): path.read_text("utf-8") for path in files}


@pytest.mark.parametrize("client", NAMES)
@pytest.mark.parametrize("upgraded", [False, True])
def test_nothing_of_the_release_is_left(release, client, upgraded):
    if not release.is_at_least("d267eb0"):
        pytest.skip("the release had no hooks")
    before = settings_in(release.then.start_empty())
    writing = ["setup", client, "--write", *["--hooks"] * (client in DIALECTS)]
    assert release.then.command(*writing).returncode == 0
    program = str(Path(release.then.python).with_name("seqthink"))
    assert program in str(settings_in(release.then))
    if upgraded:
        assert release.today.command(*writing).returncode == 0
        assert program not in str(settings_in(release.today))
    assert release.today.command("setup", client, "--remove").returncode == 0
    assert settings_in(release.today) == before


@pytest.mark.parametrize("client", DIALECTS)
def test_a_plain_write_brings_the_hooks_up_to_date(release, client):
    if not release.is_at_least("d267eb0"):
        pytest.skip("the release had no hooks")

    def hooks():
        texts = settings_in(release.today).items()
        files = (text for name, text in texts if re.search(r"hooks|settings|plugins", name))
        return sorted(line.strip(" ,") for text in files for line in text.splitlines())

    release.then.start_empty()
    assert (
        release.then.command("setup", client, "--write", "--hooks", "--tools", "notes").returncode
        == 0
    )
    assert release.today.command("setup", client, "--write").returncode == 0
    upgraded = hooks()
    release.today.start_empty()
    assert release.today.command("setup", client, "--write", "--hooks").returncode == 0
    assert upgraded == hooks() != []
