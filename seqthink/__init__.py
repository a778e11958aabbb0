"""A thinking journal for coding agents. docs/python-api.md describes the public names."""

from importlib import import_module
from typing import TYPE_CHECKING

from seqthink._version import __version__
from seqthink.domain.errors import JournalError

if TYPE_CHECKING:
    from seqthink.api import Journal
    from seqthink.domain.steps import Step
    from seqthink.exporting.project import project_page
else:
    # These load on first use, so that a command can prepare for its imports.
    def __getattr__(name):
        modules = {
            "Journal": "seqthink.api",
            "Step": "seqthink.domain.steps",
            "project_page": "seqthink.exporting.project",
        }
        if name not in modules:
            raise AttributeError(f"module 'seqthink' has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = ["Journal", "JournalError", "Step", "__version__", "project_page"]
