"""The IR as text, which holds all that a program does and so reads back. docs/ir.md is its manual.

`printer` writes it. `parser` reads it from `tokens`, with `declarations`, `statements`, `operands`,
`scopes` and `type_errors` for the parts. The two agree on `spelling` and `usual_types`.
"""
