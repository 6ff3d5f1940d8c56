"""A run of the debugger."""
