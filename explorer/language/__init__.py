"""What kernels are written with: markers, annotations, the field protocol, `Matrix` and `Struct`.

The same objects serve Python, where they hold numbers, and a kernel being compiled, where they hold
IR values and using them emits IR.
"""
