"""A kernel that was written as IR."""

from __future__ import annotations

from explorer.errors import ExplorerError
from explorer.handwritten import IrKernel
from explorer.inspection import inspect
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Markup, markup, tag
from explorer.views.kernels.listing_views import listing_html
from explorer.views.kernels.listings import ListingRow


@to_html.register
def _ir_kernel_html(kernel: IrKernel) -> Markup:
    try:
        return to_html(inspect(kernel))
    except ExplorerError as error:  # Its fields may have been freed since.
        rows = [ListingRow(line, language="ir") for line in kernel.text.split("\n")]
        return markup.panel(
            markup.heading(f"Kernel {kernel.name}", "not compiled"),
            tag("div", listing_html(rows), style="overflow:auto"),
            markup.preformatted(str(error)),
        )


@to_text.register
def _ir_kernel_text(kernel: IrKernel) -> str:
    return kernel.text
