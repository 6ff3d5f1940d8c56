"""Readers of other people's structures: shaders, C headers, tensor specs and training logs."""

from explorer.formats.found import Types
from explorer.formats.reading import SUFFIXES, language_of, read_types, types_in_json

__all__ = ["SUFFIXES", "Types", "language_of", "read_types", "sources", "tensors", "types_in_json"]
