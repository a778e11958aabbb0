"""What cache/ holds, and all SQL. The index is derived, and is rebuilt if it is deleted."""
