"""Every stated limit. A call that exceeds one is refused, with a message that names it."""

NOTE_CHARS = 100_000
TITLE_CHARS = 500
BATCH_STEPS = 50
SESSION_STEPS = 1_000_000
REQUEST_BYTES = 4 * 1024 * 1024
NESTING = 64
LARGEST_COUNT = 2**53 - 1  # exact in JavaScript, and within SQLite's integers
IMPORT_BYTES = 256 * 1024 * 1024
SHARED_FILE_BYTES = 16 * 1024 * 1024
CONTINUED_SESSIONS = 1000  # how often one line of work can change hands
SOURCE_FILE_BYTES = 2 * 1024 * 1024
AUDITED_ARGUMENT_BYTES = 2048
YEARS = range(1970, 9999)  # every system can show these in every time zone
EMBEDDED_STEPS = 2000  # a session's latest steps, which are compared by meaning
LOCK_WAIT_SECONDS = 5.0

# Defaults that a flag can change.
CACHE_MB = 100
LISTED_THOUGHTS = 500
DRAIN_MS = 10_000
