"""A project is a repository and not a path, shown with real repositories."""

import json
import subprocess
from hashlib import sha256

import pytest

from seqthink import Journal
from seqthink.domain.references import short_id
from seqthink.repo.project import Project
from seqthink.write.routing import Router
from tests.repo.clones import clone, commit, git, init
from tests.support import Tools, command, refused

SHOP, BLOG = "https://github.com/acme/shop", "https://github.com/acme/blog"


@pytest.fixture
def app(tmp_path):
    return tmp_path / "app"


@pytest.fixture
def write(store):
    def write(folder, text="The upload offset overflows", finalize=False, **fields):
        with Journal(store, project=folder) as journal:
            session_id = journal.add_step(None, text, **fields).session_id
            if finalize:
                journal.finalize_session(session_id, {"outcome": "Done"})
            return session_id

    return write


@pytest.fixture
def seen(store):
    """The sessions that a new process lists in a folder. Its search must find the same."""

    def seen(folder):
        with Journal(store, project=folder) as journal:
            listed = {each.id for each in journal.list_sessions(all_projects=False)}
            assert {hit.session_id for hit in journal.search("upload")} == listed
            return listed

    return seen


@pytest.fixture
def write_as_released(write, monkeypatch):
    def write_as_released(folder, remote=None, **options):
        mark = {"path": str(folder), "branch": "main"} | ({"remote": remote} if remote else {})
        with monkeypatch.context() as patch:
            patch.setattr(Project, "mark", lambda self: mark)
            return write(folder, **options)

    return write_as_released


def test_a_work_tree_and_a_subfolder(app, tmp_path, write, seen):
    git(init(app), "worktree", "add", "-q", "-b", "other", tmp_path / "tree")
    (app / "src").mkdir()
    assert {write(tmp_path / "tree"), write(app / "src")} == seen(app) == seen(tmp_path / "tree")


@pytest.mark.parametrize("repository", [{"remote": SHOP}, {}, {"first": None}])
def test_a_moved_folder_keeps_even_its_finalized_sessions(app, tmp_path, write, seen, repository):
    sessions = {write(init(app, **repository), finalize=True), write(app)}
    assert seen(app.rename(tmp_path / "moved")) == sessions


def test_sources_are_checked_after_a_move(app, tmp_path, write, store):
    (init(app) / "a.py").write_text("limit = 1\n")
    write(app, sources="a.py:1")
    moved = app.rename(tmp_path / "moved")
    (moved / "a.py").unlink()
    assert "missing" in Journal(store, project=moved).resume().text


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
@pytest.mark.parametrize("through", ["a forge", "a folder", "a bare repository"])
def test_a_second_clone(app, tmp_path, write, seen, depth, through):
    source = init(app, remote=SHOP if through == "a forge" else None)
    commit(app)
    if through == "a bare repository":
        source = clone(app, tmp_path / "app.git", "--bare")
        git(app, "remote", "add", "origin", "../app.git")
    remote = "git@github.com:acme/shop.git" if through == "a forge" else None
    second = clone(source, tmp_path / "second", *depth, remote=remote)
    assert {write(app), write(second)} == seen(app) == seen(second)


def test_a_renamed_remote_even_for_a_fresh_clone(app, tmp_path, write, seen):
    first = write(init(app, remote=SHOP))
    git(app, "remote", "set-url", "origin", "https://gitlab.com/newco/store")
    git(app, "remote", "rename", "origin", "upstream")
    assert seen(app) == {first}
    second = write(app)
    fresh = clone(app, tmp_path / "fresh", remote="https://gitlab.com/newco/store")
    assert seen(fresh) == {first, second}


def test_git_init_the_first_commit_and_an_orphan_branch(app, write, seen):
    app.mkdir()
    sessions = {write(app), write(init(app, first=None))}
    commit(app)
    assert seen(app) == sessions
    sessions.add(write(app))
    git(app, "checkout", "-q", "--orphan", "pages")
    commit(app, "Pages")
    assert seen(app) == sessions


def test_a_running_server_notices_the_first_commit_and_a_remote(app, tmp_path, store, seen):
    app.mkdir()
    with Journal(store, project=app) as server:
        first = server.add_step(None, "The upload fails").session_id
        init(app, remote=SHOP)
        server.finalize_session(first, {"outcome": "Done"})
        assert seen(clone(app, tmp_path / "second", remote=SHOP)) == {first}
        git(app, "remote", "set-url", "origin", BLOG)
        second = server.add_step(None, "The upload works").session_id
        assert server.resume().session_id == second
        assert seen(clone(app, tmp_path / "third", remote=BLOG)) == {first, second}


@pytest.mark.parametrize(
    ("one", "two"),
    [
        ({"remote": SHOP}, {"remote": BLOG}),
        ({"first": "One"}, {"first": "Two"}),
        ({"first": None}, {"first": None}),
    ],
)
def test_two_repositories_that_take_turns_at_one_path(app, tmp_path, store, seen, one, two):
    def work():
        with Journal(store, project=app) as journal:
            tools = Tools(journal)
            created = journal.create_session("Goal", request_id="1")
            journal.add_step(created, "The upload fails", request_id="2")
            keyed = journal.add_step(None, "The upload is slow", request_id="3").session_id
            tools.thinkseq(thought="An upload", sessionId="main")
            return {created, keyed, Router(journal.reader.view()).new_id("thinkseq main")}

    init(app, **one)
    first = work()
    app.rename(tmp_path / "one")
    init(app, **two)
    start = '{"hook_event_name": "SessionStart"}'
    assert command("hook", "claude-code", "--project", app, store=store, input=start).stdout == ""
    second = work()
    assert len(first | second) == 6
    assert seen(app) == work() == second
    moved = app.rename(tmp_path / "two")
    assert Journal(store, project=moved).create_session("Goal", request_id="1") in second
    (tmp_path / "one").rename(app)
    assert seen(app) == work() == first


@pytest.mark.parametrize("remotes", [(SHOP, BLOG), ("../shop.git", "../blog.git")])
def test_two_applications_begun_from_one_template(tmp_path, write, seen, remotes):
    template = init(tmp_path / "template")
    sessions = {}
    for name, remote in zip(("shop", "blog"), remotes, strict=True):
        folder = clone(template, tmp_path / name)
        early = write(folder)
        git(folder, "remote", "set-url", "origin", remote)
        sessions[folder] = {early, write(folder)}
    assert {folder: seen(folder) for folder in sessions} == sessions


def test_released_logs_stay_attached_and_unchanged(app, tmp_path, store, write_as_released, seen):
    init(app, remote="git@github.com-work:acme/shop.git")
    without = write_as_released(app, finalize=True)
    with_remote = write_as_released(app, "ssh://github.com-work/acme/shop.git")
    write_as_released(app, BLOG)
    logs = {path: path.read_bytes() for path in (store / "sessions").iterdir()}
    assert seen(app) == seen(app.rename(tmp_path / "moved")) == {without, with_remote}
    assert {path: path.read_bytes() for path in logs} == logs


def test_an_id_derives_from_a_key_as_it_did_in_the_release(app, store):
    created = Journal(store, project=init(app)).create_session("Goal", request_id="1")
    seed = (store / "salt").read_bytes() + f"{app}\ncreate 1".encode()
    assert created == short_id(sha256(seed).digest())


def test_without_git_a_move_and_a_second_clone_are_known(app, tmp_path, write, seen, monkeypatch):
    second = clone(init(app, remote=SHOP), tmp_path / "second", remote=SHOP)
    other = init(tmp_path / "other", first="Other")
    monkeypatch.setenv("PATH", "")
    ours, theirs = write(app), write(other)
    app.rename(tmp_path / "moved")
    assert seen(tmp_path / "moved") == seen(second) == {ours}
    assert seen(other.rename(app)) == {theirs}


def test_git_is_not_run_for_a_plain_write_or_by_the_next_process(app, store, monkeypatch):
    files = set(init(app, remote=SHOP).rglob("*"))
    journal = Journal(store, project=app)
    session_id = journal.add_step(None, "One").session_id
    journal.resume()
    assert set(app.rglob("*")) == files
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", None)
        assert Journal(store, project=app).resume().session_id == session_id
        assert Journal(store, project=app).add_step(session_id, "Two").version == 2


def test_the_legacy_session_follows_its_repository_and_not_its_path(app, tmp_path, store):
    for folder in (lambda: init(app), lambda: app.rename(tmp_path / "moved")):
        assert Journal(store, project=folder()).add_step("legacy", "A").session_id == "legacy"
    other = Journal(store, project=init(app, first="Other")).add_step("legacy", "A thought")
    assert other.session_id.startswith("legacy_") and other.version == 1


@pytest.mark.parametrize("has_project", [True, False])
def test_adopt_attaches_a_finalized_session(app, project, store, write, seen, has_project):
    former = project if has_project else "/"
    session_id = write(former, finalize=True)
    assert seen(init(app)) == set()
    adopt = ("adopt", session_id[:6], "--project", app)
    assert command(*adopt, store=store).stdout == f"Session {session_id} now belongs to {app}.\n"
    assert json.loads(command(*adopt, "--json", store=store).stdout)["adopted"] is False
    assert seen(app) == {session_id}
    assert seen(former) == ({session_id} if has_project else set())
    assert "adopted" in command("replay", session_id, store=store).stdout
    events = [(each["type"], each.get("version")) for each in Journal(store).events(session_id)]
    assert events == [("steps_added", 1), ("session_finalized", 2), ("adopted", None)]


def test_adopt_needs_a_session_and_a_project(journal, store):
    for missing in ("nothing", "legacy"):
        with refused("UNKNOWN_SESSION"):
            journal.adopt(missing)
    with refused("INVALID_INPUT", "no project"):
        Journal(store, project="/").adopt(journal.create_session("Goal"))
