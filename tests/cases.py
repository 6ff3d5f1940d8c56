"""Reads and runs `.cases` files: small programs, each beside the answer that it must give.

    ## A title starts a test
    x = ti.field(ti.i32, 4)              Plain lines are Python, run as they are reached.
    k> x[1] = 7; x[1] / 2  => 3.500000   A kernel's body. What it prints is the answer,
    p> x.to_numpy()  => [0, 7, 0, 0]     Python. In both, a last expression is printed.
    k> for i in x:                       Indented lines carry on.
           break  => !TaichiSyntaxError  The class of the error, then any words of its message.
    k> x[4]  => !BoundsError  <> skip    After `<>`: Taichi's answer where ours differs.

The answers were measured on Taichi 1.7.4, and `pytest --taichi` checks them against it again.
"""

import ast
import builtins
import contextlib
import ctypes
import linecache
import math
import os
import re
import sys
import tempfile
import textwrap
from typing import NamedTuple

import numpy as np

_NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
_STEPS = re.compile(r"^([kp])> (.*\n(?:   .*\n)*)|(?:(?![kp]> ).*\n)+", re.MULTILINE)


class Step(NamedTuple):
    """`kind` is "k", "p", or None for plain Python."""

    kind: str | None
    code: str
    ours: str = ""
    theirs: str = ""


def read_cases(text):
    """The steps under each title."""
    _, *parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    return {
        title: [_step(match) for match in _STEPS.finditer(body)]
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    }


def _step(match):
    if not match[1]:
        return Step(None, match[0])
    code, _, answers = textwrap.dedent("   " + match[2]).partition("  =>")
    ours, differs, theirs = answers.partition("  <>")
    return Step(match[1], code.rstrip(), ours.strip(), (theirs if differs else ours).strip())


def plain(value):
    """A value in Python's own types, so that both libraries print it alike."""
    for method in ("to_dict", "to_numpy", "tolist"):
        if hasattr(type(value), method):
            return plain(getattr(value, method)())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return round(value, 12) if isinstance(value, float) else value


class Session:
    """The names of one test, with `ti` standing for either library."""

    count = 0

    def __init__(self, ti):
        # Taichi's threads spin, which takes minutes on a busy machine.
        threads = 1 if ti.__name__ == "taichi" else 2
        ti.init(arch=ti.cpu, offline_cache=False, cpu_max_num_threads=threads)
        self.names = {"ti": ti, "tm": ti.math, "np": np, "math": math, "plain": plain}

    def execute(self, source):
        Session.count += 1
        name = f"<case-{Session.count}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        exec(compile(source, name, "exec", dont_inherit=True), self.names)

    def answer(self, step):
        """What a step prints, on one line, or the error that it raises."""
        body = ast.parse(step.code).body
        last = body[-1]
        source = ast.unparse(body)
        if isinstance(last, ast.Expr) and not ast.unparse(last).startswith("print("):
            shown = (
                f"({ast.unparse(last)})" if step.kind == "k" else f"plain(({ast.unparse(last)}))"
            )
            source = f"{ast.unparse(body[:-1])}\nprint({shown})"
        if step.kind == "k":
            source = f"@ti.kernel\ndef case():\n{textwrap.indent(source, '    ')}\ncase()"
        with _captured() as output:
            try:
                self.execute(source + "\n")
            except Exception as error:
                return error
        return " / ".join(output[0].splitlines())

    def agrees(self, answer, expected):
        if expected.startswith("!"):
            name, _, words = expected[1:].partition(" ")
            kind = getattr(builtins, name, None) or getattr(self.names["ti"], name)
            return isinstance(answer, kind) and words in str(answer)
        if not isinstance(answer, str):
            return False
        got, wanted = _NUMBER.split(answer.strip()), _NUMBER.split(expected)
        return got[::2] == wanted[::2] and all(
            math.isclose(float(a), float(b), rel_tol=2e-6, abs_tol=5e-6)
            for a, b in zip(got[1::2], wanted[1::2], strict=True)
        )


@contextlib.contextmanager
def _captured():
    """Taichi prints from C, so the file descriptor is redirected as well as `sys.stdout`."""
    output, saved = [], os.dup(1)
    sys.stdout.flush()
    with tempfile.TemporaryFile("w+", 1, "utf-8") as file, contextlib.redirect_stdout(file):
        os.dup2(file.fileno(), 1)
        try:
            yield output
        finally:
            ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
            os.dup2(saved, 1)
            os.close(saved)
            file.seek(0)
            output.append(file.read())


def wrong_answers(steps, ti):
    """A description of each step whose answer is not the one written down."""
    session = Session(ti)
    for step in steps:
        expected = step.theirs if ti.__name__ == "taichi" else step.ours
        if step.kind is None:
            session.execute(step.code)
        elif expected != "skip" and not session.agrees(answer := session.answer(step), expected):
            yield f"{step.kind}> {step.code}\nexpected: {expected}\n     got: {answer!r}"
