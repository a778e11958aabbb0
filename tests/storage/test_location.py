"""Variables in the store's path, which clients often pass on unexpanded."""

import os

import pytest

from seqthink import Journal
from tests.support import command


@pytest.fixture(params=["SEQTHINK_STORE", "MCP_STORAGE_DIR", "--store"])
def listing(request, monkeypatch):
    def run(path):
        if request.param == "--store":
            return command("list", store=path)
        monkeypatch.setenv(request.param, path)
        return command("list")

    return run


@pytest.mark.parametrize("form", ["${HERE}", "$HERE", "%HERE%", "${env:HERE}", "${HERE:-other}"])
def test_a_variable_that_is_set_is_expanded(listing, monkeypatch, tmp_path, form):
    monkeypatch.setenv("HERE", str(tmp_path))
    Journal(tmp_path / ".notes").create_session("Found")
    assert "Found" in listing(f"{form}/.notes").stdout


@pytest.mark.parametrize("form", ["${CLAUDE_PROJECT_DIR}", "$UNSET", "%UNSET%", "${EMPTY}", "${}"])
def test_one_that_is_not_is_refused_by_name(listing, monkeypatch, project, form):
    monkeypatch.setenv("EMPTY", "")
    result = listing(f"{form}/.notes")
    assert result.exit_code == 1
    assert result.stderr.startswith("INVALID_INPUT: ")
    assert f"'{form}', and no such variable is set" in result.stderr
    assert not list(project.iterdir())


def test_a_default_stands_in_for_a_variable_that_is_not_set():
    assert Journal("${UNSET:-notes}/x").store.root == os.path.abspath("notes/x")


@pytest.mark.parametrize("name", ["wsl$", "a$HOME", "100%", "caf%C3%A9", "%C3%A9"])
def test_other_dollar_and_percent_signs_are_part_of_the_name(name):
    assert Journal(f"{name}/notes").store.root == os.path.abspath(f"{name}/notes")


def test_a_store_that_already_has_such_a_name_keeps_opening(listing, project):
    Journal(project / "${CLAUDE_PROJECT_DIR}").create_session("Kept")
    assert "Kept" in listing("${CLAUDE_PROJECT_DIR}").stdout
    assert "is named after a variable" in command("doctor", store="${CLAUDE_PROJECT_DIR}").stdout
