"""Traits whose values live in a board's model, so that they can be observed and linked."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import traitlets
from traitlets.utils.bunch import Bunch

if TYPE_CHECKING:
    from explorer.widgets.board import Board

T = TypeVar("T")


class Linked(traitlets.TraitType[T, Any]):
    """A trait that is read and written through two functions, as a property is.

    Observers hear of a change from `announce`, when the board has dealt with the whole of it.
    """

    def __init__(self, read: Callable[[Any], T], write: Callable[[Any, Any], None]) -> None:
        super().__init__(help=read.__doc__)
        self.read, self.write = read, write

    def get(self, obj: Any, cls: Any = None) -> T:
        return self.read(obj)

    def set(self, obj: Any, value: Any) -> None:
        with obj.changing():
            self.write(obj, value)


def announce(board: Board, announced: dict[str, Any]) -> None:
    """Tell the observers of each trait whose value is no longer the one in `announced`."""
    for name, trait in board.traits().items():
        if isinstance(trait, Linked):
            new = trait.read(board)
            old, announced[name] = announced.get(name, new), new
            if old is not new and old != new:
                board.notify_change(Bunch(type="change", name=name, owner=board, old=old, new=new))
