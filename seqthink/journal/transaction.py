"""What a caller may do with one session while it holds that session's lock."""

from collections.abc import Sequence

from seqthink.domain import decide
from seqthink.domain.events import Event, EventType, Request
from seqthink.domain.session import Receipt, Session, steps_of
from seqthink.domain.steps import Step
from seqthink.journal.cache import Loaded
from seqthink.journal.calls import Call
from seqthink.storage.store import Store
from seqthink.views.related import resemblance_warnings
from seqthink.workspace.project import Project


class Transaction:
    """Look at `session`, decide, and `commit` one event."""

    def __init__(
        self, store: Store, loaded: Loaded, blank: Session, call: Call, project: Project | None
    ) -> None:
        self._store = store
        self._loaded = loaded
        self._blank = blank  # stands in until the first line is written
        self._call = call
        self._project = project

    @property
    def session(self) -> Session:
        return self._loaded.session or self._blank

    @property
    def is_new(self) -> bool:
        return self._loaded.session is None

    def retry(self, kind: EventType, request: Request | None) -> Receipt | None:
        """The first result, if this request was made before."""
        receipt = decide.earlier_receipt(self.session, kind, request)
        if receipt and request:
            self._call.receipt, self._call.warnings[:] = receipt, receipt.warnings
            self._call.retried = True
            # This line's fsync also covers the first try, which may have died before its own.
            self.append({"type": "retried", "arguments": {"request_id": request["id"]}})
        return receipt

    def add_steps(
        self,
        drafts: Sequence[Step],
        request: Request | None = None,
        *,
        strict: bool = True,
    ) -> Receipt:
        """Commit steps. The call's warnings gain the journal's own, and are stored too."""
        event = decide.add_steps(self.session, drafts, strict=strict)
        history = self.session.history
        found = self._call.warnings
        found += event.get("warnings", ())
        if history.ruled_out:
            found += resemblance_warnings(history, steps_of({"at": "", **event}))
        if found:
            event["warnings"] = found
        return self.commit(event, request)

    def commit(self, event: Event, request: Request | None = None) -> Receipt:
        """Append an event that changes the session."""
        if request:
            event["request"] = request
        mark = self._project.mark() if self._project else None
        if mark and mark != self.session.project:
            event["project"] = mark
        self._store.mark_changed(self.session.id)
        self._call.receipt = self.append(event) or Receipt(self.session.id, self.session.version)
        return self._call.receipt

    def append(self, event: Event) -> Receipt | None:
        """Append, sync, and only then evolve. Every event of a live session passes here."""
        recovery = self._loaded.log.mend_tail()
        if self.is_new:
            event = {"session": {"id": self._blank.id, "title": self._blank.title}, **event}
        elif recovery:
            self.append({"type": "tail_recovered", "recovery": recovery})
        return self._loaded.append(self._call.stamp(event))
