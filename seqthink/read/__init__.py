"""Every read: of one session, or of what the project knows. It takes no lock and writes no log."""
