"""Exports say what came from the repository, and erasure leaves the repository's files alone."""

import pytest

from seqthink.exporting import export
from tests.admin.test_erasure import holders
from tests.exporting.test_markdown import sections
from tests.support import refused

MARK = "from the repository, shared by one"


def exported(member, session_id, format):
    return export(member.journal, session_id, format).content.decode()


def test_every_export_marks_a_shared_session_and_a_shared_step_that_it_quotes(two, shared):
    own = two.journal.add_step(None, "So.", kind="decision", based_on=f"{shared}:s1").session_id
    for format in ("md", "summary", "html", "mermaid"):
        assert exported(two, shared, format).count(MARK) == 1
        assert MARK in exported(two, own, format)


@pytest.mark.parametrize("link", ["refutes", "retracts"])
def test_a_step_that_was_judged_differently_stands_under_recheck(one, two, shared, link):
    one.journal.add_step(shared, "It holds.", confirms="s2")
    two.publish(two.journal.add_step(shared, "It is wrong.", **{link: "s2"}).session_id)
    one.pull()
    markdown = exported(one, shared, "md")
    assert "judged differently" in sections(markdown)["Recheck"]
    assert markdown.count("\n- **s2**") == 1 and "s2 hypothesis, recheck" in markdown
    assert "It was judged differently: " in exported(one, shared, "summary")
    assert "judged differently" in exported(one, shared, "html")


def test_the_home_erases_its_step_and_goes_on_sharing(one, shared):
    (file,) = one.folder.iterdir()
    assert one.journal.search("omits") and holders(one.store, b"omits")
    assert one.journal.erase_step(shared, "s2").still_in == [str(file)]
    assert "omits" not in one.brief(shared) and not one.journal.search("omits")
    one.journal.add_step(shared, "Later.")
    assert "omits" not in one.publish(shared).read_text()
    assert holders(one.store, b"omits") == [] and one.run("verify").exit_code == 0


def test_a_reader_erases_what_its_index_and_its_continuation_took_from_the_files(two, shared):
    (file,) = two.folder.iterdir()
    with refused("INVALID_INPUT", "never changes"):
        two.journal.erase_step(shared, "s3")
    continued = two.journal.add_step(shared, "Go on.", based_on="s3").session_id
    assert two.journal.search("locale")
    assert {name.split("/")[0] for name in holders(two.store, b"locale")} == {"cache", "sessions"}
    assert two.journal.erase_text("locale").still_in == [str(file)]
    assert holders(two.store, b"locale") == []
    assert "locale" in two.journal.recall("cache.py").text and two.journal.search("locale")
    file.unlink()
    assert two.journal.erase_text("locale").still_in == []
    assert "Add the [erased]." in two.brief(continued) and not two.journal.search("locale")
    assert holders(two.store, b"locale") == []


def test_following_the_advice_takes_a_shared_text_out_of_the_work_tree(one, two, shared):
    (file,) = one.folder.iterdir()
    continued = two.journal.add_step(shared, "Go on.").session_id
    one.journal.add_step(shared, "Later.")
    one.publish(shared)
    advice = one.run("erase", "--text", "--yes", input="omits").stdout
    assert str(file) in advice and f"above, run `seqthink share {shared}`" in advice
    assert "history keeps the text" in advice and "must erase it too" in advice
    one.git("rm", file)
    assert "did not verify. Share the session again" in one.run("verify").stderr
    one.publish(shared)
    two.pull()
    assert "omits" in two.brief(continued)
    assert "delete the shared" not in two.run("erase", "--text", "--yes", input="omits").stdout
    for member in (one, two):
        assert member.run("verify").exit_code == 0
        assert "The key [erased] the locale." in member.brief(shared)
        assert holders(member.store, b"omits") == holders(member.folder, b"omits") == []
