"""`check_pass`: runs programs before and after a pass, and looks for a difference.

`search` has programs generated and keeps those that lead further into the pass's code, by
`coverage`. Each that the pass changes is run on many `inputs`, and `judging` compares the two runs,
allowing only the `leeway` that the language does. `shrinking` makes what went wrong small.
"""
