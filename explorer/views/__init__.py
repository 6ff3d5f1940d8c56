"""Values as text, HTML or SVG, by pure functions in three layers.

A value becomes plain data (a `Table`, a `Graph`); that becomes HTML or raw SVG whose parts share
`data-k` keys; and `markup` wraps those so that they survive in an untrusted notebook.
"""

from explorer.views import (  # noqa: F401 (importing a module registers its views)
    address_views,
    cache_views,
    comparison_views,
    diff_views,
    field_views,
    finding_views,
    kernel_views,
    layout_views,
    memref_views,
    module_views,
    tensor_views,
    trace_views,
    tree_views,
    type_views,
)
from explorer.views.dispatch import to_html, to_text

__all__ = ["to_html", "to_text"]
