"""Tests of one pass that are written as text. `texts/` has a file of them for each pass.

    === What the case shows
    >>> ex.root.pointer(ex.i, 4).place(x)      Optional: Python that places fields or sets `options`
    field x[4]: f32
    kernel ...                                 The IR that the pass is given
    --- becomes                                Or "--- is left alone", with no text
    kernel ...
    --- because
    rule: reason

`pytest --refresh` rewrites what follows "--- becomes" and "--- because", and nothing else.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

import explorer as ex
from explorer.interpreter import Data, execute
from explorer.ir import FieldSymbol
from explorer.kernels import bind
from explorer.passes import Target
from explorer.typeir import Float

FOLDER = Path(__file__).parent / "texts"
_CASE = re.compile(
    r"(?P<title>.*?)\n(?P<setup>(?:>>> [^\n]*\n)*)(?P<before>.*?)\n"
    r"--- (?:becomes\n?(?P<after>.*?)|is left alone)(?:\n--- because\n(?P<reasons>.*))?",
    re.DOTALL,
)
# Whatever machine runs the tests, the passes compile for this one.
OPTIONS = {"threads": 4, "fast_math": True}


class Case(NamedTuple):
    """`after` is None if the pass must leave the text alone."""

    title: str
    setup: str
    before: str
    after: str | None
    reasons: str

    def __str__(self):
        outcome = "is left alone" if self.after is None else f"becomes\n{self.after}"
        reasons = f"--- because\n{self.reasons}\n" if self.reasons else ""
        return f"=== {self.title}\n{self.setup}{self.before}\n--- {outcome}\n{reasons}"


def read_cases(name):
    text = (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    matches = (_CASE.fullmatch(part.strip()) for part in re.split(r"(?m)^=== ", text)[1:])
    return [Case(**each.groupdict() | {"reasons": each["reasons"] or ""}) for each in matches]


def write_cases(name, cases):
    text = "\n".join(map(str, cases))
    (FOLDER / f"{name}.txt").write_text(text, encoding="utf-8", newline="\n")


def target_for(program, setup=""):
    """A target with the fields that a text declares. Unless `setup` places them, each is dense."""
    ex.init()
    names = {"ex": ex, "options": dict(OPTIONS)}
    for symbol in program.symbols:
        if isinstance(symbol, FieldSymbol):
            names[symbol.name] = _field(symbol, is_placed=".place(" not in setup)
    exec(setup.replace(">>> ", ""), names)
    bound, _ = bind([names[symbol.name] for symbol in program.symbols])
    return Target(bound.layouts, bound.bindings, **names["options"])


def _field(symbol, is_placed):
    dtype = symbol.stored or symbol.dtype
    where = {"shape": symbol.shape, "offset": symbol.origin or None} if is_placed else {}
    if symbol.element_shape:
        return ex.Vector.field(*symbol.element_shape, dtype, name=symbol.name, **where)
    return ex.field(dtype, name=symbol.name, **where)


def behaviour(program, target, number):
    """The error, printed text and numbers that come of running a program on fixed data, with
    `number` for each of its parameters."""
    arrays = [np.arange(8, dtype=each.dtype.numpy) for each in program.arrays]
    data = Data.zeros(target.layouts, arrays)
    for count, (tree, site) in enumerate(p for parts in data.places().values() for p in parts):
        # The second half is left as zeros, and so inactive if it can be.
        for at, index in zip(
            range(-(-site.total_cells // 2)), np.ndindex(site.shape), strict=False
        ):
            tree.write(site, index, (3 * at + count) % 7 + 1)
    given = [_argument(number, value.type) for value in program.kernel.body.params]
    outcome = execute(program, target, data, given)
    fields = [outcome.data.to_numpy(name).ravel() for name in data.places()]
    numbers = np.concatenate([outcome.results or [], *fields, *outcome.data.arrays])
    return outcome.error and type(outcome.error), outcome.printed, numbers


def _argument(number, type):
    if isinstance(type, Float):
        return number / 2
    return int(number > 0) if type.bits == 1 else number
