"""Passes that use vector lanes: for a loop's iterations, or else for a vector's components.

`vectorise` drives the rest. `divergence` finds which values differ between lanes, `obstacles` what
rules lanes out, and `fission` where they must take `turns`. The builder of the vector loop has a
layer in each of `lanes` (arithmetic), `addresses`, `memory`, `variables` and `control` (masks);
`records` and `shuffles` let it move whole structures. `profit` weighs the result by its `prices` on
one of the `processors`. `inner_sums` offers an inner loop where the outer one does not suit.
"""
