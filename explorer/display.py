"""The one hook by which a value finds its view or its widget without importing them."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Monitor(Protocol):
    """Where a program's window is seen, while the program runs."""

    def show(self, picture: Any, controls: list[dict[str, Any]]) -> None:
        """Replace the picture, which is Pillow's, and the controls beside it."""

    def catch_up(self) -> None:
        """Show a picture that was held back because it came too soon after the one before."""

    def take_input(self) -> list[dict[str, Any]]:
        """What the user has done since the last call, oldest first."""

    def close(self) -> None:
        """Leave the last picture where it is, as a plain image."""


class Presenter(Protocol):
    """What the packages above know about showing a value."""

    def to_text(self, value: Any) -> str: ...

    def to_html(self, value: Any) -> str: ...

    def to_widget(self, value: Any) -> Any: ...

    def as_widget(self, compilation: Any) -> Any: ...

    def open_monitor(self, title: str) -> Monitor | None: ...


_presenter: Presenter


def connect(presenter: Presenter) -> None:
    """Say what shows values. `import explorer` does."""
    global _presenter
    _presenter = presenter


class Displayable:
    """A value that shows itself as HTML in a notebook and as text in a terminal."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _presenter.to_html(self)

    def __repr__(self) -> str:
        return _presenter.to_text(self)


def widget_of(value: object) -> Any:
    """A new widget in which to explore a value, for the kinds of value that have one."""
    return _presenter.to_widget(value)


def as_widget(compilation: T) -> T:
    """A compilation that is also a widget, if this is a notebook or a program that uses widgets."""
    both: T = _presenter.as_widget(compilation)
    return both


def open_monitor(title: str) -> Monitor | None:
    """A new place for a window's frames in the cell that is running, if this is a notebook."""
    return _presenter.open_monitor(title)
