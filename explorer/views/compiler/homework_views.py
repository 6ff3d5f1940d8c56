"""The views of homework."""

from explorer.views.compiler import dataflow_views  # noqa: F401
