"""Finds out whether the order of a parallel loop's iterations can change its result.

    for i in x:  x[i] = 2 * x[i]        independent: later passes may reorder it as they please
    for i in x:  x[i] = x[link[i]]      not known: threads share it, but each keeps to the order
    for i in x:  x[i] = x[i - 1] + 1    dependent: it runs in order, on one thread

`touches` lists what a loop's body reads and writes, `independence` tries to prove that no two
iterations meet, and `witness` looks for two that do. `keep_order` is the pass.
"""

from explorer.passes.order.keep_order import keep_order

__all__ = ["keep_order"]
