"""Shows values. Views and widgets load on first use, so computing never pays for drawing."""

import sys
from typing import Any


def to_text(value: Any) -> str:
    from explorer import views

    return str(views.to_text(value))


def to_html(value: Any) -> str:
    from explorer import views

    return str(views.to_html(value))


def to_widget(value: Any) -> Any:
    from explorer.widgets import results

    return results.to_widget(value)


def as_widget(compilation: Any) -> Any:
    if not {"ipykernel", "ipywidgets"} & sys.modules.keys():
        return compilation
    from explorer.widgets import results

    return results.Inspected(compilation)


def open_monitor(title: str) -> Any:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if not hasattr(shell, "kernel"):
        return None
    from explorer.widgets.monitor import Monitor

    return Monitor(title)
