"""The only way into a store. Other packages import these names, and nothing below them."""

from seqthink.journal.api import Journal
from seqthink.journal.calls import Call, CallResult, request_for, request_for_steps
from seqthink.journal.checking import Verdict, check_log
from seqthink.journal.erasure.eraser import Erasure
from seqthink.journal.explaining import Citation
from seqthink.journal.finder import Hit
from seqthink.journal.folder import Manifest, restore_backup
from seqthink.journal.index.catalog import SessionSummary
from seqthink.journal.index.vectors import VectorCache, similarity
from seqthink.journal.index.words import Match
from seqthink.journal.installing import CheckedLog, checked_records
from seqthink.journal.raw_logs import LogSource, StoredLog
from seqthink.journal.validation import check_step
from seqthink.journal.writing import Warn, Write
from seqthink.storage.location import store_root

__all__ = [
    "Call",
    "CallResult",
    "CheckedLog",
    "Citation",
    "Erasure",
    "Hit",
    "Journal",
    "LogSource",
    "Manifest",
    "Match",
    "SessionSummary",
    "StoredLog",
    "VectorCache",
    "Verdict",
    "Warn",
    "Write",
    "check_log",
    "check_step",
    "checked_records",
    "request_for",
    "request_for_steps",
    "restore_backup",
    "similarity",
    "store_root",
]
