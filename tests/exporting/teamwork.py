"""A session that a person steered, and that builds on one session and is judged by another."""

from seqthink.write.calls import Call

PERSON = Call("note", person={"role": "person", "name": "Reviewer"})


def record(journal):
    """Returns the ids of the earlier session, this one and the later one."""
    earlier = journal.create_session("Why is checkout slow?")
    add = journal.add_step
    add(earlier, "The tax service answers in 900 ms at the 95th percentile.", kind="evidence")
    add(earlier, "Tax rates change at most once a day.", kind="assumption")
    add(earlier, "A second tax vendor would be faster.", kind="hypothesis")
    add(earlier, "An unrelated note about the database.")

    own = journal.create_session("Cache tax rates at checkout")
    add(own, "Never cache a customer's address.", kind="constraint", pinned=True, call=PERSON)
    add(own, "A stale rate may reach an invoice.", kind="risk")
    grounds = [f"{earlier}:s1", f"{earlier}:s2"]
    add(own, "Cache rates by postcode for an hour.", kind="decision", based_on=grounds)
    add(own, "The second vendor takes 1,400 ms.", kind="evidence", refutes=f"{earlier}:s3")
    add(own, "All tests pass.", kind="evidence", resolves="s2")
    add(own, "Three invoice tests fail on CI.", retracts="s5", call=PERSON)
    add(own, "Warm the cache at deploy.", kind="next_action")

    later = journal.create_session("Wrong tax on some invoices")
    add(later, "One state changed its rate twice today.", kind="evidence", refutes=f"{earlier}:s2")
    add(later, "The deploy now warms the cache.", resolves=f"{own}:s7")
    return earlier, own, later
