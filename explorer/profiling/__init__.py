"""Where a step's time goes."""

__all__ = []  # type: ignore[var-annotated]
