"""A board's two outputs: the widget, and a static view that stands in for it in a saved notebook.

They cannot be one output, because a trusted notebook that is opened again would show only "model
not found". So one is seen at a time: the live widget hides the static view, and the static view
hides what Jupyter writes in place of a widget that has gone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from IPython.display import publish_display_data

from explorer.views.drawing import Markup, markup, tag

# Notebook 7 shuts an output of over 1,820 pixels in a small box, which outlasts the static view.
_STILL_STYLE = "max-height: 1200px; overflow: auto"
_HINT = "(Run this cell in Jupyter to use the controls.)"
_publish: Callable[..., None] = publish_display_data


def publish_still(name: str, still: Markup, text: str, update: bool = False) -> None:
    """Add the static view of the board with this name or, with `update`, replace it."""
    orphan = f".jp-OutputArea-child:has(.{name}) + * .jp-OutputArea-output:not(:has(*))"
    hiding = tag("style", f"{orphan} {{ display: none }}")
    html = tag("div", hiding, still, class_=name, style=_STILL_STYLE)
    data = {"text/html": str(html), "text/plain": text}
    _publish(data, transient={"display_id": name}, update=update)


def publish_widget(model_id: str) -> None:
    view = {"version_major": 2, "version_minor": 1, "model_id": model_id}
    _publish({"application/vnd.jupyter.widget-view+json": view, "text/plain": _HINT})


def unsent_html(typed: Mapping[str, str]) -> list[Markup]:
    """Text that is in an editor, and that Python has not been asked to read."""
    title = "Typed, and not yet run"
    return [markup.details(title, markup.preformatted(text), open=True) for text in typed.values()]
