"""Values as text, HTML or SVG, by pure functions in three layers.

A value becomes plain data (a `Table`, a `Graph`, a `Figure`); that becomes `Markup` whose parts
share `data-k` keys; and pictures are wrapped so that they survive in an untrusted notebook.
"""

# Importing a module registers its views.
from explorer.views.data import (  # noqa: F401
    address_views,
    diff_views,
    field_views,
    layout_views,
    memref_views,
    tensor_views,
    tree_views,
    type_views,
)
from explorer.views.dispatch import to_html, to_text
from explorer.views.kernels import (  # noqa: F401
    cache_views,
    comparison_views,
    finding_views,
    kernel_views,
    module_views,
    trace_views,
)

__all__ = ["to_html", "to_text"]
