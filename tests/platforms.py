"""Why a test cannot run on Windows or under Wine. Each mark names one thing that is missing."""

import sys

import pytest

WINDOWS = sys.platform == "win32"


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def only_on_windows(reason):
    return pytest.mark.skipif(not WINDOWS, reason=reason)


def marked(mark, *values):
    """Values for `parametrize`, each with the mark."""
    return [pytest.param(value, marks=mark) for value in values]


needs_modes = not_on_windows("Windows has no permission bits")
needs_folder_sync = not_on_windows("Windows cannot open a folder to sync it")
needs_fifo = not_on_windows("Windows has no named pipes among its files")
needs_fork = not_on_windows("Windows cannot fork a process")
needs_pty = not_on_windows("Windows has no pseudo-terminal files")
needs_rlimit = not_on_windows("Windows has no setrlimit")
needs_sh = not_on_windows("Wine has neither sh nor PowerShell, in which clients run hooks")
needs_sigterm = not_on_windows("Windows has no SIGTERM that a process can handle")
needs_symlinks = not_on_windows("Wine makes no symbolic links, and Windows needs a privilege")
