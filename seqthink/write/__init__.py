"""Every write: prepared without a lock, and then appended under one."""
