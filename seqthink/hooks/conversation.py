"""What a model is told unasked, at each moment of its conversation. Often nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from seqthink.domain.text import counted
from seqthink.hooks.touching import Touch
from seqthink.read import recall
from seqthink.read.view import Reader
from seqthink.views.inert import for_model
from seqthink.views.recall import UNASKED_CHARS

T = TypeVar("T")
Kept = dict[str, Any]

_SUB_AGENT_CHARS = 1500
_PATHS_AT_ONCE = 20
_STEPS_REMEMBERED = 2000
# The first reminder comes after this many edits, and each later one takes four times as many.
_EDITS_BEFORE_REMINDER = 15

# These state facts and give no orders, which a model would take for an injection.
_BRIEF = (
    "This project has an open seqthink session, recorded by an agent in earlier work. "
    "Steps added with session_id {id} continue it. Its brief:\n\n{text}"
)
_ELSEWHERE = "This git branch has no open seqthink session. Open elsewhere: {named}."
_TOTALS = "seqthink has notes from {sessions} of this project{about}. Its recall tool gives them."
_PINNED = "From earlier work on this project, as recorded in seqthink:\n\n{text}"
_NOTES = "Recorded in seqthink about this code:\n{text}"
_REMINDER = "seqthink has recorded no step during the last {edits} edits."


class Conversation:
    """One conversation or sub-agent of one client.

    Between hooks it keeps `shown`, the steps that it was told of since its last compaction;
    `owed`, set while a brief waits for a hook that can deliver it; and the counts of edits.
    """

    def __init__(self, reader: Reader, client: str, caller_id: str | None) -> None:
        self.caller_id = caller_id
        self._view, self._states = reader.view(unasked=True), reader.hook_states
        # Copilot CLI also runs Claude Code's hooks, with the same ids, and drops their replies.
        self._key = f"{client} {caller_id}"

    def start(self, *, resumed: bool = False) -> str:
        """It began, or was compacted. One that is `resumed` still has what it was shown."""

        def change(kept: Kept) -> None:
            kept.pop("owed", None)
            if not resumed:
                kept.pop("shown", None)

        self._revise(change)
        if not resumed:
            self._states.forget_recalled(self.caller_id)
        from seqthink.hooks.set_aside import follow_the_work

        self._view.trace_recent_work()
        follow_the_work(self._view)
        return self._opening() or self._totals()

    def start_below(self, parent_id: str | None) -> str:
        """It began as a sub-agent, and is given its parent's session."""
        from seqthink.domain import routing
        from seqthink.domain.callers import Caller
        from seqthink.read.resume import ViewLookup

        parent = Caller(parent_id, alone=False)
        session, borrowed = routing.session_to_resume(parent, ViewLookup(self._view), unasked=True)
        return self._opening(session.id if session and not borrowed else None, _SUB_AGENT_CHARS)

    def compact(self, summary: str | None = None) -> None:
        """For a client whose hook cannot speak at that moment. The same `summary` counts once."""

        def change(kept: Kept) -> bool:
            if is_new := summary is None or summary != kept.get("summary"):
                kept.update(owed=True, shown=[], summary=summary)
            return is_new

        if self._revise(change):
            self._states.forget_recalled(self.caller_id)

    def go_on(self, touch: Touch) -> str:
        """A tool has run, or the person has written."""
        notes = reminder = ""
        if touch.paths and self._view.project:
            reminder = self._reminder() if touch.edited else ""
            notes = self._notes(
                touch.paths[:_PATHS_AT_ONCE], UNASKED_CHARS - len(_NOTES) - len(reminder)
            )
        is_owed = "owed" in self._states.read(self._key) and self._revise(
            lambda kept: kept.pop("owed", False)
        )
        brief = self._opening() if is_owed else ""
        return "\n\n".join(filter(None, [brief, notes, reminder]))

    def lend(self) -> None:
        """A sub-agent starts that has the same id, but has not seen what this one was shown."""
        self._revise(lambda kept: kept.setdefault("set_aside", kept.pop("shown", [])))

    def take_back(self) -> None:
        def change(kept: Kept) -> None:
            if "set_aside" in kept:
                kept["shown"] = kept.pop("set_aside")

        self._revise(change)

    def _revise(self, change: Callable[[Kept], T]) -> T:
        return self._states.revise(self._key, change)

    def _opening(self, session_id: str | None = None, chars: int | None = None) -> str:
        # Imported here, because few of a conversation's hooks give a brief.
        from seqthink.domain.callers import Caller
        from seqthink.read.resume import ViewLookup, named_sessions, pinned_only, resume
        from seqthink.views.brief import DEFAULT_CHARS

        chars = chars or DEFAULT_CHARS
        view, caller = self._view, Caller(self.caller_id, alone=False)
        if brief := resume(view, caller, session_id, None, chars, unasked=True):
            if brief.place:
                ViewLookup(view).note_brief(self.caller_id, brief.session_id)
            return _BRIEF.format(id=brief.session_id, text=for_model(brief.text))
        named, pinned = named_sessions(view, completed=False), pinned_only(view, chars)
        parts = [
            named and _ELSEWHERE.format(named=for_model(named)),
            pinned and _PINNED.format(text=for_model(pinned)),
        ]
        return "\n\n".join(filter(None, parts))

    def _totals(self) -> str:
        sessions, files = self._view.sessions.totals()
        about = f", about {counted(files, 'file')}" if files else ""
        return (
            _TOTALS.format(sessions=counted(sessions, "session"), about=about) if sessions else ""
        )

    def _notes(self, paths: tuple[str, ...], room: int) -> str:
        """Finding them may run git, so the lock on the state is taken only to claim them."""

        def claim(kept: Kept) -> bool:
            shown = kept.get("shown", [])
            if is_first := set(step_ids).isdisjoint(shown):
                kept["shown"] = [*shown, *step_ids][-_STEPS_REMEMBERED:]
            return is_first

        while True:  # the hook of a parallel tool call may have given some of them meanwhile
            shown = {
                *self._states.read(self._key).get("shown", ()),
                *self._states.recalled(self.caller_id),
            }
            text, step_ids = recall.for_hook(self._view, paths, shown, room)
            if not step_ids or self._revise(claim):
                return text and _NOTES.format(text=for_model(text))

    def _reminder(self) -> str:
        # In this caller's sessions or, if the server never learned its id, in the project's.
        sessions = self._view.sessions
        own = (self.caller_id and sessions.used_by(self.caller_id)) or sessions.page(limit=1)
        written_at = max((session.written_at for session in own), default="")

        def count_edit(kept: Kept) -> str:
            edits = 1 + (kept.get("edits", 0) if kept.get("written_at") == written_at else 0)
            kept.update(edits=edits, written_at=written_at)
            if edits < _EDITS_BEFORE_REMINDER * 4 ** kept.get("reminders", 0):
                return ""
            kept["reminders"] = kept.get("reminders", 0) + 1
            return _REMINDER.format(edits=edits)

        return self._revise(count_edit)
