"""Storage, fields, ndarrays, builders, kernels and launch: the one place with process state."""
