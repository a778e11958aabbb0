"""Statuses and rechecks across sessions, against a recomputation that remembers nothing."""

import random
import shutil
from functools import cache

import pytest

from seqthink import Journal, JournalError, Step
from seqthink.domain.references import Viewpoint, reference
from tests.exhaustive import sampled

KINDS = ["note", "note", "decision", "option", "next_action", "evidence", "risk"]
GRAVITY = ["live", "resolved", "superseded", "abandoned", "refuted", "retracted"]


def naive(steps):
    """Each step's status, closer and recheck causes. `steps` are qualified, in order of writing."""
    place = {step.id: at for at, step in enumerate(steps)}
    by_id = {step.id: step for step in steps}

    @cache
    def counts(step_id):
        return not any(step_id in s.retracts and counts(s.id) for s in steps)

    counting = [step for step in steps if counts(step.id)]
    status = dict.fromkeys(by_id, ("live", None))
    fell_at, corrected = {}, {step.id: set() for step in steps}
    for step in counting:
        closings = [("resolved", target) for target in step.resolves]
        closings += [("refuted", target) for target in step.refutes]
        closings += [("superseded", step.supersedes)] * bool(step.supersedes)
        on_branch = [
            s
            for s in steps[: place[step.id]]
            if (s.id.split(":")[0], s.branch) == (step.id.split(":")[0], step.abandons)
            and status[s.id][0] == "live"
            and s.id not in step.resolves
        ]
        kept = [
            s
            for s in on_branch
            if s.kind in ("evidence", "risk") or (s.id in step.based_on and s.kind != "option")
        ]
        dropped = [s.id for s in on_branch if s not in kept]
        for ground in {s.id for s in kept} & {*step.based_on}:
            corrected[ground] |= {*dropped}
        closings += [("abandoned", target) for target in dropped]
        closings += [("retracted", target) for target in step.retracts]
        for new, target in closings:
            if GRAVITY.index(new) > GRAVITY.index(status[target][0]):
                status[target] = (new, step.id)
            if new != "resolved":
                fell_at.setdefault(target, place[step.id])
                corrected[step.id].add(target)
    own = {step.id: {t for t, at in fell_at.items() if t in corrected[step.id]} for step in steps}
    refuted = {target for step in counting for target in step.refutes}

    @cache
    def causes(step_id):
        step = by_id[step_id]
        if step.kind == "evidence" or not counts(step_id):
            return frozenset()
        closed_itself = {t for t in own[step_id] if place[t] < place[step_id]} & acted_on(step)
        grounds = {*step.based_on} - closed_itself
        found = {g for g in grounds if g in fell_at}.union(*map(causes, grounds)) - own[step_id]
        checks = [place[s.id] for s in counting if step_id in s.confirms and s.id not in refuted]
        return frozenset(f for f in found if fell_at[f] >= max(checks, default=0))

    def acted_on(step):
        abandoned = {t for t in own[step.id] if by_id[t].branch == step.abandons}
        return {*step.refutes, *step.retracts, step.supersedes, *abandoned}

    return {id_: (*status[id_], causes(id_) if status[id_][1] is None else set()) for id_ in by_id}


def seen(history, session_id, step_id):
    status, by = history.status(step_id)
    causes = history.rechecks.causes(step_id) if history.is_live(step_id) else ()
    return status, by and reference(session_id, by), {reference(session_id, c) for c in causes}


def by_session(journal, sessions):
    histories = {session_id: journal.load(session_id).history for session_id in sessions}
    return {
        reference(session_id, step.id): seen(history, session_id, step.id)
        for session_id, history in histories.items()
        for step in history.steps
    }


def draft(chance, session_id, written):
    def some(likelihood):
        picked = chance.sample(written, min(len(written), chance.choice([1, 1, 2])))
        return [step.id for step in picked if chance.random() < likelihood]

    own = [step for step in written if step.id.startswith(session_id)]
    refutes, aside = some(0.2), bool(own) and chance.random() < 0.3
    return Step(
        "text",
        chance.choice(KINDS),
        branch="b" if aside else "main",
        forks_from=own[0].id if aside else None,
        abandons="b" if not aside and chance.random() < 0.15 else None,
        based_on=some(0.7),
        refutes=refutes,
        resolves=some(0.1),
        confirms=[target for target in some(0.25) if target not in refutes],
        retracts=some(0.08),
        supersedes=next(iter(some(0.12)), None),
    )


@pytest.mark.parametrize("seed", sampled(range(12), every=4))
def test_statuses_and_rechecks_equal_a_naive_recomputation(store, seed):
    chance = random.Random(seed)
    servers = [Journal(store), Journal(store)]
    sessions = [servers[0].create_session(f"Task {number}") for number in range(4)]
    written, before = [], {}
    while len(written) < 30:
        session_id, journal = chance.choice(sessions), chance.choice(servers)
        try:
            receipt = journal.add_steps(session_id, [draft(chance, session_id, written)])
        except JournalError as error:
            assert error.code in ("INVALID_REFERENCE", "CONFLICT")
            continue
        step = Viewpoint(session_id).qualified(receipt.steps[0])
        written.append(step)
        expected = naive(written)
        gained = {
            id_ for id_, now in expected.items() if now[2] - before.get(id_, ("", "", set()))[2]
        }
        listed = {reference(session_id, id_) for id_ in receipt.recheck}
        # A retraction may also revive flagged steps in a third session, which it does not list.
        assert listed <= gained if step.retracts else listed == gained
        before = expected
        if chance.random() < 0.2:
            assert by_session(journal, sessions) == expected

    for _ in range(2):
        with Journal(store) as journal:
            assert by_session(journal, sessions) == expected
            for step in written:
                history = journal.reader.view().history([step.id])
                if step.id in history.by_id:  # else it is a plain note that nothing links to
                    assert seen(history, "", step.id) == expected[step.id]
        shutil.rmtree(store / "cache")
