"""Python AST to IR.

The front end runs a kernel's syntax tree like an interpreter. Python values stay Python values, so
constants are computed and `static` constructs are decided on the way; run-time values emit IR.
"""

# Importing a module registers its handlers of syntax nodes.
from explorer.frontend import calls, conditions, expressions, loops, statements  # noqa: F401
from explorer.frontend.kernels import Translation, too_deep, translate
from explorer.frontend.signatures import kernel_parameters, result_type, zeros_of

__all__ = [
    "Translation", "captures", "kernel_parameters", "result_type", "too_deep", "translate",
    "zeros_of",
]  # fmt: skip
