"""Passes that spell out what the logical IR leaves implicit: addresses, checks, polls and traces.

`lower_access` is the large one, and emits through `tree_walk`, `cell_loops` and `deactivation`.
"""
