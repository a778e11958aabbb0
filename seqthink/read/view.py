"""What a reader knows: the store's logs and this work tree's shared files, as one project.

A `Reader` lasts as long as its process. It makes a `View` for each call, and every read goes
through that, so all tools, commands and hooks give a step the same status.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from itertools import islice, takewhile
from typing import TYPE_CHECKING, TypeVar

from seqthink.domain import across, limits
from seqthink.domain.across import Edges, Others, Reach
from seqthink.domain.errors import JournalError, passing_over_bad_logs, quoted, unknown_session
from seqthink.domain.history import History
from seqthink.domain.projects import Identity, by_last_use, same_project
from seqthink.domain.references import LEGACY_SESSION
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.statuses import Applies
from seqthink.domain.steps import Step
from seqthink.domain.text import one_line
from seqthink.index.catalog import Catalog, Selection, known_projects
from seqthink.index.database import Work
from seqthink.index.git_answers import GitAnswers
from seqthink.index.graph import Candidates, StoredGraph
from seqthink.index.hook_state import CallReports, HookStates
from seqthink.repo.checkout import Checkout
from seqthink.repo.network_paths import is_on_another_host
from seqthink.repo.project import find_project
from seqthink.repo.shared_folder import FOLDER, Listing, SharedFolder, problem_line
from seqthink.repo.sources import Locator
from seqthink.storage.store import Store

if TYPE_CHECKING:
    from seqthink.domain.session import Session
    from seqthink.index.commits import CommitIndex
    from seqthink.index.indexer import Indexer
    from seqthink.index.sessions import Sessions
    from seqthink.index.words import WordIndex
    from seqthink.origins.logs import LocalLogs
    from seqthink.origins.origin import Origin, StoredLog
    from seqthink.origins.shared import SharedFiles
    from seqthink.read.holding import Holding
    from seqthink.storage.write_order import WriteClock

T = TypeVar("T")

_NAMED_PROBLEMS, _NAMED_SESSIONS, _TRACED_SESSIONS = 3, 5, 10


class Reader:
    """The caches and the index files of one process."""

    def __init__(
        self,
        store: Store,
        folder: str | os.PathLike[str] | None,
        *,
        check_sources: bool = True,
        shared: bool | SharedFolder = True,
        cache_bytes: int = limits.CACHE_MB << 20,
    ) -> None:
        """A folder as `shared` is read in place of the work tree's."""
        self.store, self.check_sources = store, check_sources
        self.project, self.reads_shared = find_project(folder, GitAnswers(store)), bool(shared)
        self._cache_bytes, self._sharing = cache_bytes, self.project if shared else None
        own_folder = SharedFolder(self._sharing.root) if self._sharing else None
        self.shared_folder = shared if isinstance(shared, SharedFolder) else own_folder
        self.catalog = Catalog(store, self.project, self.shared_folder, self.indexer)
        self.reports, self.hook_states = CallReports(store), HookStates(store)
        self._commit_indexes: dict[str, CommitIndex] = {}
        self._elsewhere: dict[str, Reader] = {}  # by work tree
        self.told_problems: set[str] = set()  # of shared files

    # The catalog alone answers most hooks, so each of these is imported at its first use.

    @cached_property
    def logs(self) -> "LocalLogs":
        from seqthink.origins.logs import LocalLogs

        return LocalLogs(self.store, self._cache_bytes)

    @cached_property
    def shared(self) -> "SharedFiles":
        from seqthink.origins.shared import SharedFiles

        return SharedFiles(self._sharing, self.shared_folder)

    @cached_property
    def clock(self) -> "WriteClock":
        from seqthink.storage.write_order import WriteClock

        return WriteClock(self.store)

    def indexer(self) -> "Indexer":
        """Call it once before threads share this reader, so that all get the same parts."""
        from seqthink.index.indexer import Indexer

        return Indexer(self.logs, self.shared, self.clock)

    def at(self, folder: str) -> "Reader":
        """The reader for the work tree that holds a folder, or else this one. It closes with it."""
        own = self.project
        is_safe = os.path.isabs(folder) and not is_on_another_host(folder, own.root if own else "")
        found = find_project(folder, GitAnswers(self.store)) if is_safe else None
        if not (found and found.checkout) or (own and found.root == own.root):
            return self
        if found.root not in self._elsewhere:
            other = Reader(
                self.store,
                folder,
                check_sources=self.check_sources,
                shared=self.reads_shared,
                cache_bytes=self._cache_bytes,
            )
            if "logs" in vars(self):  # so that all work trees share one budget of memory
                other.logs = self.logs
            self._elsewhere[found.root] = other
        return self._elsewhere[found.root]

    def following(self, folder: str | None) -> "Reader":
        """For an agent in that folder: it may have entered another work tree of its repository."""
        there = self.at(folder) if folder else self
        is_ours = not self.project or (there.project and there.project.key == self.project.key)
        return there if is_ours else self

    @cached_property
    def words(self) -> "WordIndex":
        from seqthink.index.words import WordIndex

        return WordIndex(self.store)

    def view(self, *, whole: bool = False, unasked: bool = False) -> "View":
        """With `whole`, texts keep their secrets. `unasked` keeps a search for code short."""
        return View(self, whole, unasked)

    def commit_index(self, checkout: Checkout) -> "CommitIndex":
        from seqthink.index.commits import CommitIndex

        name = f"{checkout.common_dir} {checkout.shallow_ends()}"
        return self._commit_indexes.setdefault(name, CommitIndex(self.store, name))

    def close(self) -> None:
        for other in self._elsewhere.values():
            other.close()
        self.catalog.close()
        self.hook_states.close()
        for index in self._commit_indexes.values():
            index.close()
        if "words" in vars(self):
            self.words.close()


class View:
    """The project during one call. Its first question brings the index up to date."""

    def __init__(self, reader: Reader, whole: bool, unasked: bool) -> None:
        self.reader, self.project, self.is_whole = reader, reader.project, whole
        self.is_unasked = unasked
        self.candidates = Candidates(self.query)
        self._selection: Selection | None = None

    def query(self, question: Work[T], /) -> T:
        is_first = self._selection is None
        selection = self._selection or self.reader.catalog.selection()
        answer = self.reader.catalog.query(question, selection, refresh=is_first)
        self._selection = selection
        return answer

    @cached_property
    def sessions(self) -> "Sessions":
        from seqthink.index.sessions import Sessions  # a file's notes need none of it

        return Sessions(self.query, self.project.key if self.project else None, whole=self.is_whole)

    @cached_property
    def locator(self) -> Locator | None:
        """None if cited files are not to be looked at."""
        project = self.project if self.reader.check_sources else None
        return Locator(project, unasked=self.is_unasked) if project else None

    def branch(self) -> str | None:
        return self.project.branch() if self.project else None

    def line_of_work(self) -> str | None:
        return self.project.line_of_work() if self.project else None

    @cached_property
    def holding(self) -> "Holding | None":
        """None where every step holds: without git, and if the work tree is not to be looked at."""
        checkout = self.project.checkout if self.project and self.reader.check_sources else None
        branch = self.branch()
        commit = checkout and (checkout.tip(branch) if branch else checkout.commit())
        if not (checkout and commit):
            return None
        from seqthink.read.holding import Holding  # a hook with no steps to show needs none of it
        from seqthink.read.tracer import Position, Tracer

        tracer = Tracer(self.reader.store, checkout, self.reader.commit_index(checkout))
        here = Position(tracer, commit, branch, checkout.root)
        return Holding(self, tracer, here)

    def listing(self) -> Listing:
        """This work tree's shared files."""
        return (self._selection or self.reader.catalog.selection()).listing

    def trace_recent_work(self) -> None:
        """For the start of a conversation, and after a commit."""
        for session in self.sessions.page(limit=_TRACED_SESSIONS):
            if self.holding:
                self.holding.keep_up(session.id)

    def seen_from(self, holding: "Holding") -> "View":
        """The same sessions, with the steps that hold at another commit."""
        other = View.__new__(View)
        vars(other).update(vars(self), holding=holding)
        return other

    def applies(self, steps: Iterable[Step]) -> dict[str, Applies]:
        """Of these qualified steps, the ones that do not simply hold. It may run git."""
        own = [step.id for step in steps if step.shared_by is None]
        return self.holding.of(own) if own and self.holding else {}

    def origin(self, session_id: str) -> "Origin":
        """The store's log of a session comes before its shared files."""
        logs, shared = self.reader.logs, self.reader.shared
        return shared if not logs.has(session_id) and shared.has(session_id) else logs

    def has(self, session_id: str) -> bool:
        return self.origin(session_id).has(session_id)

    def log(self, session_id: str) -> "StoredLog":
        return self.origin(session_id).log(session_id)

    def alone(self, session_id: str) -> "AbstractContextManager[Session]":
        """A session as it was written: unredacted, and without what others did to its steps."""
        return self.origin(session_id).reading(session_id)

    @contextmanager
    def session(self, session_id: str, *, as_written: bool = True) -> "Iterator[Session]":
        """A session as it is shown. Keep nothing of it past the block.

        One that was asked for by its id has its own links `as_written`, wherever its work is.
        """
        with self.alone(session_id) as session:
            edges = Edges.of(session)
        others = self.around(edges)  # it may take a while, and a writer may want the session
        with self.alone(session_id) as session:
            yield self.shown(session, others, as_written=as_written)

    def load(self, session_id: str, at: int | None = None, reach: Reach = "statuses") -> "Session":
        """A session that the caller may keep, replayed from its log up to version `at`."""
        from seqthink.domain.codec import decode
        from seqthink.domain.session import Session, replay

        log = self.log(session_id)
        with closing(log.records()) as records:
            early = takewhile(lambda record: at is None or record.get("version", 0) <= at, records)
            session = replay(map(decode, early))
        if session is None and at is not None:  # its first line already holds steps
            for first in islice(log.records(), 1):
                session = Session(first["session"], first["at"], first["tool"])
        if session is None or session.deletion:
            raise unknown_session(session_id)
        return self.laid_over(session, past=at is not None, reach=reach)

    def laid_over(
        self, session: "Session", *, past: bool = False, reach: Reach = "statuses", depth: int = 0
    ) -> "Session":
        """`session`, for one that the caller replayed itself, perhaps only to a `past` moment."""
        others = self.around(Edges.of(session), reach, depth)
        if past:
            until = max([session.written_at, *(step.at for step in session.history.steps)])
            earlier = [step for step in others.steps if step.at <= until]
            others = Others(earlier, self.applies(earlier))
        return self.shown(session, others)

    def around(self, edges: Edges, reach: Reach = "statuses", depth: int = 0) -> Others:
        steps = self.query(lambda db: across.around(StoredGraph(db), edges, reach, depth))
        own = self.holding and self.holding.of_session(edges.view.session_id, edges.last_step)
        return Others(steps, self.applies(steps) | (own or {}))

    def shown(self, session: "Session", others: Others, *, as_written: bool = True) -> "Session":
        """Its steps are redacted only when a card is made, because most are never shown."""
        seen = session.copy()
        history = across.laid_over(session.history, session.id, others, as_written=as_written)
        seen.history = self._as_shown(history)
        if not self.is_whole:
            scrubber = Scrubber()
            seen.title = scrubber.title(session)
            seen.completion = scrubber.value(session.completion)
        return seen

    def history(self, ids: Collection[str], depth: int = 0) -> History:
        """A history with the statuses of these steps, and of those up to `depth` links away."""

        def load(graph: StoredGraph) -> list[Step]:
            return across.with_context(graph, across.grounds_of(graph, ids, depth))

        steps = self.query(lambda db: load(StoredGraph(db))) if ids else []
        return self._as_shown(across.history_of(steps, self.applies(steps)))

    def _as_shown(self, history: History) -> History:
        return history.unredacted() if self.is_whole else history

    def includes(self, projects: Mapping[Identity, str]) -> bool:
        """Whether a session with these `projects` is ours. Having none counts as one project."""
        if self.project is None:
            return not projects
        here = self.project.identities()
        return here[0] in projects or (
            bool(projects) and not self.identities(projects).isdisjoint(projects)
        )

    def identities(self, more: Mapping[Identity, str]) -> set[Identity]:
        """Those that are this project, among `more` and all that the store's logs name."""
        if self.project is None:
            return set()
        return same_project(
            self.project.identities(), by_last_use({**more, **self.query(known_projects)})
        )

    def default_session(self) -> str | None:
        """The id that `legacy` stands for. None if that log is another's, and we have none yet."""
        if not self.reader.logs.holds_session(LEGACY_SESSION):
            return self.sessions.own_default() or LEGACY_SESSION
        projects: dict[Identity, str] | None = None
        with passing_over_bad_logs(), self.alone(LEGACY_SESSION) as session:
            projects = None if session.is_unclaimed else dict(session.projects)
        if projects is None:  # nobody has it yet, or it is too damaged to tell
            return self.sessions.own_default() or LEGACY_SESSION
        return LEGACY_SESSION if self.includes(projects) else self.sessions.own_default()

    def id_of(self, name: str) -> str:
        """For a person or a program, who may also mean another project's log `legacy`."""
        return (name == LEGACY_SESSION and self.default_session()) or name

    def resolve(self, name: str | None, *, in_store: bool = False) -> str:
        """The session that a person names by id, prefix or title.

        By default it is the latest on this git branch, or else in this project. `in_store` leaves
        out of that choice the sessions that only the repository has.
        """
        if name is None:
            if latest := self.sessions.latest_work(self.line_of_work(), in_store=in_store):
                return latest
            raise JournalError(
                "UNKNOWN_SESSION",
                "this project has no session. Name one of those that `seqthink list` shows.",
            )
        if self.has(session_id := self.id_of(name)):
            return session_id
        folded = name.encode(errors="replace").decode().casefold()
        # An unset shell variable would match any session.
        found = self.sessions.best_named_by(folded, _NAMED_SESSIONS) if name.strip() else []
        if len(found) > 1:
            named = ", ".join(f"{s.id} ({one_line(s.title, 40)})" for s in found)
            raise JournalError(
                "INVALID_INPUT", f"{quoted(name)} fits several sessions: {named}. Give the id."
            )
        if not found:
            raise unknown_session(name, "`seqthink list`")
        return found[0].id

    def with_titles(self, text: str) -> str:
        """A title after each "session ID" in a warning. The stored one has only the ids."""

        def titled(found: re.Match[str]) -> str:
            summary = self.sessions.named(found[1])
            return f'{found[0]} "{one_line(summary.title, 60)}"' if summary else found[0]

        return re.sub(r"session ([\w-]+)", titled, text)

    def shared_problems(self) -> list[str]:
        """A sentence for each shared file that is bad or missing."""
        listing = self.reader.shared.listing()
        in_files = self.sessions.shared_problems() if listing.names else {}
        found = {
            **listing.problems,
            **self.reader.shared.left_out(),
            **{f"{FOLDER}/{name}": problem for name, problem in in_files.items()},
        }
        return [problem_line(*problem) for problem in sorted(found.items())]

    def shared_warnings(self) -> list[str]:
        """The problems that this process has not told yet, few enough to go with an answer."""
        problems, told = self.shared_problems(), self.reader.told_problems
        self.reader.told_problems = set(problems)
        new = [problem for problem in problems if problem not in told]
        more = f"`seqthink verify` names {len(new) - _NAMED_PROBLEMS:,} more."
        return new[:_NAMED_PROBLEMS] + [more] * (len(new) > _NAMED_PROBLEMS)
