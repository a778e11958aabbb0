"""Each real client finds what `setup` wrote into a repository that tracks the client's files."""

import json

import pytest

from seqthink import Journal
from seqthink.setup.entries import program
from tests.clients import drivers
from tests.repo.repositories import commit, git, write
from tests.setup.test_setup_git import USUAL_FILES

pytestmark = pytest.mark.client


@pytest.mark.parametrize("installed", ["on the PATH", "elsewhere", "no longer"])
@pytest.mark.parametrize("client", drivers.CLIENTS, ids=lambda driver: driver.__name__)
def test_it_works_where_seqthink_is_and_the_client_goes_on_where_it_is_not(
    client, installed, tmp_path_factory
):
    driver = client(tmp_path_factory.mktemp("client"))
    write(driver.project, "a.py", "x = 1\n")
    for name in USUAL_FILES.get(driver.name, ()):
        write(driver.project, name, '{"version": 1}' if "hooks" in name else "{}")
    commit(driver.project)
    driver.prepare()
    link = driver.folder / "bin" / "seqthink"
    if installed != "elsewhere":
        link.parent.mkdir()
        link.symlink_to(program()[0])
        driver.env["PATH"] += f":{link.parent}"
    driver.connect()
    assert program()[0] not in git(driver.project, "diff")
    if installed == "no longer":
        link.unlink()
        for path in driver.home.glob(".codex/*.*"):  # these name it by its path
            path.write_text(path.read_text().replace(program()[0], str(link)))
    with Journal(driver.home / ".seqthink", project=driver.project) as journal:
        session = journal.add_step(None, "Widen the offset", kind="decision").session_id
        turns = [{"label": "start", "call": driver.read("a.py")}]
        turns += [{"label": "read", "call": driver.ours("add_step", content="By the agent")}]
        sent = {request["turn"]: json.dumps(request["body"]) for request in driver.run(turns)}
        works = installed != "no longer"
        assert "x = 1" in sent["read"]
        assert ("Widen the offset" in sent["start"]) == works
        assert len(journal.load(session).history.steps) == 1 + works
