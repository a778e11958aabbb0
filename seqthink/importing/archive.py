"""Reading the JSON archive that `exporting/formats/archive.py` writes."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from seqthink.domain.errors import bad_file, quoted
from seqthink.domain.events import Analysis, Completion, ProjectMark
from seqthink.domain.snapshot import Snapshot
from seqthink.domain.steps import Step
from seqthink.exporting.formats.archive import VERSION
from seqthink.journal import check_step
from seqthink.migrations.records import Count, check_version, checked, utc_time
from seqthink.views.status import StatusView


class _Archive(BaseModel):
    model_config = ConfigDict(strict=True)

    session_id: str
    title: str
    session_version: Count
    created_at: str
    written_at: str | None = None
    opened_by: str | None = None
    last_step: Count = 0
    project: ProjectMark | None = None
    project_paths: list[str] = Field(default_factory=list)
    completion: Completion | None = None
    reopened: bool = False
    steps: list[dict[str, Any]]
    analyses: list[Analysis] = Field(default_factory=list)


def from_archive(document: dict[str, Any]) -> Snapshot:
    """Statuses and the head hash are not read, because replay derives them again."""
    check_version(document.get("version"), [VERSION], "UNSUPPORTED_SCHEMA")
    archive = checked(_Archive, document, "the archive")
    analyses: dict[str, list[Analysis]] = {}
    for analysis in archive.analyses:
        analyses.setdefault(analysis["step"], []).append(analysis)
    return Snapshot(
        id=archive.session_id,
        title=archive.title,
        created_at=_time(archive.created_at),
        version=archive.session_version,
        steps=[_step(record, place) for place, record in enumerate(archive.steps, 1)],
        completion=archive.completion,
        reopened=archive.reopened,
        written_at=archive.written_at and _time(archive.written_at),
        opened_by=archive.opened_by,
        last_step=archive.last_step,
        analyses=analyses,
        project=archive.project,
        project_paths=archive.project_paths,
    )


def _time(written: str) -> str:
    """Another program may spell times differently. A value that is no time is refused later."""
    return utc_time(written) or written


def _step(record: dict[str, Any], place: int) -> Step:
    fields = {key: value for key, value in record.items() if key not in StatusView.__annotations__}
    try:
        if unknown := sorted(fields.keys() - Step._fields):
            raise ValueError(f"a step has no {quoted(unknown[0])}")
        if "text" not in fields:
            raise ValueError("it has no text")
        step = Step(**fields)
        step = step._replace(at=_time(step.at))
        check_step(step)
    except ValueError as error:
        raise bad_file(f"step {place} of the archive is malformed: {error}. Mend it.") from None
    return step
