"""Searches every access of a step, as it is made, for what may be a bug."""
