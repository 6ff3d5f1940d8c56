"""What views and widgets draw with: markup, tables, canvases, graphs, plots and colours."""

from markupsafe import Markup

from explorer.views.drawing import markup, palette, pixels, plots, quantities
from explorer.views.drawing.arranging import USUAL_ROOM, Side, Strip, arrange, field_label
from explorer.views.drawing.canvas import (
    CHAR_WIDTH,
    HATCHED,
    Canvas,
    Figure,
    Group,
    fitting,
    room_in,
)
from explorer.views.drawing.diagrams import Box, Diagram, Heading, Label
from explorer.views.drawing.graphs import Edge, Graph, Vertex, label_text, render, with_keys
from explorer.views.drawing.highlighting import highlighted
from explorer.views.drawing.markup import Content, fragment, tag
from explorer.views.drawing.outlines import MAX_FIELDS, Outline, Row
from explorer.views.drawing.palette import Palette
from explorer.views.drawing.tables import (
    HOLLOW,
    MARK,
    MAX_ROWS,
    Column,
    Fold,
    Table,
    TableRow,
    swatch,
)
from explorer.views.drawing.treemaps import Tile, treemap

__all__ = [  # noqa: RUF022 (grouped by module)
    "markup", "palette", "pixels", "plots", "quantities", "Palette",
    "Markup", "Content", "fragment", "tag", "highlighted",
    "CHAR_WIDTH", "HATCHED", "Canvas", "Figure", "Group", "fitting", "room_in",
    "Edge", "Graph", "Vertex", "label_text", "render", "with_keys",
    "Box", "Diagram", "Heading", "Label", "MAX_FIELDS", "Outline", "Row",
    "USUAL_ROOM", "Side", "Strip", "arrange", "field_label",
    "HOLLOW", "MARK", "MAX_ROWS", "Column", "Fold", "Table", "TableRow", "swatch",
    "Tile", "treemap",
]  # fmt: skip
