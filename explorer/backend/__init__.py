"""IR to LLVM to object code, and the native support code that kernels call through their context.

Only `jit` loads LLVM; the rest makes text.
"""

from explorer.backend.emit import Module, emit_module
from explorer.backend.reports import reported_as, reported_types
from explorer.backend.writer import Line, scalar_type

__all__ = [
    "Line", "Module", "emit_module", "interface", "jit", "llvm_thread", "reported_as",
    "reported_types", "scalar_type", "support",
]  # fmt: skip
