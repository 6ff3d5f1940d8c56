"""Controls as HTML. Their `data-` attributes tell the scripts what to do.

A control with an `action` calls its pane's `on_<action>`, with its value if it has one and with
any further keyword arguments. A `switch` is handled by the browser alone, so it works offline.
A parameter named `html` is trusted; every other string is escaped here.
"""

from __future__ import annotations

import html as _html
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from explorer.errors import ExplorerError
from explorer.views.drawing.markup import escape, prose

# In a `bar`, this pushes what follows it to the right.
SPRING = '<span class="ex-spring"></span>'


def attributes(**named: Any) -> str:
    """Attributes from keywords, with hyphens for underscores. False and None are left out."""
    parts = []
    for name, value in named.items():
        if value is not None and value is not False:
            text = "" if value is True else _html.escape(str(value))
            parts.append(f' {name.rstrip("_").replace("_", "-")}="{text}"')
    return "".join(parts)


def _name(text: str, label: str) -> str:
    """A name that holds the words on a control, so that speaking them finds it."""
    words = " ".join(re.findall(r"\w+", text))
    if not label:
        return text
    return label if words.lower() in label.lower() else f"{words}: {label}"


def _acting(action: str, label: str, arguments: Mapping[str, Any]) -> str:
    """The attributes that make any element a labelled control."""
    given = json.dumps(arguments) if arguments else None
    return attributes(data_act=action, data_args=given, aria_label=label, title=label)


def button(
    text: str,
    action: str,
    label: str = "",
    *,
    enabled: bool = True,
    pressed: bool | None = None,
    primary: bool = False,
    **arguments: Any,
) -> str:
    """`text` is shown. `label` says more, in a tooltip and to a screen reader."""
    state = attributes(
        class_="ex-primary" if primary else None,
        disabled=not enabled,
        aria_pressed=None if pressed is None else str(pressed).lower(),
    )
    return f"<button{_acting(action, _name(text, label), arguments)}{state}>{escape(text)}</button>"


def select(
    label: str, action: str, options: Mapping[str, str] | Iterable[str], now: str, **arguments: Any
) -> str:
    """`options` are values, or a mapping from each value to the words shown for it."""
    texts = options if isinstance(options, Mapping) else {each: each for each in options}
    listed = "".join(
        f"<option{attributes(value=value, selected=value == now)}>{escape(text)}</option>"
        for value, text in texts.items()
    )
    return f"<select{_acting(action, label, arguments)}>{listed}</select>"


def text_box(label: str, action: str, now: object, least: int = 3, **arguments: Any) -> str:
    """A box as wide as its text, and as `least` characters."""
    width = min(max(len(str(now)), least), 28)
    more = attributes(value=str(now), style=f"width:{width + 0.5}ch", spellcheck="false")
    return f'<input type="text"{_acting(action, label, arguments)}{more}>'


def slider(
    label: str, action: str, now: float, low: float, high: float, step: float, **arguments: Any
) -> str:
    more = attributes(min=low, max=high, step=step, value=now)
    return f'<input type="range"{_acting(action, label, arguments)}{more}>'


def checkbox(text: str, action: str, now: bool, label: str = "", **arguments: Any) -> str:
    more = _acting(action, _name(text, label), arguments) + attributes(checked=now)
    return f'<label><input type="checkbox"{more}>{escape(text)}</label>'


def labelled(text: str, html: str) -> str:
    return f'<label><span class="ex-quiet">{escape(text)}</span>{html}</label>'


def bar(*html: str) -> str:
    """A row of controls, which wraps."""
    return f'<div class="ex-bar">{"".join(html)}</div>'


def group(*html: str, attributes_html: str = "") -> str:
    """Controls that wrap, or are hidden, together."""
    return f'<span class="ex-group"{attributes_html}>{"".join(html)}</span>'


def joined(*html: str) -> str:
    """Buttons that belong together."""
    return f'<span class="ex-joined">{"".join(html)}</span>'


def quiet(text: str) -> str:
    return f'<span class="ex-quiet">{prose(text)}</span>'


def empty(text: str) -> str:
    """What a pane says when it has nothing to show."""
    return f'<div class="ex-empty"><span>{prose(text)}</span></div>'


def scrolling(*html: str) -> str:
    """The part of a pane that takes the height left over."""
    return f'<div class="ex-scroll" tabindex="0">{"".join(html)}</div>'


def column(header_html: str, html: str, attributes_html: str = "") -> str:
    """One of some `columns`. Its header, if it has one, stays still."""
    header = f"<header>{header_html}</header>" if header_html else ""
    return f'<div class="ex-column"{attributes_html}>{header}{html}</div>'


def columns(*html: str, kind: str = "") -> str:
    """Columns that share the height left over. `kind` is a further class."""
    return f'<div class="ex-columns {kind}">{"".join(html)}</div>'


def problem(error: BaseException | None) -> str:
    """An error, with its remedy. With none, a hidden stand-in keeps what follows in its place."""
    if error is None:
        return '<div class="ex-problem" role="alert" hidden></div>'
    if isinstance(error, ExplorerError):
        message, help = error.message, error.help
    elif isinstance(error, KeyboardInterrupt):
        message, help = "Stopped. Fields hold what had been written so far.", None
    else:
        detail = error.msg if isinstance(error, SyntaxError) else error
        message, help = f"{type(error).__name__}: {detail}", None
    remedy = f'<div class="ex-quiet">{prose(help[:600])}</div>' if help else ""
    lines = "<br>".join(map(prose, message[:600].splitlines()))
    return f'<div class="ex-problem" role="alert">{lines}{remedy}</div>'


def switch(group: str, value: str, html: str, **more: Any) -> str:
    """A button that shows what is marked `when(group, value)`, and hides the rest of the group."""
    return f"<button{attributes(data_switch=group, data_value=value, **more)}>{html}</button>"


def when(group: str, value: str) -> str:
    """The attributes of an element that a `switch` shows."""
    return attributes(data_when=group, data_value=value)


def figure(svg: str, name: str, zooms: bool = False, **data: Any) -> str:
    """A figure that can be saved and, if it `zooms`, panned, zoomed and folded."""
    tools = [("SVG", "save", f"Save {name} as SVG")]
    if zooms:
        tools = [
            ("−", "out", "Zoom out"),
            ("+", "in", "Zoom in"),
            ("fit", "fit", "Fit to the pane"),
            ("fold", "fold", "Fold or unfold the selected box (or double-click it)"),
            *tools,
        ]
    buttons = "".join(
        f"<button{attributes(data_tool=tool, title=label, aria_label=label)}>{text}</button>"
        for text, tool, label in tools
    )
    more = attributes(
        class_="ex-graph" if zooms else "ex-picture",
        data_figure=name,
        **{f"data_{key}": value for key, value in data.items()},
    )
    view = attributes(class_="ex-view-port", role="img", aria_label=name, tabindex=zooms and "0")
    return (
        f'<div{more}><div{view}>{svg}</div><span class="ex-tools ex-joined">{buttons}</span></div>'
    )


def editor(
    label: str,
    text: str,
    error_line: int | None = None,
    lines: Mapping[int, tuple[str, str]] | None = None,
) -> str:
    """A code editor. It calls `on_text` when left and `on_submit` on Shift-Enter.

    `lines` gives the key and colour of each line that is linked to other panes.
    """
    more = attributes(
        data_editor=label,
        data_text=json.dumps(text),
        data_error=error_line,
        data_lines=json.dumps(lines or {}),
    )
    return f'<div class="ex-editor" data-keep{more}></div>'
