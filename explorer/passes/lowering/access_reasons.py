"""What `lower_access` says of an access: which walk through the layout it becomes."""

from __future__ import annotations

from explorer.ir import ArraySymbol, Const, Op, ops
from explorer.passes.target import Target
from explorer.trees import Site

_ON_NODES = {
    ops.ACTIVATE: "Each cell on the way down is switched on, or allocated: {}.",
    ops.DEACTIVATE: "The cell is found, cleared and switched off: {}.",
    ops.IS_ACTIVE: "The last sparse node on the way down has the answer: {}.",
    ops.LENGTH: "A list keeps its length at its start: {}.",
    ops.APPEND: "The list's length goes up by one, if there is room: {}.",
}


def path_to(site: Site) -> str:
    return " → ".join(f"`{step.label}`" for step in site.path) or "the root"


def reason_for(op: Op, target: Target) -> tuple[str, str, *tuple[object, ...]]:
    """The rule, the reason and the particulars for lowering a logical op."""
    symbol = op.attr.target
    if isinstance(symbol, ArraySymbol):
        if symbol.packed:
            return "packed_array", "`{}` is in C order, so its sizes give the offset.", symbol.name
        return "strided_array", "Each index of `{}` is multiplied by its stride.", symbol.name
    bindings = target.bound(symbol)
    if op.kind in _ON_NODES:
        return "node_access", _ON_NODES[op.kind], path_to(target.site(bindings[0]))
    component = op.operands[0]
    if not isinstance(component, Const):
        reason = "The components may lie anywhere, so {} is searched for among them."
        return "pick_component", reason, component
    binding = bindings[component.value if 0 <= component.value < len(bindings) else 0]
    site, layout = target.site(binding), target.layouts[binding.tree]
    if site.word:
        return "packed_word", "Only the word that holds it has an address: {}.", path_to(site)
    if not site.is_sparse:
        start = sum(layout[step].offset for step in site.path)
        strides = "".join(
            f", plus {layout[step].cell_size:,} for each cell of `{step.label}`"
            for step in site.path[:-1]
            if step.node.cells > 1
        )
        return "dense_address", "`{}` is at byte {} of its tree{}.", site.label, start, strides
    if op.kind in (ops.READ, ops.ADDRESS):
        return "sparse_read", "It goes down {}, where an inactive cell gives zero.", path_to(site)
    return "sparse_write", "It goes down {}, activating any cell that needs it.", path_to(site)
