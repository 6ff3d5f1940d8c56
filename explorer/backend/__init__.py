"""IR to LLVM to object code, and the native support code that kernels call through their context.

Only `jit` loads LLVM; the rest makes text.
"""

from explorer.backend.emit import Module, emit_module
from explorer.backend.reports import report_format
from explorer.backend.writer import Line, scalar_type

__all__ = [
    "Line", "Module", "emit_module", "interface", "jit", "llvm_thread", "report_format",
    "scalar_type", "support",
]  # fmt: skip
