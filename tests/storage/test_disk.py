"""The real disk. Its macOS and Windows branches run against substitutes, not on those systems."""

import errno
import os
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import portalocker
import pytest

from seqthink import Journal
from seqthink.storage import disk as disk_module
from seqthink.storage.disk import OsDisk
from tests.platforms import needs_folder_sync
from tests.storage.logs import get, put, texts

F_FULLFSYNC = 51


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: made.append("fsync"))
    return made


def _on_macos(monkeypatch, calls, error=None):
    def fcntl(descriptor, command):
        calls.append(command)
        if error:
            raise OSError(error, os.strerror(error))

    monkeypatch.setattr(disk_module, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=F_FULLFSYNC))


def _sync_a_file(folder):
    with closing(OsDisk().open(str(folder / "file"), write=True)) as file:
        file.sync()


@needs_folder_sync
def test_macos_flushes_the_drive_for_files_and_folders(monkeypatch, calls, project):
    _on_macos(monkeypatch, calls)
    _sync_a_file(project)
    OsDisk().sync_folder(str(project))
    assert calls == [F_FULLFSYNC, F_FULLFSYNC]


@pytest.mark.parametrize("error", [errno.ENOTSUP, errno.EINVAL, errno.ENOTTY])
def test_macos_falls_back_where_the_file_system_cannot(monkeypatch, calls, project, error):
    _on_macos(monkeypatch, calls, error)
    _sync_a_file(project)
    assert calls == [F_FULLFSYNC, "fsync"]


def test_macos_does_not_hide_a_failure_behind_the_fallback(monkeypatch, calls, project):
    _on_macos(monkeypatch, calls, errno.EIO)
    with pytest.raises(OSError, match="Input/output"):
        _sync_a_file(project)
    assert calls == [F_FULLFSYNC]


@needs_folder_sync
def test_a_folder_that_cannot_be_synced_is_passed_over_but_not_one_that_fails(monkeypatch, project):
    errors = [errno.EIO, errno.EINVAL]

    def failing(descriptor):
        raise OSError(errors.pop(), "refused")

    monkeypatch.setattr(disk_module, "_sync", failing)
    OsDisk().sync_folder(str(project))
    with pytest.raises(OSError, match="refused"):
        OsDisk().sync_folder(str(project))


class _WindowsOs:
    """`os`, with Windows's rules: no open folders, no text mode, no moving an open file."""

    BINARY = 1 << 30

    def __init__(self):
        self._open = {}

    def __getattr__(self, name):
        return getattr(os, name)

    def open(self, path, flags, mode=0o777):
        assert flags & self.BINARY, "text mode would add a carriage return"
        if os.path.isdir(path):
            raise PermissionError(errno.EACCES, "Permission denied")
        descriptor = os.open(path, flags & ~self.BINARY | getattr(os, "O_BINARY", 0), mode)
        self._open[descriptor] = path
        return descriptor

    def close(self, descriptor):
        del self._open[descriptor]
        os.close(descriptor)

    def replace(self, source, target):
        self._check_closed(source, target)
        os.replace(source, target)

    def unlink(self, path):
        self._check_closed(path)
        os.unlink(path)

    def _check_closed(self, *paths):
        if any(path in self._open.values() for path in paths):
            raise PermissionError(errno.EACCES, "The file is being used by another process")


def test_a_sessions_whole_life_keeps_to_the_rules_of_windows(monkeypatch, store):
    monkeypatch.setattr(disk_module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(disk_module, "os", _WindowsOs())
    monkeypatch.setattr(disk_module, "_FLAGS", _WindowsOs.BINARY)
    with Journal(store) as journal:
        session_id = journal.add_step(None, "one", request_id="r").session_id
        for tail in (b"torn", b"junk\n"):
            put(journal.store, session_id, get(journal.store, session_id) + tail)
            assert journal.repair(session_id)
        journal.add_step(session_id, "two")
        assert texts(journal, session_id) == ["one", "two"]
        assert journal.delete_session(session_id) == 2


def test_a_lock_excludes_other_holders_until_it_is_released(project):
    disk, path = OsDisk(), str(project / "lock")
    release = disk.try_lock(path)
    assert disk.try_lock(path) is None
    release()
    disk.try_lock(path)()


def test_a_lock_excludes_other_processes_and_dies_with_its_holder(project):
    path = str(project / "lock")
    holding = (
        "import sys, portalocker; file = open(sys.argv[1], 'w');"
        "portalocker.lock(file, portalocker.LOCK_EX); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding, path], **pipes) as holder:
        holder.stdout.readline()
        assert OsDisk().try_lock(path) is None
        holder.kill()
    OsDisk().try_lock(path)()


def test_a_file_system_without_locks_is_an_error_and_not_a_wait(monkeypatch, project):
    holders = []

    def refusing(holder, flags):
        holders.append(holder)
        raise portalocker.LockException()

    monkeypatch.setattr("portalocker.lock", refusing)
    with pytest.raises(OSError, match="does not support locks"):
        OsDisk().try_lock(str(project / "lock"))
    with pytest.raises(OSError, match=r"Bad file descriptor|handle"):
        os.fstat(holders[0])
