"""What a session looks like: projections over its steps. Pure, like the domain."""
