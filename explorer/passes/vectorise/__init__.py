"""Passes that use vector lanes: for a loop's iterations, or else for a vector's components.

`divergence` finds which values differ between lanes; `lanes` does arithmetic on them, `memory`
loads and stores, and `control` branches and loops with a mask; `profit` weighs the result, and
`vectorise` drives them all. `inner_sums` offers an inner loop where the outer one does not suit.
"""
