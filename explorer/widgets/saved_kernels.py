"""What a saved page needs in order to turn from one of a workbench's kernels to another."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from explorer.views import line_key

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


def saved_kernels(bench: Workbench) -> dict[str, Any]:
    """For each kernel of the text, the keys of its lines and the panes that are about it.

    The panes of the one that is on show are in the page already. The others are compiled now.
    """
    shown, saved = bench.inspected_name, {}
    for name in bench.kernel_names:
        keys = [line_key(line) for line in bench.experiment.lines_of(name)]
        saved[name] = {"keys": keys, "panes": None if name == shown else _panes_for(bench, name)}
    return saved


def _panes_for(bench: Workbench, name: str) -> dict[str, Any]:
    drawn = {}
    with bench.experiment.inspecting(name):
        for pane in bench.panes.values():
            if "inspected" in pane.follows and bench.offers(pane):
                twin = copy.copy(pane)  # The workbench's own pane must stay as it is.
                twin.notice("inspected")
                drawn[f"_pane_{pane.name}"] = twin.as_sent()
    return drawn
