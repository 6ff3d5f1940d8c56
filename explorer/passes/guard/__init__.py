"""The last pass for IR that is not trusted: what was written by hand, or made by a user's pass."""
