"""Readers of other tools' stores and exports.

The modules live in the top-level `migrations/` folder. A wheel carries them here; in a checkout
that folder joins this package's path. mypy does not run this code, so it finds them through the
link in tests/as_shipped/.
"""

import os

_HERE = os.path.dirname(__file__)
_CHECKOUT = os.path.dirname(os.path.dirname(_HERE))
if os.path.isfile(os.path.join(_CHECKOUT, "pyproject.toml")):
    __path__.append(os.path.join(_CHECKOUT, "migrations"))
