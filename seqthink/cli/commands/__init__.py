"""The commands. `seqthink.cli` lists them, and imports only the one that runs."""
