import json

from tests.support import command


def test_resume_prints_the_brief_and_changes_no_log(journal, store):
    session_id = journal.add_step(None, "Widen the offset.", kind="decision").session_id
    assert "## Decisions\ns1 Widen the offset." in command("resume", store=store).stdout
    assert json.loads(command("resume", "widen", "--json", store=store).stdout)["version"] == 1
    assert len(list(journal.events(session_id))) == 1
