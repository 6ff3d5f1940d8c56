"""The state of the process: options, memory, the thread pool, and which sandboxes code is in."""

__all__ = [
    "diversions", "loans", "memory", "naming", "native", "numbers", "out_of_scope", "quant",
    "stack", "state",
]  # fmt: skip
