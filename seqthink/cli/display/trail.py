"""The audit trail: an entry for each event, with what followed from it at the time."""

from collections.abc import Sequence

import orjson

from seqthink.cli.display.phrases import (
    citation,
    few,
    heading,
    local_time,
    losses,
    short,
    step_name,
    zone_note,
)
from seqthink.cli.display.screen import Screen, Span, Style
from seqthink.domain.events import Analysis, Completion, Event
from seqthink.domain.history import History
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.views.status import recheck_reasons
from seqthink.views.text import counted

_INDENT = "    "
_HANG = _INDENT + "  "
_RECHECKS_SHOWN = 8
_QUIET = {"read": "read", "retried": "retry, answered as before", "exported": "exported"}
_HEADLINES: dict[str, Span] = {
    "session_created": ("session created", "good"),
    "history_replaced": ("HISTORY REPLACED", "caution"),
    "session_finalized": ("FINALIZED", "good"),
    "analysis_added": ("MODEL OUTPUT", "model"),
    "imported": ("imported", "name"),
    "refused": ("REFUSED", "alarm"),
    "tail_recovered": ("RECOVERED", "alarm"),
    "log_repaired": ("REPAIRED", "alarm"),
    "session_deleted": ("DELETED", "alarm"),
}
_LINK_STYLES: dict[str, Style] = {"refutes": "bad", "confirms": "good", "resolves": "good"}


class Trail:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._begun = False
        self._after_quiet = False

    def show(self, event: Event, session: Session | None, receipt: Receipt | None) -> None:
        """`session` has just taken the event in. The store-level log has none."""
        if not self._begun:
            self._begin(session)
        quiet = event["type"] in _QUIET
        if not (quiet and self._after_quiet):
            self._screen.write("")
        self._after_quiet = quiet
        if quiet:
            self._quiet_entry(event)
            return
        steps = receipt.steps if receipt else ()
        self._headline(event, steps)
        if "project" in event:
            mark = event["project"]
            self._fact("in", mark["path"] + (f" on {mark['branch']}" if "branch" in mark else ""))
        if session:
            self._work(event, session.history, steps, receipt.recheck if receipt else ())
        self._circumstances(event)

    def _begin(self, session: Session | None) -> None:
        self._begun = True
        if session:
            heading(self._screen, session, f"begun {local_time(session.created_at)}", zone_note())
        else:
            self._screen.line(("Calls outside a session", "strong"), (f" · {zone_note()}", "quiet"))

    def _quiet_entry(self, event: Event) -> None:
        parts = [f"#{event['seq']}", _stamp(event), _QUIET[event["type"]]]
        parts += filter(None, [short(event.get("session_id", ""), 64), _arguments(event)])
        self._screen.line(("  ".join(parts), "quiet"), cut=True)

    def _headline(self, event: Event, steps: Sequence[Step]) -> None:
        if event["type"] in _HEADLINES:
            what = [_HEADLINES[event["type"]]]
        elif len(steps) == 1:
            what = step_name(steps[0])
        else:
            what = [(counted(len(steps), "step"), "name")]
        number: Span = (f"#{event['seq']}", "caution")
        self._screen.line(number, f"  {_stamp(event)}  ", *what, hang=_INDENT)

    def _work(
        self, event: Event, history: History, steps: Sequence[Step], flagged: Sequence[str]
    ) -> None:
        if event["type"] == "history_replaced":
            self._fact("", "The steps above no longer count. They stay in the log.")
        for step in steps:
            if len(steps) > 1 or event["type"] != "steps_added":
                self._screen.line(*step_name(step), lead=_INDENT)
            self._screen.quote(step.text, lead=_INDENT)
            self._labels(step)
            self._links(history, step)
        for step_id in flagged[:_RECHECKS_SHOWN]:
            why = "; ".join(recheck_reasons(history, step_id))
            self._reference(history, ("=> recheck", "caution"), step_id, f" ({why})")
        if len(flagged) > _RECHECKS_SHOWN:
            self._fact("=> recheck", few(flagged[_RECHECKS_SHOWN:]), "caution")
        if "completion" in event:
            self._completion(history, event["completion"])
        if "analysis" in event:
            self._analysis(event["analysis"])

    def _labels(self, step: Step) -> None:
        labels = []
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

    def _circumstances(self, event: Event) -> None:
        if "error" in event:
            self._fact(event["error"]["code"], event["error"].get("message", ""), "bad")
        if "session_id" in event:
            size = f", {counted(event['step_count'], 'step')}" if "step_count" in event else ""
            self._fact("session", short(event["session_id"], 64) + size)
        if arguments := _arguments(event, 300):
            self._fact("arguments", arguments)
        if event["type"] in ("tail_recovered", "log_repaired"):
            for sentence in losses(event["recovery"]):
                self._fact("", sentence)
        for warning in event.get("warnings", ()):
            self._fact("warning", warning, "caution")

    def _reference(self, history: History, verb: Span, step_id: str, remark: str = "") -> None:
        target = history.by_id.get(step_id)
        text = short(target.text) if target else "(lost in a repair)"
        spans: list[Span] = [verb, (f" {step_id}", "strong"), (remark, verb[1])]
        self._screen.line(*spans, (f"  {text}", "quiet"), lead=_INDENT, cut=True)

    def _fact(self, label: str, value: str, style: Style = "quiet") -> None:
        gap = " " if label and value else ""
        self._screen.line((label, style), gap + value, lead=_INDENT, hang=_HANG)


def _stamp(event: Event) -> str:
    client = f"{short(event['client'], 40)} · " if "client" in event else ""
    return f"{local_time(event['at'])}  {client}{short(event['tool'], 40)}"


def _arguments(event: Event, limit: int = 100) -> str:
    given = event.get("arguments") or ""
    if isinstance(given, dict):  # long ones are stored as the start of their JSON
        given = " ".join(
            f"{name}={orjson.dumps(value).decode()}"
            for name, value in given.items()
            if name != "session_id"
        )
    return short(str(given), limit)
