"""Scratch repositories and citations for the tests of sources."""

import shutil
import subprocess

import pytest

from seqthink.repo.project import find_project
from seqthink.repo.sources import Citing, Locator, fingerprint, parse_source

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.decode()


def commit(folder, message="Work"):
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD").strip()


def write(folder, path, text):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(text.encode())


def cite_all(folder, sources):
    """The stored sources and the warnings, for strings or for objects with a uri."""
    parsed = [parse_source(s) if isinstance(s, str) else s for s in sources]
    (cited,), warnings = fingerprint(find_project(folder), [Citing(parsed, [])])
    return cited, warnings


def cite(folder, source):
    return cite_all(folder, [source])[0][0]["fingerprint"]


def without_line_hashes(mark):
    """The fingerprint with only the fields that the first release wrote."""
    kept = ("path", "sha256", "lines", "anchor", "copies", "commit", "remote")
    return {key: value for key, value in mark.items() if key in kept}


def without_tokens(mark):
    """The fingerprint as 1.1.0 wrote it."""
    return {key: value for key, value in mark.items() if key != "syntax"}


class Cache(dict):
    def __bool__(self):
        return True

    def get(self, key):
        return super().get(key, b"")

    def put(self, key, value):
        self[key] = value
        return True


def locator(folder, cache=None, *, unasked=False):
    return Locator(find_project(folder, cache), unasked=unasked)


def former_paths(finder, path, cited):
    found = finder.former_paths([path], cited, lambda _: {})
    return [name for name in found if name == path or name in cited]
