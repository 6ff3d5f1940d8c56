"""The workbench and its panes.

`model` holds an experiment and knows nothing of browsers. A `Pane` draws part of it as HTML, a
`Board` keeps panes up to date in a notebook, and the scripts in `static` act on what that HTML
declares. No script knows any pane.
"""

__all__ = ["monitor", "results"]
