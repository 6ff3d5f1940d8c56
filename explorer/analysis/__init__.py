"""Questions about fields and kernels, answered as data."""
