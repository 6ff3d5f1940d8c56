"""IR to LLVM to object code, and the native support code that kernels call through their context.

Only `jit` and `support` load LLVM; the rest makes text.
"""
