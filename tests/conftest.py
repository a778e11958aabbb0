import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from seqthink import Journal
from tests.support import Tools

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("exhaustive", settings.get_profile("seeded"), max_examples=300)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, because some tests only wait for a server or the disk."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through every test and module


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test may reach the real home folder, store or keys."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("APPDATA", str(home / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(home / "AppData" / "Local"))
    # Else each commit and fetch starts a second git.
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false' 'receive.autogc=false'")
    prefixes = (
        "SEQTHINK_",
        "MCP_",
        "CLAUDE_",
        "CODEX_",
        "COPILOT_",
        "GEMINI_",
        "OPENAI_",
        "OPENROUTER_",
        "XDG_CONFIG",
    )
    for name in list(os.environ):
        if name.startswith(prefixes):
            monkeypatch.delenv(name)
    return home


@pytest.fixture(autouse=True)
def patient_hooks(monkeypatch):
    """A hook gives up its search after a moment, and no test may depend on the machine's speed."""
    monkeypatch.setattr("seqthink.repo.sources.locator._UNASKED_SECONDS", 600)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder of every test."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def journal(store, project):
    with Journal(store, project=project) as opened:
        yield opened


@pytest.fixture
def tools(journal):
    return Tools(journal)
