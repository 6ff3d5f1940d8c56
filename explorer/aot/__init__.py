"""Takes kernels elsewhere: compute graphs, saved modules, and the memref C interface."""

from explorer.aot.descriptors import memref
from explorer.aot.loading import load
from explorer.aot.module import Module

__all__ = [
    "Module", "descriptors", "folders", "formulas", "graph", "load", "loading", "memref",
    "operators", "signatures",
]  # fmt: skip
