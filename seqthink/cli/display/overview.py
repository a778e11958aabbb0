"""A project's status, drawn for a terminal."""

from collections.abc import Sequence

from seqthink.cli.display.phrases import short, signature, work_tree
from seqthink.cli.display.screen import Screen, Span
from seqthink.clock import now
from seqthink.domain.redaction import without_secrets
from seqthink.domain.text import ago, by_person, counted, from_repository, whereabouts
from seqthink.repo.project import Project
from seqthink.views.overview import ProjectStatus, SessionWork, StepItem

_ITEMS_SHOWN, _TEXT_CHARS = 5, 200
_INDENT = "    "


def show_status(screen: Screen, status: ProjectStatus, project: Project | None) -> None:
    branch = f" on {short(without_secrets(status['branch']))}" if status["branch"] else ""
    place = work_tree(project) if project else "Outside any project"
    screen.line((place, "strong"), (branch, "quiet"))
    if status["pinned"]:
        _heading(screen, "Pinned")
        for item in status["pinned"]:
            _show_item(screen, item, lead="  ")

    _heading(
        screen,
        counted(status["open_count"], "open session") if status["open"] else "No open session",
    )
    for work in status["open"]:
        _show_session(screen, work, "written")
        _show_items(screen, work, "recheck", work["rechecks"])
        for noun, items in (("next action", work["next_actions"]), ("question", work["questions"])):
            _show_items(screen, work, noun, [i for i in items if "recheck" not in i])
    if more := status["open_count"] - len(status["open"]):
        advice = "--limit shows them, and `seqthink close --older-than 7d` closes the idle ones."
        screen.line((f"… and {more:,} more. {advice}", "quiet"), lead="  ")

    if status["merged"]:
        _heading(screen, "Merged, and not finalized")
        for work in status["merged"]:
            _show_session(screen, work, "written")
        screen.line(("`seqthink close SESSION` finalizes one.", "quiet"), lead="  ")

    if status["not_shared"]:
        _heading(screen, "Not shared")
        for each in status["not_shared"]:
            screen.line(
                (each["session_id"], "name"), f"  {short(each['title'])}", lead="  ", cut=True
            )
        screen.line(("`seqthink share SESSION` tells other clones.", "quiet"), lead="  ")

    if status["left_open"]:
        _heading(screen, "Left open by finalized sessions")
    for work in status["left_open"]:
        _show_session(screen, work, "finalized")
        _show_items(screen, work, "next action", work["next_actions"])
        _show_items(screen, work, "question", work["questions"])
    if status["more_left_open"]:
        screen.line(("… and older ones. --limit shows them.", "quiet"), lead="  ")


def _heading(screen: Screen, title: str) -> None:
    screen.line()
    screen.line((title, "strong"))


def _show_session(screen: Screen, work: SessionWork, last_write: str) -> None:
    title: Span = (short(work["title"], 500), "strong")
    screen.line((work["session_id"], "name"), "  ", title, lead="  ", hang=_INDENT)
    author = work["author"]
    agent = f"by {short(work['client'], 40)}" if work["client"] else "by an agent"
    if author and "shared_by" in author:
        agent = from_repository(author["shared_by"], is_incomplete="incomplete" in author)
    facts = [
        work["branch"] and f"on {short(without_secrets(work['branch']), 60)}",
        by_person(author) if author and author["role"] == "person" else agent,
        counted(work["step_count"], "step"),
        work["written_at"] and f"{last_write} {ago(work['written_at'], now())}",
        "a completed chain" if work["completed"] else "",
    ]
    screen.line((" · ".join(filter(None, facts)), "quiet"), lead=_INDENT)
    if "problem" in work:
        screen.line((work["problem"], "alarm"), lead=_INDENT)


def _show_items(screen: Screen, work: SessionWork, noun: str, items: Sequence[StepItem]) -> None:
    for item in items[-_ITEMS_SHOWN:]:
        _show_item(screen, item, lead=_INDENT)
    if (more := len(items) - _ITEMS_SHOWN) > 0:
        rest = f"… and {counted(more, f'earlier {noun}')}: seqthink resume {work['session_id']}"
        screen.line((rest, "quiet"), lead=_INDENT)


def _show_item(screen: Screen, item: StepItem, lead: str) -> None:
    name: Span = (item["id"], "strong") if item["id"] else ("outcome's", "quiet")
    spans: list[str | Span] = [name, (f" {item['kind'].replace('_', ' ')}", "name")]
    spans += signature(item.get("author"))
    if "recheck" in item:
        spans.append((f" [recheck: {'; '.join(item['recheck'])}]", "caution"))
    if "applies" in item:
        spans.append((f" ({whereabouts(item['applies'])})", "caution"))
    if "origin" in item and ":" in (item["id"] or ""):  # a session says it once for its own steps
        spans.append((f" ({item['origin']})", "quiet"))
    screen.line(*spans, f"  {short(item['text'], _TEXT_CHARS)}", lead=lead, hang=lead + "  ")
