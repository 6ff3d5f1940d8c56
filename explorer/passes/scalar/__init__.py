"""Optimisations that hold within one thread and one lane. Any of them can be switched off."""
