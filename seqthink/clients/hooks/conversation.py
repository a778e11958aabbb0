"""What a model is told unasked, at each moment of its conversation. Often nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from seqthink.clients.hooks.touching import Touch
from seqthink.domain import routing
from seqthink.domain.callers import Caller
from seqthink.journal import Call, Journal
from seqthink.views.brief import DEFAULT_CHARS
from seqthink.views.recall import UNASKED_CHARS
from seqthink.views.redaction import without_cut_word, without_secrets
from seqthink.views.text import one_line

T = TypeVar("T")
Kept = dict[str, Any]

_SUB_AGENT_CHARS = 1500
_NAMED_SESSIONS = 3
_PATHS_AT_ONCE = 20
_STEPS_REMEMBERED = 2000
# The first reminder comes after this many edits, and each later one takes four times as many.
_EDITS_BEFORE_REMINDER = 15

# These state facts and give no orders, which a model would take for an injection.
_BRIEF = (
    "This project has an open seqthink session, recorded by an agent in earlier work. "
    "Steps added with session_id {id} continue it. Its brief:\n\n{text}"
)
_ELSEWHERE = "This git branch has no open seqthink session. Other work trees have: {named}."
_PINNED = "From earlier work on this project, as recorded in seqthink:\n\n{text}"
_NOTES = "Recorded in seqthink about this code:\n{text}"
_REMINDER = "seqthink has recorded no step during the last {edits} edits."


class Conversation:
    """One conversation or sub-agent of one client.

    Between hooks it keeps `shown`, the steps that it was told of since its last compaction;
    `owed`, set while a brief waits for a hook that can deliver it; and the counts of edits.
    """

    def __init__(
        self, journal: Journal, client: str, caller_id: str | None, *, with_age: bool = False
    ) -> None:
        self.caller_id = caller_id
        self._journal = journal
        # A client repeats a brief whenever its text has changed, so by default it has a date.
        self._with_age = with_age
        # Copilot CLI also runs Claude Code's hooks, with the same ids, and drops their replies.
        self._key = f"{client} {caller_id}"

    def start(
        self, *, resumed: bool = False, session_id: str | None = None, chars: int = DEFAULT_CHARS
    ) -> str:
        """It began, or was compacted. One that is `resumed` still has what it was shown."""

        def change(kept: Kept) -> None:
            kept.pop("owed", None)
            if not resumed:
                kept.pop("shown", None)

        self._revise(change)
        if not resumed:
            self._journal.hook_states.forget_recalled(self.caller_id)
        return self._opening(session_id, chars)

    def start_below(self, parent_id: str | None) -> str:
        """It began as a sub-agent, and is given its parent's session."""
        parent = Caller(parent_id, alone=False)
        session, borrowed = routing.session_to_resume(parent, self._journal.lookup, unasked=True)
        return self._opening(session.id if session and not borrowed else None, _SUB_AGENT_CHARS)

    def compact(self, summary: str | None = None) -> None:
        """For a client whose hook cannot speak at that moment. The same `summary` counts once."""

        def change(kept: Kept) -> bool:
            if is_new := summary is None or summary != kept.get("summary"):
                kept.update(owed=True, shown=[], summary=summary)
            return is_new

        if self._revise(change):
            self._journal.hook_states.forget_recalled(self.caller_id)

    def go_on(self, touch: Touch) -> str:
        """A tool has run, or the person has written."""
        recalled = self._journal.hook_states.recalled(self.caller_id) if touch.paths else []

        def change(kept: Kept) -> tuple[bool, str, str]:
            notes = reminder = ""
            if touch.paths and self._journal.project:
                reminder = self._reminder(kept) if touch.edited else ""
                room = UNASKED_CHARS - len(_NOTES) - len(reminder)
                notes = self._notes(touch.paths[:_PATHS_AT_ONCE], room, kept, recalled)
            return kept.pop("owed", False), notes, reminder

        self._journal.index.rely_on_hints()
        is_owed, *texts = self._revise(change)
        brief = self._opening(None, DEFAULT_CHARS) if is_owed else ""
        return "\n\n".join(filter(None, [brief, *texts]))

    def lend(self) -> None:
        """A sub-agent starts that has the same id, but has not seen what this one was shown."""
        self._revise(lambda kept: kept.setdefault("set_aside", kept.pop("shown", [])))

    def take_back(self) -> None:
        def change(kept: Kept) -> None:
            if "set_aside" in kept:
                kept["shown"] = kept.pop("set_aside")

        self._revise(change)

    def _revise(self, change: Callable[[Kept], T]) -> T:
        return self._journal.hook_states.revise(self._key, change)

    def _opening(self, session_id: str | None, chars: int) -> str:
        # Texts are redacted before they are cut. This also covers the names around them.
        return without_secrets(self._brief(session_id, chars))

    def _brief(self, session_id: str | None, chars: int) -> str:
        journal = self._journal
        call = Call("hook", arguments={}, caller=Caller(self.caller_id, alone=False))
        brief = journal.resumer.resume(
            call, session_id, None, chars, unasked=True, with_age=self._with_age
        )
        if brief:
            return _BRIEF.format(id=brief.session_id, text=brief.text)
        named = [
            f'{each.id} "{_short_title(each.title)}" (on {one_line(each.branch or "", 60)})'
            for each in journal.sessions.resumable(_NAMED_SESSIONS, completed=False)
        ]
        pinned = journal.resumer.pinned_only(chars, redacted=True)
        elsewhere = _ELSEWHERE.format(named=", ".join(named)) if named else ""
        return "\n\n".join(filter(None, [elsewhere, pinned and _PINNED.format(text=pinned)]))

    def _notes(self, paths: tuple[str, ...], room: int, kept: Kept, recalled: list[str]) -> str:
        shown = kept.get("shown", [])
        text, step_ids = self._journal.memory.unasked(paths, {*shown, *recalled}, room)
        if step_ids:
            kept["shown"] = [*shown, *step_ids][-_STEPS_REMEMBERED:]
        return text and _NOTES.format(text=text)

    def _reminder(self, kept: Kept) -> str:
        written_at = self._last_written()
        edits = 1 + (kept.get("edits", 0) if kept.get("written_at") == written_at else 0)
        kept.update(edits=edits, written_at=written_at)
        if edits < _EDITS_BEFORE_REMINDER * 4 ** kept.get("reminders", 0):
            return ""
        kept["reminders"] = kept.get("reminders", 0) + 1
        return _REMINDER.format(edits=edits)

    def _last_written(self) -> str:
        """In this caller's sessions or, if the server never learned its id, in the project's."""
        sessions = self._journal.sessions
        own = self._journal.lookup.used_by(self.caller_id) if self.caller_id else []
        found = map(sessions.summary, own) if own else sessions.page(all_projects=False, limit=1)
        return max((session.written_at for session in found if session), default="")


def _short_title(title: str) -> str:
    return one_line(without_secrets(without_cut_word(title)), 80)
