"""Passes that spell out what the logical IR leaves implicit: addresses, checks and polls.

`lower_access` is the large one, and emits through `tree_walk`, `cell_loops`, `deactivation` and
`arrays`.
"""
