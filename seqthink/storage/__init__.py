"""Logs on a disk: their line format, locking, recovery and backups."""
