"""The IR as text, which holds all that a program does and so reads back. docs/ir.md is its manual.

`printer` writes it and `parser` reads it, with `declarations`, `statements` and `operands` for the
parts. `spelling` and `usual_types` are what the two must agree on.
"""
