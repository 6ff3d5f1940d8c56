"""`dataclass`: a struct type that is written as a class."""

from __future__ import annotations

import inspect
import typing
from typing import Any, ClassVar

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.language.compound import StructType
from explorer.language.private_names import as_written
from explorer.language.source import user_frame
from explorer.language.traced import describe


def dataclass(cls: type) -> Any:
    """Make a struct type of a class: its annotations are the members, and its methods stay.

    It inherits methods and constants from any class, and members from struct types, which go first.
    """
    if not isinstance(cls, type):
        raise KernelTypeError(f"`dataclass` takes a class, not {describe(cls)}")
    members = _inherited_members(cls)
    for name, annotation in _own_annotations(cls).items():
        if ClassVar not in (annotation, typing.get_origin(annotation)):
            members[name] = annotation
    for name in members:
        if any(name in vars(each) for each in cls.__mro__):
            raise KernelSyntaxError(
                f"member `{name}` of `{cls.__name__}` cannot have a default",
                help="members start as zero; a method or a constant needs a name of its own",
            )
    return StructType(members, name=as_written(cls.__name__), cls=cls)


def _own_annotations(cls: type) -> dict[str, Any]:
    annotations = inspect.get_annotations(cls)
    if any(isinstance(each, str) for each in annotations.values()):
        # Postponed annotations may name what is local to the place of definition.
        names = {**user_frame().f_locals, **vars(cls)}
        return inspect.get_annotations(cls, locals=names, eval_str=True)
    return annotations


def _inherited_members(cls: type) -> dict[str, Any]:
    """The members of the struct types that a class derives from, in Python's dataclass order."""
    # Python keeps a class's bases here as they were written, if some of them were not classes.
    written = [base for each in cls.__mro__ for base in vars(each).get("__orig_bases__", ())]
    declared = {base._class: base._declared for base in written if isinstance(base, StructType)}
    members: dict[str, Any] = {}
    for each in reversed(cls.__mro__):
        members |= declared.get(each, {})
    return members
