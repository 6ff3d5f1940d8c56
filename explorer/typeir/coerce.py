"""`type_of`: the type IR of whatever a user may give as a type."""

from __future__ import annotations

from explorer.errors import LayoutError
from explorer.typeir import host
from explorer.typeir.composites import brief
from explorer.typeir.scalars import Type


def type_of(thing: object) -> Type:
    """The type IR of a `Type`, a NumPy dtype, a ctypes type, or anything with `__type_ir__()`."""
    if isinstance(thing, Type):
        return thing
    if not isinstance(thing, type) and hasattr(thing, "__type_ir__"):
        found = thing.__type_ir__()
    else:
        found = host.type_of(thing)
    if not isinstance(found, Type):
        raise LayoutError(
            f"{brief(thing)} is not a type",
            help="build one with `types.struct`, or read one from a file with `read_types`",
        )
    return found
