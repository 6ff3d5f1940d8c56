"""IR to IR. Each pass has a file of its own name, and `pipeline` lists them in order.

A pass's file opens with its chapter, and the pass tells a `log` why it makes each change.
`explanations` turns that into a listing, with the help of `provenance` and `differences`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import integer_ranges
from explorer.passes.chapters import Chapter
from explorer.passes.custom import Rule, checked_pipeline, with_rule
from explorer.passes.guard.guard_memory import GUARD, guarded
from explorer.passes.guard.origins import arrays_written
from explorer.passes.lowering.check_bounds import check_bounds
from explorer.passes.lowering.limit_calls import depends_on_stack
from explorer.passes.parallel.keep_order import keep_order
from explorer.passes.parallel.split_parallel import GRAINS_WORTH_SHARING
from explorer.passes.pipeline import PIPELINE, Pass, Stage, run_pipeline
from explorer.passes.scalar.split_edges import EDGE_VERDICT
from explorer.passes.target import USUAL_STACK, Binding, Target
from explorer.passes.vectorise.processors import Processor, processor_with

if TYPE_CHECKING:
    from explorer.passes.explanations import Change, DiffLine, Explanation, explained

__all__ = [
    "EDGE_VERDICT",
    "GRAINS_WORTH_SHARING",
    "GUARD",
    "PIPELINE",
    "USUAL_STACK",
    "Binding",
    "Change",
    "Chapter",
    "DiffLine",
    "Explanation",
    "Pass",
    "Processor",
    "Rule",
    "Stage",
    "Target",
    "arrays_written",
    "check_bounds",
    "checked_pipeline",
    "cost",
    "custom",
    "depends_on_stack",
    "explained",
    "guarded",
    "instrument",
    "integer_ranges",
    "keep_order",
    "meters",
    "processor_with",
    "rewriter",
    "run_pipeline",
    "watch_numbers",
    "watchdog",
    "with_rule",
]  # fmt: skip


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """An ordinary compile explains nothing, so `explanations` loads on first use."""
        if name not in ("Change", "DiffLine", "Explanation", "explained"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.explanations"), name)
