"""What a model is told unasked, at each moment of its conversation. Often nothing."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from seqthink.clock import now
from seqthink.domain.text import counted
from seqthink.hooks.sight import Sight
from seqthink.hooks.touching import Touch
from seqthink.read import recall
from seqthink.read.view import Reader
from seqthink.views.inert import for_model
from seqthink.views.unasked import UNASKED_CHARS

T = TypeVar("T")
Kept = dict[str, Any]

_SUB_AGENT_CHARS = 1500
_KEYS_REMEMBERED = 4000
_EDITS_BEFORE_REQUEST = 5
# Clients cut what is longer. These count it in bytes, and the others as JavaScript does.
_CLIENT_LIMIT, _COUNT_BYTES = 9900, ("codex", "copilot")

# These state facts and give no orders, which a model would take for an injection.
_BRIEF = (
    "This project has an open seqthink session, recorded by an agent in earlier work. "
    "Steps added with session_id {id} continue it. Its brief:\n\n{text}"
)
_ELSEWHERE = "This git branch has no open seqthink session. Open elsewhere: {named}."
_TOTALS = "seqthink has notes from {sessions} of this project{about}. Its recall tool gives them."
_PINNED = "From earlier work on this project, as recorded in seqthink:\n\n{text}"
_NOTES = "Recorded in seqthink about this code:\n{text}"
# Agents obey notes, so a needless or overbroad one does harm.
_REQUEST = (
    "This conversation has made {edits} edits and recorded nothing in seqthink. If you learned "
    "something that the code cannot tell the next agent, record it with add_step, and cite the "
    "lines in sources: what a person required or corrected (kind constraint), what you measured "
    "(evidence), or exactly what failed under which conditions (dead_end). One or two notes are "
    "usually enough. Do not describe the change. If there is nothing of that sort, record nothing."
)
_AT_THE_END = " Then end your turn, with your answer to the person as your last message."


class Conversation:
    """One conversation or sub-agent of one client.

    Between hooks it keeps:

    - `shown`: what it was told since its last compaction
    - `set_aside`: the same, while a sub-agent with the same id runs
    - `owed`: set while a brief waits for a hook that can deliver it
    - `head` and `checked_ns`: where HEAD was, and until when changed files are accounted for
    - `began`, `first_edit`, `edits` and `asked`: for the request to record
    """

    def __init__(self, reader: Reader, client: str, caller_id: str | None) -> None:
        self.caller_id = caller_id
        self._view, self._states = reader.view(unasked=True), reader.hook_states
        # Copilot CLI also runs Claude Code's hooks, with the same ids, and drops their replies.
        self._key = f"{client} {caller_id}"
        self._counts_bytes = client in _COUNT_BYTES

    def start(self, *, resumed: bool = False) -> str:
        """It began, or was compacted. One that is `resumed` still has what it was shown."""

        def change(kept: Kept) -> None:
            kept.pop("owed", None)
            if not resumed:
                kept.pop("shown", None)

        self._revise(change)
        self._begin()
        if not resumed:
            self._states.forget_recalled(self.caller_id)
        self._keep_up_with_git()
        return self._opening() or self._totals()

    def start_below(self, parent_id: str | None) -> str:
        """It began as a sub-agent, and is given its parent's session."""
        from seqthink.domain import routing
        from seqthink.domain.callers import Caller
        from seqthink.read.resume import ViewLookup

        if parent_id != self.caller_id:
            self._begin()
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
        kept, started_ns = self._states.read(self._key), time.time_ns()
        sight = Sight(self._view, touch, kept.get("checked_ns"))
        has_committed = False
        if touch.request or touch.prompt is not None or sight.edits:
            head = self._head()
            has_committed = "commit" in touch.request and kept.get("head") != head
            has_moved = has_committed or kept.get("head", head) != head
            if has_moved:
                self._keep_up_with_git()
            # What changed before the person wrote is not the agent's doing.
            is_checked = touch.prompt is not None or sight.edits or sight.has_newer_files
            if is_checked or has_moved:
                self._keep(sight.edits, head=head, checked_ns=started_ns)
        parts = [self._notes(sight), self._request("commit") if has_committed else ""]
        if "owed" in kept and self._revise(lambda kept: kept.pop("owed", False)):
            parts.insert(0, self._opening(beside="".join(parts)))
        return "\n\n".join(filter(None, parts))

    def end_turn(self) -> str:
        """A text makes the agent go on."""
        return (request := self._request("end")) and request + _AT_THE_END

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

    def _keep_up_with_git(self) -> None:
        from seqthink.hooks.set_aside import follow_the_work

        self._view.trace_recent_work()
        follow_the_work(self._view)

    def _begin(self) -> None:
        if self._states.has_store():
            began = self._states.read(self._key).get("began") or now()
            self._keep(began=began, head=self._head(), checked_ns=time.time_ns())

    def _keep(self, edits: int = 0, **values: object) -> None:
        """Only an edit is worth making a store for."""

        def change(kept: Kept) -> None:
            kept.update(values)
            if edits:
                kept["edits"] = kept.get("edits", 0) + edits
                kept.setdefault("first_edit", now())

        if edits or self._states.has_store():
            self._revise(change)

    def _head(self) -> str:
        checkout = self._view.project and self._view.project.checkout
        return f"{checkout.commit()} {checkout.reflog_stamp()}" if checkout else ""

    def _opening(
        self, session_id: str | None = None, chars: int | None = None, beside: str = ""
    ) -> str:
        """It is made shorter until the client would not cut it, with the text `beside` it."""
        from seqthink.views.brief import DEFAULT_CHARS

        chars, room = chars or DEFAULT_CHARS, _CLIENT_LIMIT - self._size(beside)
        while (size := self._size(text := self._opening_in(session_id, chars))) > room:
            chars = min(chars, len(text)) * room // size - 50
        return text

    def _size(self, text: str) -> int:
        if self._counts_bytes:
            return len(text.encode(errors="replace"))
        return len(text.encode("utf-16-le", errors="replace")) // 2

    def _opening_in(self, session_id: str | None, chars: int) -> str:
        # Imported here, because few of a conversation's hooks give a brief.
        from seqthink.domain.callers import Caller
        from seqthink.read.resume import ViewLookup, named_sessions, pinned_only, resume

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
        text = _TOTALS.format(sessions=counted(sessions, "session"), about=about)
        return text if sessions else ""

    def _notes(self, sight: Sight) -> str:
        """Finding them may run git, so the lock on the state is taken only to claim them."""

        def claim(kept: Kept) -> bool:
            shown = kept.get("shown", [])
            if is_first := set(noted.told).intersection(shown) <= told:
                kept["shown"] = [*dict.fromkeys([*shown, *noted.told])][-_KEYS_REMEMBERED:]
            return is_first

        while sight.looks:  # the hook of a parallel tool call may have given some meanwhile
            told = {
                *self._states.read(self._key).get("shown", ()),
                *self._states.recalled(self.caller_id),
            }
            noted = recall.for_hook(self._view, sight.looks, told, UNASKED_CHARS - len(_NOTES))
            if not noted.told or self._revise(claim):
                return noted.text and _NOTES.format(text=for_model(noted.text))
        return ""

    def _request(self, moment: str) -> str:
        """It is claimed before it is made, since Codex would repeat a turn's end without limit."""

        def claim(kept: Kept) -> bool:
            is_first = moment not in kept.get("asked", ())
            kept["asked"] = sorted({*kept.get("asked", ()), moment})
            return is_first

        kept = self._states.read(self._key)
        if not self.caller_id or kept.get("edits", 0) < _EDITS_BEFORE_REQUEST:
            return ""
        began = kept.get("began", "")  # unknown if there was no store yet
        if self._view.sessions.have_steps_by(self.caller_id, began, began or kept["first_edit"]):
            return ""
        return _REQUEST.format(edits=kept["edits"]) if self._revise(claim) else ""
