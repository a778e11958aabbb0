"""An investigation of 37 steps, written as an agent writes one: no stages, and long texts."""

from seqthink.domain.steps import Step

TITLE = (
    "Find out why some customers were charged twice for one order after Tuesday's deploy, "
    "stop it without changing the public checkout API, and refund everyone affected"
)
FILES = (
    "billing/charge.py",
    "billing/gateway.py",
    "billing/keys.py",
    "billing/worker.py",
    "billing/webhooks.py",
    "config/queue.yaml",
    "tests/test_charge.py",
)


def _step(kind, text, sources=(), **links):
    return Step(text, kind, sources=list(sources), **links)


STEPS = [
    _step("constraint", "`POST /checkout` must not change: old mobile apps cannot be updated."),
    _step("constraint", "No refund goes out before finance has approved the list."),
    _step(
        "observation",
        "Support has 41 reports of double charges, all since the deploy on Tuesday at 14:10. "
        "Each order has two charges of the same amount.",
    ),
    _step("observation", "Baseline is about 2 duplicates a week, going by the support tickets."),
    _step(
        "hypothesis",
        "Customers press Pay twice, because the redesigned button is no longer disabled while "
        "the request is in flight.",
        based_on=["s3"],
        confidence=0.6,
    ),
    _step("decision", "Disable the Pay button until the response arrives.", based_on=["s5"]),
    _step("next_action", "Look for two checkout requests per affected order.", based_on=["s5"]),
    _step(
        "evidence",
        "I went through the load balancer's access log for all 41 reported orders, from an hour "
        "before each charge to an hour after it, including requests that ended in an error or "
        "were closed by the client. Every one of them has exactly one checkout request, so the "
        "second charge starts on our side.",
        refutes=["s5"],
        resolves=["s7"],
    ),
    _step(
        "observation",
        "Corrected baseline: the ledger shows none in the 90 days before the deploy. Those "
        "tickets were about card holds, which is a different thing.",
        supersedes="s4",
    ),
    _step(
        "hypothesis",
        "The gateway delivers its `payment.authorized` webhook twice, and we capture on each.",
        ["billing/webhooks.py:30-52"],
        based_on=["s8"],
    ),
    _step(
        "option",
        "Remember webhook event ids in Redis for a day, and drop repeats.",
        branch="dedupe-webhooks",
        forks_from="s10",
        based_on=["s10"],
    ),
    _step("risk", "Redis evicts keys under load.", branch="dedupe-webhooks", based_on=["s11"]),
    _step(
        "evidence",
        "The webhook handler only updates the order's status and never calls the gateway. The "
        "two charges also have different authorization ids, so they are two separate requests.",
        ["billing/webhooks.py:30-52"],
        refutes=["s10"],
    ),
    _step(
        "note",
        "Dropping repeated webhooks would not have prevented any of the 41.",
        based_on=["s13"],
        abandons="dedupe-webhooks",
    ),
    _step("observation", "The second charge always comes 30 to 31 seconds after the first."),
    _step(
        "hypothesis",
        "The HTTP client times out after 30 seconds and sends the charge again.",
        based_on=["s15"],
    ),
    _step("question", "Which of our timeouts are set to 30 seconds?", based_on=["s15"]),
    _step(
        "evidence",
        "Only the queue's visibility timeout is 30 seconds. The HTTP client waits for 60.",
        ["config/queue.yaml:12", "billing/gateway.py:18"],
        resolves=["s17"],
    ),
    _step(
        "hypothesis",
        "The job queue times out after 30 seconds and runs the charge again.",
        based_on=["s15", "s18"],
        supersedes="s16",
        confidence=0.85,
    ),
    _step("next_action", "Reproduce it with a gateway stub that takes 35 s.", based_on=["s19"]),
    _step(
        "evidence",
        "With the slow stub, a second worker takes the job at 30.0 s and both charge the card. "
        "That happened in 20 of 20 runs.",
        ["tests/test_charge.py:80-104"],
        confirms=["s19"],
        resolves=["s20"],
    ),
    _step(
        "question",
        "Jobs have always been redelivered. Why does the gateway no longer reject the repeat?",
        based_on=["s9", "s21"],
    ),
    _step(
        "evidence",
        "Tuesday's deploy moved the idempotency key from the order to the attempt:\n\n"
        "key = f'{order.id}:{uuid4()}'\n\nSo a redelivered job looks like a new charge.",
        ["billing/keys.py:9-14"],
        resolves=["s22"],
    ),
    _step(
        "observation",
        "That change had a purpose: with one key per order, a customer whose card was declined "
        "got the cached decline again after entering another card.",
        ["billing/keys.py:5-8"],
    ),
    _step("option", "Revert to one key per order.", based_on=["s23"]),
    _step("option", "Raise the visibility timeout to five minutes.", based_on=["s19"]),
    _step("option", "Derive the key from the order and the payment method.", based_on=["s24"]),
    _step(
        "evidence",
        "A worker that is killed mid-charge, as in every deploy, has its job redelivered whatever "
        "the timeout is. A longer timeout would only make the duplicates rarer and later.",
        ["billing/worker.py:61-70"],
        refutes=["s26"],
    ),
    _step("assumption", "The gateway remembers an idempotency key for 24 hours."),
    _step(
        "decision",
        "Derive the idempotency key from the order id and the payment method id. A redelivered "
        "job then repeats the key, and a new card gets a new one.",
        [f"{name}:{10 + place}-{20 + place}" for place, name in enumerate(FILES[:6])],
        based_on=["s1", "s19", "s21", "s23", "s24", "s27", "s28", "s29"],
        resolves=["s25", "s27"],
    ),
    _step("next_action", "Change the key, and keep the slow stub as a test.", based_on=["s30"]),
    _step(
        "evidence",
        "The slow stub now gives one charge in 200 of 200 runs, and a second card still works "
        "after a decline. All 412 tests pass.",
        ["tests/test_charge.py:80-118"],
        confirms=["s30"],
        resolves=["s31"],
    ),
    _step("evidence", "The ledger has 187 duplicates worth 9,340 EUR; only 41 were reported."),
    _step(
        "decision",
        "Refund from the ledger's list, not from the tickets.",
        based_on=["s2", "s33"],
    ),
    _step("next_action", "Send finance the list of 187 refunds.", based_on=["s34"]),
    _step("risk", "A job replayed from the dead-letter queue after a day would charge again."),
    _step("question", "Do subscription renewals build their key in the same way?"),
]
COMPLETION = {
    "outcome": "Fixed: a charge's idempotency key is stable again, so a redelivered job cannot "
    "charge twice. 187 customers are owed a reimbursement.",
    "rationale": "Slow gateway calls outlast the queue's 30-second timeout, so the job runs twice. "
    "That was harmless until Tuesday's deploy put a random part into the key.",
    "evidence_step_ids": ["s16", "s21", "s23", "s32"],
    "rejected_options": ["Reverting the key, which would bring back the cached declines."],
    "next_actions": ["Watch the ledger for duplicates for a week after the release."],
}


def record(journal, project):
    for name in FILES:
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("".join(f"{name} {n}\n" for n in range(120)))
    session = journal.create_session(TITLE)
    for step in STEPS:
        journal.add_steps(session, [step])
    journal.finalize_session(session, COMPLETION)
    return session
