"""The elementary functions as arithmetic, for `expand_functions`."""
