"""Recording the work that steps are written beside, so that it can be traced later."""

import os
from collections.abc import Sequence

from seqthink.domain.steps import Step
from seqthink.domain.work import Stretch, WorkMark, sampled
from seqthink.read.view import View
from seqthink.repo.commits import uncommitted
from seqthink.repo.project import storable


def may_come_back(step: Step) -> bool:
    """A passing thought reaches no later task, so it is not worth a look at the whole work tree."""
    return step.kind != "note" or bool(step.sources or step.pinned or step.judges)


def work_mark(
    view: View, before: WorkMark | None, steps: Sequence[Step], *, with_edits: bool
) -> WorkMark | None:
    """`before` is the session's latest mark. None outside git."""
    checkout = view.project and view.project.checkout
    if not (checkout and view.holding):
        return {} if checkout else None
    here = view.holding.position
    mark: WorkMark = {"tree": storable(checkout.root), "commit": here.commit}
    if here.branch:
        mark["branch"] = here.branch
    # In the middle of a rebase or a merge, the files hold other people's changes.
    if not with_edits or checkout.commit() != here.commit or checkout.is_merging():
        has_stood_still = before and before | {"edits": []} == mark | {"edits": []}
        return before if has_stood_still else mark
    # Files that git does not know count only if they are cited. Most are no part of any work.
    prints = (source.get("fingerprint") for step in steps for source in step.sources)
    cited = {each["path"] for each in prints if each}
    earlier = {edit["path"] for edit in (before or {}).get("edits", ())}
    changes = uncommitted(checkout.root, here.commit, cited | earlier)
    if changes and (head := view.holding.tracer.patches(Stretch(0, mark, 0, 0), [here.commit])):
        changes = {
            path: lines
            for path, lines in changes.items()
            if path in cited or not _is_older(checkout.root, path, head[here.commit].time)
        }
    if edits := sampled(changes):
        mark["edits"] = [{"path": path, "lines": [*lines]} for path, lines in edits.items()]
    return mark


def _is_older(root: str, path: str, moment: int) -> bool:
    """An edit that the last commit passed over, such as a local setting, is seldom a task's."""
    try:
        return os.lstat(os.path.join(root, path)).st_mtime < moment
    except (OSError, ValueError):
        return False
