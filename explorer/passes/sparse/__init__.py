"""Passes that reach a sparse tree by the block, where `lower_access` would walk to each cell.

They run just before it, and lower only the accesses that they can improve.
"""
