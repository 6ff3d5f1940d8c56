"""The type IR: nodes, `Block`, visitor, printer and reduction."""

from explorer.typeir.scalars import SCALARS, Float, Int, Scalar, Type, scalar_of_numpy

__all__ = ["SCALARS", "Float", "Int", "Scalar", "Type", "scalar_of_numpy"]
