"""What a kernel takes from Python, and the guards that recompile it when any of that changes.

The front end tells the `recorder` of each read. The `reader` works out what the read depends on,
walking the `bytecode` of plain functions and following `uses` of whole values. The `watchlist`
turns what is found into `guards`. None of them runs the user's functions.
"""

from explorer.frontend.captures.guards import (
    Guard,
    Handle,
    fingerprint,
    handle,
    is_a,
    is_constant,
)
from explorer.frontend.captures.python_objects import (
    MISSING,
    is_container,
    is_library,
    items_of,
    own_attributes,
)
from explorer.frontend.captures.recorder import Captures

__all__ = [
    "MISSING",
    "Captures",
    "Guard",
    "Handle",
    "fingerprint",
    "handle",
    "is_a",
    "is_constant",
    "is_container",
    "is_library",
    "items_of",
    "own_attributes",
]
