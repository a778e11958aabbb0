"""Printing the audit trail: each event, with the rechecks that it caused at the time."""

from collections.abc import Callable, Sequence

import orjson

from seqthink.cli.display.phrases import (
    citation,
    erased_parts,
    few,
    heading,
    local_time,
    losses,
    short,
    step_name,
    zone_note,
)
from seqthink.cli.display.screen import Screen, Span, Style
from seqthink.cli.moments import Moment
from seqthink.domain import events
from seqthink.domain.card import (
    cards_of,
)
from seqthink.domain.codec import decode
from seqthink.domain.events import Analysis, Completion, Entry, Event, Record
from seqthink.domain.history import History
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session, evolve, evolve_with_receipt
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import counted, person_label
from seqthink.views.inert import inert_json

_INDENT = "    "
_HANG = _INDENT + "  "
_RECHECKS_SHOWN = 8
_QUIET: dict[type, str] = {
    events.Read: "read",
    events.Retried: "retry, answered as before",
    events.Exported: "exported",
}
_HEADLINES: dict[type, Span] = {
    events.SessionCreated: ("session created", "good"),
    events.HistoryReplaced: ("HISTORY REPLACED", "caution"),
    events.SessionFinalized: ("FINALIZED", "good"),
    events.SessionReopened: ("REOPENED", "caution"),
    events.AnalysisAdded: ("MODEL OUTPUT", "model"),
    events.Imported: ("imported", "name"),
    events.Migrated: ("migrated", "name"),
    events.Adopted: ("adopted", "name"),
    events.IdsReserved: ("step ids reserved", "name"),
    events.WritesLost: ("LOST WRITES", "alarm"),
    events.Refused: ("REFUSED", "alarm"),
    events.TailRecovered: ("RECOVERED", "alarm"),
    events.LogRepaired: ("REPAIRED", "alarm"),
    events.TextErased: ("ERASED", "alarm"),
    events.SessionDeleted: ("DELETED", "alarm"),
}
_LINK_STYLES: dict[str, Style] = {"refutes": "bad", "confirms": "good", "resolves": "good"}


class Printer:
    """Replays every record of a session, and prints those from `since` on."""

    def __init__(
        self, screen: Screen, since: Moment | None, trail: "Trail | None", redact: bool = True
    ) -> None:
        """Without a `trail` it prints JSON."""
        self.screen = screen
        self.session: Session | None = None
        self._since, self._trail = since, trail
        self._scrubber = Scrubber() if redact else None

    def take(self, record: Record, *, silently: bool = False) -> None:
        entry = decode(record := self._shown(record))
        if silently or not self._is_due(record):
            self.session = evolve(self.session, entry)
        elif self._trail:
            self.session, receipt = evolve_with_receipt(self.session, entry)
            self._trail.show(entry, self.session, receipt.recheck)
        else:
            self.session = evolve(self.session, entry)
            self._print_json(record)

    def _shown(self, record: Record) -> Record:
        return self._scrubber.record(record) if self._scrubber else record

    def _is_due(self, record: Record) -> bool:
        if self._since and self._since.has_begun(record):
            self._since = None  # so that a clock that was set back hides no later event
        return self._since is None

    def _print_json(self, record: Record) -> None:
        self.screen.write(inert_json(orjson.dumps(record).decode()))


class ProjectPrinter(Printer):
    """Prints one of several sessions, so each line of JSON must say which."""

    def _print_json(self, record: Record) -> None:
        super()._print_json({"session_id": self.session and self.session.id, **record})


class CallPrinter(Printer):
    """Prints the call log, whose records belong to no one session."""

    about = ""  # if set, only the calls about a session whose id starts with this

    def take(self, record: Record, *, silently: bool = False) -> None:
        is_about = record.get("session_id", "").startswith(self.about)
        if silently or not is_about or not self._is_due(record):
            return
        if self._trail:
            self._trail.show(decode(self._shown(record)), None, ())
        else:
            self._print_json(self._shown(record))


class Trail:
    """The sessions of several printers may share one. It says when it turns to another."""

    def __init__(self, screen: Screen, foreign_text: Callable[[str], str | None]) -> None:
        self._screen, self._foreign_text = screen, foreign_text
        self._begun = False
        self._shown: set[str] = set()  # the ids of the sessions so far
        self._session_id: str | None = None
        self._after_quiet = False

    def show(self, entry: Entry, session: Session | None, flagged: Sequence[str]) -> None:
        """The entry has just been applied to `session`. The call log has no session."""
        if not self._begun:
            self._begin(session)
        elif session and session.id != self._session_id:
            self._turn_to(session)
        self._session_id = session.id if session else None
        if session:
            self._shown.add(session.id)
        quiet = type(entry.event) in _QUIET
        if not (quiet and self._after_quiet):
            self._screen.write("")
        self._after_quiet = quiet
        if quiet:
            self._quiet_entry(entry)
            return
        self._headline(entry)
        steps = events.steps_in(entry.event)
        if steps and steps[-1].inherited_from in self._shown:
            return  # they stand above, in their own session
        if mark := entry.project:
            # A shared file does not say where it was written. Its path is only the reader's own.
            if session is None or session.shared_by is None:
                branch = f" on {mark['branch']}" if "branch" in mark else ""
                self._fact("in", mark["path"] + branch)
            elif "branch" in mark:
                self._fact("on", mark["branch"])
        if session:
            self._work(entry.event, session.history, flagged)
        self._circumstances(entry)

    def _begin(self, session: Session | None) -> None:
        self._begun = True
        if session:
            heading(self._screen, session, f"begun {local_time(session.created_at)}", zone_note())
        else:
            self._screen.line(("Calls outside a session", "strong"), (f" · {zone_note()}", "quiet"))

    def _turn_to(self, session: Session) -> None:
        self._after_quiet = False
        self._screen.write("")
        branch = session.git_branch
        facts = [f"on {short(branch)}"] if branch else []
        heading(self._screen, session, *facts)

    def _quiet_entry(self, entry: Entry) -> None:
        parts = [f"#{entry.seq}", _stamp(entry), _QUIET[type(entry.event)]]
        parts += filter(None, [short(entry.session_id or "", 64), _arguments(entry)])
        self._screen.line(("  ".join(parts), "quiet"), cut=True)

    def _headline(self, entry: Entry) -> None:
        steps = events.steps_in(entry.event)
        what: list[Span]
        if type(entry.event) in _HEADLINES:
            what = [_HEADLINES[type(entry.event)]]
        elif steps and steps[-1].inherited_from:
            what = [(f"{counted(len(steps), 'step')} from {steps[-1].inherited_from}", "name")]
        elif len(steps) == 1:
            what = step_name(steps[0])
        else:
            what = [(counted(len(steps), "step"), "name")]
        self._screen.line((f"#{entry.seq}", "caution"), f"  {_stamp(entry)}  ", *what, hang=_INDENT)

    def _work(self, event: Event, history: History, flagged: Sequence[str]) -> None:
        steps, replaced = events.steps_in(event), isinstance(event, events.HistoryReplaced)
        if replaced:
            self._fact("", "The steps above no longer count. They stay in the log.")
        for step in steps:
            if len(steps) > 1 or replaced:
                self._screen.line(*step_name(step), lead=_INDENT)
            self._screen.quote(step.text, lead=_INDENT)
            self._labels(step)
            self._links(history, step)
        for step_id in flagged[:_RECHECKS_SHOWN]:
            # The reason is empty if it lies in another log.
            why = "; ".join(
                reason for card in cards_of(history, [step_id]) for reason in card.recheck
            )
            self._reference(history, ("=> recheck", "caution"), step_id, why and f" ({why})")
        if len(flagged) > _RECHECKS_SHOWN:
            self._fact("=> recheck", few(flagged[_RECHECKS_SHOWN:]), "caution")
        if isinstance(event, events.SessionFinalized):
            self._completion(history, event.completion)
        if isinstance(event, events.AnalysisAdded):
            self._analysis(event.analysis)

    def _labels(self, step: Step) -> None:
        labels = ["pinned"] if step.pinned else []
        if step.number:
            labels.append(f"thought {step.number}" + (f" of {step.total}" if step.total else ""))
        if step.stage:
            labels.append(f"stage {short(step.stage)}")
        if step.branch != MAIN:
            labels.append(f"branch {short(step.branch)}")
        if step.label:
            labels.append(f"label {short(step.label)}")
        if step.confidence is not None:
            labels.append(f"confidence {step.confidence:g}")
        if step.tags:
            labels.append(f"tags {', '.join(step.tags)}")
        if labels:
            self._screen.line((" · ".join(labels), "quiet"), lead=_INDENT, hang=_HANG)
        for axiom in step.axioms:
            self._fact("axiom", axiom)
        for assumption in step.challenged:
            self._fact("challenges", assumption)
        for source in step.sources:
            self._fact("source", citation(source))
            if "excerpt" in source:
                self._screen.quote((source["excerpt"], "quiet"), lead=_HANG)

    def _links(self, history: History, step: Step) -> None:
        for field, target in step.links():
            verb = "rewinds to before" if field == "supersedes" and step.rewinds else field
            self._reference(
                history, (verb.replace("_", " "), _LINK_STYLES.get(field, "quiet")), target
            )
        if step.merges:
            self._fact("merges branch", short(step.merges), "good")
        if step.abandons:
            self._fact("abandons branch", short(step.abandons), "bad")

    def _completion(self, history: History, completion: Completion) -> None:
        for field, value in completion.items():
            texts = [str(text) for text in (value if isinstance(value, list) else [value]) if text]
            if field == "evidence_step_ids":
                for step_id in texts:
                    self._reference(history, ("evidence", "quiet"), step_id)
            elif texts:
                self._screen.line((field.replace("_", " "), "name"), lead=_INDENT)
                for text in texts:
                    self._screen.quote("- " if isinstance(value, list) else "", text, lead=_INDENT)

    def _analysis(self, analysis: Analysis) -> None:
        about = f"{analysis['stage']} of {analysis['step']} by {short(analysis['model'])}"
        self._fact(f"{about}, not the agent's own reasoning", "", "model")
        self._screen.quote((analysis["text"], "model"), lead=_INDENT)
        if usage := analysis.get("usage"):
            self._fact("usage", ", ".join(f"{name} {count:,}" for name, count in usage.items()))

    def _circumstances(self, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, events.Refused):
            self._fact(event.error["code"], event.error.get("message", ""), "bad")
        if entry.session_id:
            count = getattr(event, "step_count", None)
            size = "" if count is None else f", {counted(count, 'step')}"
            self._fact("session", short(entry.session_id, 64) + size)
        if arguments := _arguments(entry, 300):
            self._fact("arguments", arguments)
        if isinstance(event, events.TailRecovered | events.LogRepaired):
            for sentence in losses(event.recovery):
                self._fact("", sentence)
        if isinstance(event, events.TextErased):
            self._fact("text in", erased_parts(event))
            self._fact("former head", event.former_head)
        for warning in entry.warnings or ():
            self._fact("warning", warning, "caution")

    def _reference(self, history: History, verb: Span, step_id: str, remark: str = "") -> None:
        if target := history.by_id.get(step_id):
            text = short(target.text)
        elif ":" in step_id:
            text = short(self._foreign_text(step_id) or "(not in this store)")
        else:
            text = "(lost in a repair)"
        spans: list[Span] = [verb, (f" {step_id}", "strong"), (remark, verb[1])]
        self._screen.line(*spans, (f"  {text}", "quiet"), lead=_INDENT, cut=True)

    def _fact(self, label: str, value: str, style: Style = "quiet") -> None:
        gap = " " if label and value else ""
        self._screen.line((label, style), gap + value, lead=_INDENT, hang=_HANG)


def _stamp(entry: Entry) -> str:
    client = f"{short(entry.client, 40)} · " if entry.client else ""
    author = entry.author or {"role": "agent"}
    if author["role"] == "person":
        is_signed = any(step.person for step in events.steps_in(entry.event))
        client = "" if is_signed else f"{person_label(author)} · "
    elif "id" in author:  # the end of an id is what tells a sub-agent from its parent
        caller = author["id"] if len(author["id"]) <= 12 else f"…{author['id'][-8:]}"
        client += f"caller {caller} · "
    return f"{local_time(entry.at)}  {client}{short(entry.tool, 40)}"


def _arguments(entry: Entry, limit: int = 100) -> str:
    given = entry.arguments or ""
    if isinstance(given, dict):  # long ones are stored as the start of their JSON
        given = " ".join(
            f"{name}={orjson.dumps(value).decode()}"
            for name, value in given.items()
            if name != "session_id"
        )
    return short(str(given), limit)
