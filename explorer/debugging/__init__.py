"""`debug`: one call of a kernel, at any stage, that can be stepped forwards and back.

A place in the call is a reading of the clock, which is the number of ops executed. `travel` gets to
one, or to the next of some `goals`: by the interpreter if it is near, and otherwise by
`fast_forward`, which runs a `counting` copy of the program as machine code. `variables` and
`touches` say what is to be seen there.
"""

from explorer.debugging.run import Run
from explorer.debugging.starting import debug
from explorer.debugging.touches import Touch
from explorer.debugging.variables import Call, Lanes

__all__ = ["Call", "Lanes", "Run", "Touch", "debug"]
