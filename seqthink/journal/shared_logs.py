"""The sessions in a work tree's shared files, as logs in memory that read like any other."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.domain.codec import encode
from seqthink.domain.errors import JournalError, as_storage_errors, bad_file, storage_error
from seqthink.domain.shared_files import SharedFile, decoded
from seqthink.domain.shared_sessions import Joined, entries_of, homes_lacking, joined
from seqthink.files import parse_json_file
from seqthink.journal.validation import check_shared_file
from seqthink.storage.files import append_all
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store
from seqthink.views.text import one_line
from seqthink.workspace.project import Project
from seqthink.workspace.shared_folder import FOLDER, Listing, SharedFolder

RESTORE_ADVICE = (
    "Share the session again from its own store. Or restore the file with git, unless it was "
    "removed to erase a text."
)


class SharedState(NamedTuple):
    """What one session's files were like when they were read."""

    stamps: Mapping[str, int]  # of its files, and of those of each session that it continues
    digest: str  # of the names of the sound ones, so it is the same wherever they are
    problems: Mapping[str, str]  # by path


class _Files(NamedTuple):
    sound: dict[str, SharedFile]
    problems: dict[str, str]
    stamp: int
    size: int


class SharedLogs:
    def __init__(self, project: Project | None) -> None:
        """Without a project there are none."""
        self._project = project
        self.folder = SharedFolder(project.root) if project else None
        # By session: the stamp at which the catalog knows its files to be sound. That spares a
        # hook the checks of types, whose library is slow to import.
        self.known_sound: Mapping[str, int] = {}

    def listing(self) -> Listing:
        try:  # every write asks, and `as_storage_errors` would cost more than the listing
            return self.folder.listing() if self.folder else Listing()
        except (OSError, MemoryError) as error:
            raise storage_error(error) from error

    def stamps(self, session_ids: Sequence[str] | None = None) -> dict[str, int]:
        """By default those of all sessions."""
        names, folder = self.listing().names, self.folder
        wanted = names if session_ids is None else session_ids
        return {id_: folder.stamp(names.get(id_, [])) for id_ in wanted} if folder else {}

    def is_current(self, state: SharedState) -> bool:
        return self.stamps(list(state.stamps)) == state.stamps

    def state(self, session_id: str) -> SharedState | None:
        return self.read(session_id)[1] if session_id in self.listing().names else None

    def joined(self, session_id: str) -> Joined | None:
        sound = self._files(session_id, limits.IMPORT_BYTES).sound
        return joined(sound) if sound else None

    def read(self, session_id: str) -> tuple[Store, SharedState]:
        """A store in memory with that session's log, or with none if no file of it is sound."""
        store, files = Store.in_memory(), self._files(session_id, limits.IMPORT_BYTES)
        stamps, used, problems = {session_id: files.stamp}, [*files.sound], files.problems
        if files.sound and self._project:
            session, homes, room = joined(files.sound), {}, limits.IMPORT_BYTES - files.size
            problems = session.problems | problems
            for home in session.latest.continues or ():
                theirs = self._files(home, room)
                stamps[home], room = theirs.stamp, room - theirs.size
                used += theirs.sound
                if theirs.sound:
                    homes[home] = joined(theirs.sound)
            if lacking := homes_lacking(session.latest, homes):
                problem = f"it continues {lacking[0]}, a file of which is missing"
                problems.setdefault(session.latest_name, problem)
            records = map(encode, entries_of(session, homes, self._project.mark()))
            with closing(store.disk.open(store.log_path(SESSIONS, session_id), write=True)) as log:
                append_all(log, b"".join(HashChain().seal_all(records)))
        digest = sha256(" ".join(used).encode()).hexdigest()[:20]
        return store, SharedState(stamps, digest, {f"{FOLDER}/{n}": p for n, p in problems.items()})

    def _files(self, session_id: str, room: int) -> _Files:
        names = self.listing().names.get(session_id, [])
        stamp = self.stamps([session_id]).get(session_id, 0)
        sound, problems, size = {}, {}, 0
        for name in names:
            try:
                with as_storage_errors():
                    content = self.folder.read(name) if self.folder else b""
                if (size := size + len(content)) > room:
                    raise bad_file(f"its session is larger than {limits.IMPORT_BYTES >> 20} MiB")
                sound[name] = shared_file(name, content, self.known_sound.get(session_id) == stamp)
            except JournalError as error:
                if error.is_storage_failure:
                    raise
                problems[name] = error.message
        return _Files(sound, problems, stamp, size)


def shared_file(name: str, content: bytes, is_known_sound: bool = False) -> SharedFile:
    try:
        document = parse_json_file(content)
    except JournalError:
        raise bad_file("it is not JSON, so it was edited or cut short") from None
    file = decoded(name, document)
    if not is_known_sound:
        check_shared_file(file)
    return file


def problem_line(path: str, problem: str) -> str:
    return f"{one_line(path, 160)}: {one_line(problem, 200).rstrip('.')}."


def unreadable_files(problems: Mapping[str, str]) -> JournalError:
    named = " ".join(problem_line(*problem) for problem in islice(problems.items(), 3))
    return JournalError(
        "SESSION_CORRUPT", f"no shared file of the session can be used. {named} {RESTORE_ADVICE}"
    )
