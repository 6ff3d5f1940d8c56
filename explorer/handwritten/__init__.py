"""Kernels that are written as IR, or whose IR has been edited on its way through the passes."""

from explorer.handwritten.edits import Edit, edit_stage
from explorer.handwritten.ir_kernels import IrKernel, parse_ir

__all__ = ["Edit", "IrKernel", "edit_stage", "parse_ir"]
