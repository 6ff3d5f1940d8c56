"""Views of data: trees, types, layouts, addresses and values."""
