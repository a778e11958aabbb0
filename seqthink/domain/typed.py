"""`TypedDict` and its helpers. Take them from here: a hook cannot afford typing_extensions."""

import sys

if sys.version_info >= (3, 11):
    from typing import NotRequired, TypedDict, is_typeddict
else:
    from typing_extensions import NotRequired, TypedDict, is_typeddict

__all__ = ["NotRequired", "TypedDict", "is_typeddict"]
