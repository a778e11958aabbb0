"""What the clients' hooks share. Each client's own module translates its events and replies."""
