"""In each real client: the notes on the lines in view, and the one request to record."""

import json

import pytest

from seqthink import Journal
from tests.clients import drivers
from tests.clients.model import PARENT_TASK
from tests.hooks.agent import PATH, numbers_in, with_forty_notes
from tests.repo.repositories import write

pytestmark = pytest.mark.client

REQUEST = "recorded nothing in seqthink"
COMMIT = "git -c user.name=Test -c user.email=test@example.com commit -qam Work"


@pytest.fixture(params=drivers.CLIENTS, ids=lambda driver: driver.__name__)
def do(request, tmp_path_factory):
    driver = request.param(tmp_path_factory.mktemp("client"))
    write(driver.project, "tax.py", "RATE = 19\n")
    with Journal(driver.home / ".seqthink", project=driver.project) as journal:
        with_forty_notes(journal, driver.project)
        rule = journal.add_step(None, "NOTE-100", kind="constraint", sources=["tax.py:1"])
        journal.finalize_session(rule.session_id, {"outcome": "Done."})
    driver.prepare()
    driver.connect()
    return driver


def sent_by(driver, calls, prompt=PARENT_TASK):
    """The first request, and then the one after each call. Any more were asked for by a hook."""
    argv = [prompt if word == PARENT_TASK else word for word in driver.argv_with_shell()]
    requests = driver.run([{"call": call} for call in calls], argv=argv)
    return [json.dumps(request["body"]) for request in requests if request["agent"] == "parent"]


def edits(driver, numbers):
    line = "    return amount * {}_{} + base"
    return [driver.replace(PATH, line.format("rate", n), line.format("cut", n)) for n in numbers]


def test_each_look_brings_the_note_on_its_lines_and_a_small_change_no_request(do):
    calls = [do.read_lines(PATH, 43, 46), do.shell("cd src && sed -n 73,76p pay.py")]
    calls += [do.shell(f"grep -n 'rate_15 ' {PATH}; false"), *edits(do, [20])]
    calls += [do.shell(f"sed -i 's/limit_30:/cap:/' {PATH}")]
    sent = sent_by(do, calls, f"{PARENT_TASK} and mind tax.py")
    expected = [100, 7, 12, 15, 20, 30]
    assert list(map(numbers_in, sent)) == [sorted(expected[:count]) for count in range(1, 7)]
    assert REQUEST not in sent[-1]


def test_the_request_comes_once_at_a_commit_and_once_at_the_end(do):
    commits = [do.shell(COMMIT), do.shell(f"{COMMIT} --allow-empty")]
    sent = sent_by(do, [do.read_lines(PATH, 1, 30), *edits(do, range(5)), *commits])
    at_the_end = [2] if do.can_go_on else []
    assert [each.count(REQUEST) for each in sent] == [0] * 7 + [1, 1, *at_the_end]


def test_it_does_not_come_when_the_agent_has_written(do):
    note = do.ours("add_step", content="The person wants cents.", kind="constraint")
    calls = [do.read_lines(PATH, 1, 30), *edits(do, range(5)), note, do.shell(COMMIT)]
    sent = sent_by(do, calls)
    assert (len(sent), REQUEST in sent[-1]) == (1 + len(calls), False)
    assert (do.project / PATH).read_text().count("cut_") == 5
