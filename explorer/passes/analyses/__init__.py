"""What passes ask about a program. Nothing here changes it.

`cost` estimates work, `effects` says what memory an op may change, and `facts` gives the ranges of
integers. The rest is dependence analysis: `touches` lists what a loop's body reads and writes,
`independence` tries to prove that no two iterations meet, and `witness` looks for two that do.
"""
