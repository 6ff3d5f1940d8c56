"""What a program is compiled for: the layouts behind its symbols, and the options."""

from __future__ import annotations

from typing import Literal, NamedTuple

from explorer.ir import FieldSymbol, NodeSymbol
from explorer.layouts import TreeLayout
from explorer.passes.log import SILENT, Log
from explorer.passes.vectorise.processors import AMD_AVX2, Processor
from explorer.trees import Site

USUAL_STACK = 4 << 20
# What a bounds check does about a wild index: stop, skip the access and say so, or only skip it.
WhenWild = Literal["raise", "warn", "skip"]


class Binding(NamedTuple):
    """One node or place: which of the target's trees it is in, and its site's id there."""

    tree: int
    site: int


class Target(NamedTuple):
    """What a program is compiled for. `bindings` has one for each component of each symbol.

    Passes give their reasons to the `log`, which has no say in the code that they make.
    """

    layouts: tuple[TreeLayout, ...] = ()
    bindings: tuple[tuple[Binding, ...], ...] = ()
    check_bounds: bool = True
    fast_math: bool = True
    threads: int = 1
    stack_bytes: int = USUAL_STACK
    when_wild: WhenWild = "raise"
    log: Log = SILENT
    processor: Processor = AMD_AVX2

    def bound(self, symbol: FieldSymbol | NodeSymbol) -> tuple[Binding, ...]:
        return self.bindings[symbol.position]

    def site(self, binding: tuple[int, int]) -> Site:
        tree, site = binding
        return self.layouts[tree].tree.sites[site]
