"""Where a program's memory goes."""

__all__ = []  # type: ignore[var-annotated]
