"""The sessions in a work tree's shared files."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.domain.checks import check_shared_file
from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError, as_storage_errors, bad_file
from seqthink.domain.projects import ProjectMark
from seqthink.domain.session import Session, replay
from seqthink.domain.shared_files import SharedFile, decoded, name_after_edit
from seqthink.domain.shared_sessions import SharedSession, entries_of, homes_lacking, joined
from seqthink.files import parse_json_file
from seqthink.origins.origin import StoredLog
from seqthink.repo.project import Project
from seqthink.repo.shared_folder import FOLDER, Listing, SharedFolder, problem_line
from seqthink.storage.files import append_all
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store

RESTORE_ADVICE = (
    "Share the session again from its own store. Or restore the file with git, unless it was "
    "removed to erase a text."
)
_LEFT_OUT = (
    "this sparse checkout leaves it out, so the team's notes are not shown. "
    "Run `git sparse-checkout add .seqthink`"
)


class SessionFiles(NamedTuple):
    """One session's files, as bytes."""

    contents: dict[str, bytes]  # by name
    unreadable: dict[str, str]  # by name, with the reason

    @property
    def digest(self) -> str:
        """The same for the same files, in whichever work tree they are."""
        digest = sha256(repr(self.unreadable).encode())
        for name, content in self.contents.items():
            digest.update(f"{name} {len(content)} ".encode())
            digest.update(content)
        return digest.hexdigest()

    def parse(self) -> tuple[SharedSession | None, dict[str, str]]:
        """The session if any of its files can be read, and the problem of each bad file."""
        files, problems = {}, dict(self.unreadable)
        for name, content in self.contents.items():
            try:
                files[name] = parse_shared_file(name, content)
            except JournalError as error:
                problems[name] = error.message
        if not files:
            return None, problems
        session = joined(files, is_incomplete=bool(problems))
        return session, session.problems | problems


class SharedFiles:
    def __init__(self, project: Project | None, folder: SharedFolder | None = None) -> None:
        """Without a project there are none. `folder` stands in for its work tree's."""
        self.project = project
        self._folder = (folder or SharedFolder(project.root)) if project else None

    def left_out(self) -> dict[str, str]:
        """The folder and its problem, if a sparse checkout keeps it off the disk."""
        is_left_out = self._folder and self._folder.is_left_out()
        return {FOLDER: _LEFT_OUT} if is_left_out else {}

    def listing(self) -> Listing:
        with as_storage_errors():
            return self._folder.listing() if self._folder else Listing()

    def has(self, session_id: str) -> bool:
        return session_id in self.listing().names

    def files(
        self, session_id: str, listing: Listing, room: int = limits.IMPORT_BYTES
    ) -> SessionFiles:
        found = SessionFiles({}, {})
        for name in listing.names.get(session_id, ()):
            try:
                with as_storage_errors():
                    content = self._folder.read(name) if self._folder else b""
                if (room := room - len(content)) < 0:
                    raise bad_file(f"its session is larger than {limits.IMPORT_BYTES >> 20} MiB")
                found.contents[name] = content
            except JournalError as error:
                if error.is_storage_failure:
                    raise
                found.unreadable[name] = error.message
        return found

    def session(self, session_id: str) -> SharedSession | None:
        return self.files(session_id, self.listing()).parse()[0]

    @contextmanager
    def reading(self, session_id: str) -> Iterator[Session]:
        session = replay(map(decode, self.log(session_id).records()))
        assert session is not None  # the first line always names it
        yield session

    def log(self, session_id: str) -> StoredLog:
        """The files hold no log, so one that replays to the same session is made in memory."""
        session, homes, problems = self._with_homes(session_id)
        if session is None:
            named = (problem_line(f"{FOLDER}/{n}", p) for n, p in islice(problems.items(), 3))
            raise JournalError(
                "SESSION_CORRUPT",
                f"no shared file of the session can be used. {' '.join(named)} {RESTORE_ADVICE}",
            )
        mark: ProjectMark = self.project.mark() if self.project else {"path": ""}
        store, records = Store.in_memory(), map(encode, entries_of(session, homes, mark))
        with closing(store.disk.open(store.log_path(SESSIONS, session_id), write=True)) as log:
            append_all(log, b"".join(HashChain().seal_all(records)))
        return StoredLog(store, SESSIONS, session_id)

    def verify(self, session_id: str) -> dict[str, str]:
        """By name, each of the session's files that is bad, missing or edited."""
        session, homes, problems = self._with_homes(session_id)
        if session and (lacking := homes_lacking(session.continues, session.first_step, homes)):
            problem = f"it continues {lacking[0]}, a file of which is missing"
            problems.setdefault(session.last_name, problem)
        for name, content in self.files(session_id, self.listing()).contents.items():
            if name not in problems and (edited := problem_of(name, content)):
                problems[name] = edited
        return problems

    def _with_homes(
        self, session_id: str
    ) -> tuple[SharedSession | None, Mapping[str, SharedSession], dict[str, str]]:
        """The session, those that it continues, and the problems of its own files."""
        listing = self.listing()
        files, homes, room = self.files(session_id, listing), {}, limits.IMPORT_BYTES
        session, problems = files.parse()
        for home in session.continues if session else ():
            room -= sum(map(len, files.contents.values()))
            files = self.files(home, listing, room)
            if theirs := files.parse()[0]:
                homes[home] = theirs
        return session, homes, problems


def parse_shared_file(name: str, content: bytes) -> SharedFile:
    try:
        document = parse_json_file(content)
    except JournalError:
        raise bad_file("it is not JSON, so it was edited or cut short") from None
    file = decoded(name, document)
    check_shared_file(file)
    return file


def problem_of(name: str, content: bytes) -> str | None:
    """What is wrong with one file by itself, if anything."""
    try:
        parse_shared_file(name, content)
    except JournalError as error:
        return error.message
    renamed = name_after_edit(name, parse_json_file(content))
    return (
        renamed
        and f"it was edited, and is read as it is now. To accept that, rename it to {renamed}"
    )
