"""Readers of other people's structures: shaders, C headers, tensor specs and training logs."""

from explorer.formats.found import Types
from explorer.formats.reading import read_types

__all__ = ["Types", "read_types"]
