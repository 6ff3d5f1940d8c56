"""Where a step's time goes."""

__all__: list[str] = []
