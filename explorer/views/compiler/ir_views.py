"""A kernel that was written as IR."""
