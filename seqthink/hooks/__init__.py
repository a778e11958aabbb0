"""What a client's hook runs. It starts after every tool, so it imports only the read side."""
