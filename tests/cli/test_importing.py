import contextlib
import json
import os
import select

from seqthink.admin.install import Installer
from seqthink.cli import cli
from tests.fixtures.old_stores import HERE
from tests.platforms import needs_pty
from tests.support import command

ARCHIVE = HERE / "0.7.0" / "archive.json"
SESSION_ID = json.loads(ARCHIVE.read_bytes())["session_id"]


def test_import_says_what_came_in_and_copy_gives_a_new_id(store):
    assert command("import", ARCHIVE, store=store).stdout == (
        f"Imported 5 steps as session {SESSION_ID}.\n"
    )
    again = command("import", ARCHIVE, store=store)
    assert (again.exit_code, again.stderr.split(":")[0]) == (1, "CONFLICT")
    copy = json.loads(command("import", ARCHIVE, "--copy", "--json", store=store).stdout)
    assert (copy["title"], copy["step_count"], copy["version"]) == ("Which queue?", 5, 6)
    assert copy["session_id"] != SESSION_ID


def test_a_path_that_is_not_there_is_named(store):
    for name in ("import", "migrate"):
        result = command(name, "gone.json", store=store)
        assert result.exit_code == 1
        assert result.stderr.startswith("NOT_FOUND: there is no 'gone.json'")
    assert "holds none of worklog.sqlite3" in command("migrate", ".", store=store).stderr
    assert not store.exists()


def test_migrate_lists_each_session_and_can_be_repeated(store):
    first = command("migrate", HERE / "0.7.0", store=store).stdout.splitlines()
    assert first[1].split() == ["migrated", SESSION_ID, "5", "steps", "Which", "queue?"]
    assert first[-1].startswith("Migrated 3 sessions (13 steps) from ")
    again = json.loads(command("migrate", HERE / "0.7.0", "--json", store=store).stdout)
    assert [session["outcome"] for session in again["sessions"]] == ["present"] * 3
    assert again["warnings"] == again["errors"] == []


def test_a_source_that_cannot_be_read_fails_the_command(store, project):
    (project / "current_session.json").write_text("{")
    result = command("migrate", project, store=store)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith(f"INVALID_INPUT: {project / 'current_session.json'} was not")


def test_a_title_cannot_steer_the_terminal(store, project):
    archive = json.loads(ARCHIVE.read_bytes()) | {"title": "\x1b]0;x\x07\nsecond"}
    (project / "a.json").write_text(json.dumps(archive))
    assert command("migrate", "a.json", store=store).stdout.splitlines()[0].isprintable()


@needs_pty
def test_a_terminal_sees_progress(store, monkeypatch):
    screen, terminal = os.openpty()
    shown = []

    def wait_for_the_screen(*arguments, **options):
        install(*arguments, **options)
        while b"Importing: step 5" not in b"".join(shown):
            assert select.select([screen], [], [], 30)[0]
            shown.append(os.read(screen, 4096))

    install = Installer.install
    monkeypatch.setattr(Installer, "install", wait_for_the_screen)
    with open(screen, "rb"), open(terminal, "w") as stderr, contextlib.redirect_stderr(stderr):
        cli(["import", str(ARCHIVE), "--store", str(store)], standalone_mode=False)
    assert b"Importing: step 5" in b"".join(shown)
