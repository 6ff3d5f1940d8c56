"""Where a program's memory goes."""

__all__: list[str] = []
