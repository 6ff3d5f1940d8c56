"""`watch`: live values, with a step to run."""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import ArgumentError, ExplorerError
from explorer.fields import Field, Ndarray, held_by, windows
from explorer.fields.windows import Holder
from explorer.kernels import Kernel
from explorer.kernels.arguments import memory_of_tensor
from explorer.language import describe, placements_of
from explorer.programs.program import Program
from explorer.sandbox import Backup
from explorer.trees import is_holder
from explorer.views import to_html, to_text
from explorer.views.drawing import Markup, fragment
from explorer.widgets.model.arguments import as_ndarray
from explorer.widgets.pane import Pane
from explorer.widgets.panes.values import ValuesPane
from explorer.widgets.player import Player, Transport

_MOST_AT_ONCE = 4  # Of an object's fields. If it has more, a menu chooses one.
_watchers: weakref.WeakSet[Watcher] = weakref.WeakSet()


class Watcher(Player):
    """What `watch` returns. It shows, steps and edits your own data."""

    kind = "watcher"

    def __init__(
        self, holders: dict[str, Holder], step: Callable[[], Any] | None, shows_all: bool = True
    ) -> None:
        super().__init__()
        self._holders, self._step = holders, step
        self._backup: Backup | None = None
        panes: list[Pane[Any]] = [Transport(self)] if step else []
        self._shown = list(holders) if shows_all else [self.most_telling()]
        if shows_all:
            panes += [ValuesPane(self, name, number) for number, name in enumerate(holders)]
        else:
            panes.append(ValuesPane(self))
        self.mount(panes)
        _watchers.add(self)

    @property
    def holders(self) -> dict[str, Holder]:
        return self._holders

    def area_of(self, pane: Pane[Any]) -> str:
        return pane.name

    def place_keys(self) -> dict[str, str]:
        # The fields may be in different trees, whose sites' keys would clash.
        return {name: f"p{number}" for number, name in enumerate(self.scalars())}

    def changed(self, *topics: str) -> None:
        if "before values" in topics and self._step and self._backup is None:
            self._backup = backup = Backup()
            for holder in self._holders.values():
                if isinstance(holder, Ndarray):
                    backup.keep_array(np.asarray(holder))
            for leaf in self.scalars().values():
                with contextlib.suppress(ExplorerError):  # The step will say what is wrong.
                    backup.touch(leaf)
        if "values" in topics and "fresh values" not in topics:
            self._outdate_the_others()
        super().changed(*topics)

    def _outdate_the_others(self) -> None:
        """They may be showing the data that this one has changed."""
        for other in set(_watchers) - {self}:
            other.outdate()

    def call(self) -> Any:
        assert self._step and self._backup
        return self._backup.step(self._step)

    def restore(self) -> None:
        if self._backup:
            self._backup.restore()
            self._outdate_the_others()
        self._backup = None

    def still(self) -> Markup:
        return fragment(to_html(self._holders[name]) for name in self._shown)

    def __repr__(self) -> str:
        return "\n\n".join(to_text(self._holders[name]) for name in self._shown)


def watch(*things: Any, step: Callable[[], Any] | None = None) -> Watcher:
    """Show fields and arrays live, or all that a `data_oriented` object or a `Program` holds.

    `step` takes no arguments, and is what Step and Play call. A program brings its own.
    """
    holders: dict[str, Holder] = {}
    for route, thing in (pair for each in things for pair in _shown_for(each)):
        array = thing if isinstance(thing, np.ndarray) else memory_of_tensor(thing)
        holder = thing if array is None else as_ndarray("array", array)
        if not isinstance(holder, Field | Ndarray):
            raise ArgumentError(
                f"`watch` shows fields and arrays of numbers, not {describe(thing)}",
                help="a function to run goes last, as in `ex.watch(x, step=advance)`",
            )
        if isinstance(holder, Field):
            placements_of(holder)
        if why := windows.obstacle(holder):
            raise ArgumentError(f"`{holder.name}` cannot be watched. {why}")
        name = route or holder.name
        while name in holders:
            name += "'"
        holders[name] = holder
    if not holders:
        raise ArgumentError("`watch` needs a field or an array to show")
    if step is None and isinstance(things[0], Program):
        step = next(iter(things[0].as_functions()), None)
    _check_step(step)
    return Watcher(holders, step, shows_all=len(holders) <= max(len(things), _MOST_AT_ONCE))


def _shown_for(thing: Any) -> list[tuple[str, Any]]:
    """An object stands for what it holds, each under its route. An empty array has no values."""
    if not is_holder(thing):
        return [("", thing)]
    return [(route, each) for route, each in held_by(thing).items() if all(each.shape)]


def _check_step(step: Any) -> None:
    if step is None:
        return
    try:
        (step.signature if isinstance(step, Kernel) else inspect.signature(step)).bind()
    except TypeError as error:
        raise ArgumentError(
            f"`step` must be something that can be called with no arguments: {error}",
            help="pass the function itself, or write `step=lambda: advance(0.01)`",
        ) from None
    except ValueError:
        pass  # A built-in function may not say what it takes.
