"""What cache/ holds. All of it is derived from the logs, and is rebuilt if it is deleted."""
