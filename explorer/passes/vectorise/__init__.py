"""Runs several iterations of a parallel loop at once, one in each lane of a vector.

`divergence` finds which values differ between lanes; `lanes` does arithmetic on them, `memory`
loads and stores, and `control` branches and loops with a mask; `profit` weighs the result, and
`loops` drives them all. `inner_sums` offers an inner loop where the outer one does not suit.
"""

from explorer.passes.vectorise.loops import vectorise

__all__ = ["vectorise"]
