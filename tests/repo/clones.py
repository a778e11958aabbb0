"""Real git repositories for tests."""

import subprocess


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def commit(folder, message="More"):
    git(folder, "commit", "-q", "--allow-empty", "-m", message)


def init(folder, *options, first="First", remote=None):
    """`first` is the first commit's message. With the same one, two repositories may share it."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", "main", *options)
    if first:
        commit(folder, first)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, *options, remote=None):
    git(source, "clone", "-q", *options, source.as_uri(), folder)
    if remote:
        git(folder, "remote", "set-url", "origin", remote)
    return folder
