"""Runs a program that was written for Taichi, with the windows and tools that it expects."""

__all__ = [
    "algorithms", "frames", "gui", "overview", "profiler", "program", "running", "sparse", "tools",
    "ui",
]  # fmt: skip
