"""Looking after the store: deleting, erasing, repairing, backing up, installing and sharing."""
