"""Ways to look at a session, computed from its steps. Like the domain, they do no I/O."""
