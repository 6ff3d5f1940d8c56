"""Python AST to IR.

The front end runs a kernel's syntax tree like an interpreter. Python values stay Python values, so
constants are computed and `static` constructs are decided on the way; run-time values emit IR.
"""

# Importing a module registers its handlers of syntax nodes.
from explorer.frontend import calls, conditions, expressions, loops, statements  # noqa: F401
from explorer.frontend.kernels import Translation, translate
from explorer.frontend.signatures import kernel_parameters
from explorer.language.parameters import Parameter

__all__ = ["Parameter", "Translation", "kernel_parameters", "translate"]
