"""Erasing from one log, and from the files that belong to it.

The log is written anew and renamed into place, so a crash leaves the old one or the new one.
"""

import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from seqthink.admin.erasure.records import Target, changed_steps, erased
from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Record, TailRecovered, TextErased
from seqthink.origins.logs import ReplayedLog
from seqthink.storage.files import read_file, split_lines, write_atomically
from seqthink.storage.lines import GENESIS, HashChain
from seqthink.storage.log import Log
from seqthink.storage.store import SESSIONS, Store
from seqthink.write.calls import Call

_HASHES_KEPT, _HASH_DIGITS = 1000, 16


class LogChange(NamedTuple):
    lines: int = 0
    steps: Sequence[str] = ()
    quarantined_files: int = 0
    in_project: bool = False  # the text was in the project's path, remote or git branch


class LogFiles:
    def __init__(self, store: Store, folder: str, name: str, target: Target) -> None:
        self.folder, self.name = folder, name
        self._store, self._disk, self._target = store, store.disk, target

    def content(self) -> bytes:
        return self._read(self._store.log_path(self.folder, self.name))

    def erase(self, call: Call | None) -> LogChange:
        """Without a call it only tells what it would change."""
        store = self._store
        with store.lock(self.folder, self.name) if call else nullcontext():
            log = store.log(self.folder, self.name)
            before = self._records(log)
            after = erased(before, self._target, self.name)
            changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
            is_in_tail = self._target.removed_from_file(log.scan.torn) != log.scan.torn
            if call:
                self._disk.remove(f"{log.path}.tmp")  # of a rewrite that a crash interrupted
                if (changed or is_in_tail) and (recovery := log.mend_tail()) and before:
                    after.append(log.append(encode(call.entry(TailRecovered(recovery)))))
                    before.append(after[-1])
            # The log goes last: once a step's text has left it, nothing tells what to look for.
            files = self._erase_in_quarantine(for_real=bool(call)) or is_in_tail
            steps = changed_steps(before, after)
            if call and changed:
                self._rewrite(log, before, after, steps, call)
        in_project = any(old.get("project") != new.get("project") for old, new in changed)
        return LogChange(len(changed), steps, int(files), in_project)

    def _records(self, log: Log) -> list[Record]:
        """None of a damaged log, which is refused if it holds the text."""
        records: list[Record] = []
        log.catch_up(records.append, records.clear)
        try:
            if log.damage:
                raise log.damage.with_traceback(None)
            replayed = ReplayedLog(log)
            check = replayed.take if self.folder == SESSIONS else decode
            for record in records:  # a newer version's event must not be rewritten
                check(record)
        except JournalError:
            content = self.content()
            holds_the_step = self.name == self._target.session_id
            if holds_the_step or self._target.removed_from_file(content) != content:
                raise
            return []
        return records

    def _erase_in_quarantine(self, *, for_real: bool) -> int:
        folder, count = self._store.path("quarantine"), 0
        for name in sorted(self._disk.names(folder)):
            if not name.startswith(f"{self.name}."):
                continue
            path = os.path.join(folder, name)
            if name.endswith(".tmp"):
                if for_real:
                    self._disk.remove(path)
            elif (new := self._target.removed_from_file(old := self._read(path))) != old:
                count += 1
                if for_real:
                    write_atomically(self._disk, path, [new], scratch=f"{path}.tmp")
        if for_real:
            self._disk.sync_folder(folder)  # an earlier try may have died before it did
        return count

    def _rewrite(
        self, log: Log, before: list[Record], after: list[Record], steps: list[str], call: Call
    ) -> None:
        lines = [old["seq"] for old, new in zip(before, after, strict=True) if old != new]
        kept = lines[0] - 1
        former = [record["hash"][:_HASH_DIGITS] for record in before[kept:][-_HASHES_KEPT:]]
        event = TextErased(before[-1]["hash"], former, lines, steps)
        # The person's own name may be the text.
        last = erased([encode(call.entry(event))], self._target, self.name)
        chain = HashChain(kept, before[kept - 1]["hash"] if kept else GENESIS)
        unchanged = list(split_lines([self.content()]))[:kept]
        log.replace([*unchanged, *chain.seal_all([*after[kept:], *last])])

    def _read(self, path: str) -> bytes:
        with suppress(FileNotFoundError):
            return read_file(self._disk, path)
        return b""
