"""What a reader gives back."""

from __future__ import annotations

from typing import NoReturn

from explorer.display import Displayable
from explorer.errors import FormatError, did_you_mean
from explorer.typeir import Type


class UnknownTypeError(FormatError, KeyError):
    """A source has no readable type of some name."""


class Types(Displayable, dict[str, Type]):
    """The types of a source by name, in the order declared.

    `skipped` has, by name, why a declaration was left out; asking for one raises with that cause.
    """

    def __init__(self) -> None:
        super().__init__()
        self.skipped: dict[str, str] = {}

    def __missing__(self, name: str) -> NoReturn:
        if name in self.skipped:
            raise UnknownTypeError(self.skipped[name])
        listed = ", ".join(f"`{known}`" for known in list(self)[:20]) or "none"
        raise UnknownTypeError(
            f"the source has no type `{name}`",
            help=did_you_mean(str(name), self) or f"it has {listed}",
        )
