"""Compiles and runs C programs against saved modules."""

import shutil
import subprocess

import numpy as np

from tests.measured import need

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(holds) if (!(holds)) { fprintf(stderr, "line %d: %s\\n", __LINE__, #holds); exit(1); }
#define SHOW(array, count) { for (int n_ = 0; n_ < (count); n_++) \\
    { printf("%.17g ", (double)(array)[n_]); } puts(""); }
"""


def run_c(source, *folders, flags=("-pthread",), leave_out=None):
    """The lines that a program prints. It is linked with every object and C file of the folders."""
    need(shutil.which("gcc"), "gcc")
    main = folders[0].parent / "main.c"
    main.write_text(PRELUDE + source)
    inputs = [file for each in folders for file in each.glob("*.[oc]") if file.name != leave_out]
    command = ["gcc", "-Wall", "-Wextra", "-Werror", *flags, *(f"-I{each}" for each in folders)]
    for step in (
        [*command, main, *inputs, "-lm", "-o", main.with_suffix("")],
        [main.with_suffix("")],
    ):
        done = subprocess.run(step, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.splitlines()


def numbers(line):
    return np.array(line.split(), float)


def braces(values):
    return "{" + (", ".join(map(str, values)) or "0") + "}"


def placed(view, base):
    """A view's offset and strides in elements, worked out from addresses alone."""
    offset = (view.ctypes.data - base.ctypes.data) // base.itemsize
    return offset, [stride // base.itemsize for stride in view.strides]


def views_of(base):
    """Views of shape (3, 4) into 48 elements."""
    return {
        "contiguous": base[5:17].reshape(3, 4),
        "transposed": base[:12].reshape(4, 3).T,
        "reversed": base[2:14].reshape(3, 4)[::-1, ::-1],
        "stepped": base.reshape(6, 8)[1::2, 7::-2],
        "broadcast": np.broadcast_to(base[7:11], (3, 4)),
    }
