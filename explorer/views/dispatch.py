"""The two functions that find a value's view. A module registers its views when it is imported."""

from __future__ import annotations

from functools import singledispatch

from explorer.views.drawing import Markup, markup


@singledispatch
def to_text(value: object) -> str:
    """A value as plain text for a terminal."""
    # Not `repr(value)`: a displayable value's repr is this very function.
    return object.__repr__(value)


@singledispatch
def to_html(value: object) -> Markup:
    """A value as static HTML that survives in a saved, untrusted notebook."""
    return markup.preformatted(to_text(value))
