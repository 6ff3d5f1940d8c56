"""Programs that declare random fields in many styles, and random layouts for them."""

import textwrap

from explorer.tuning import designs

_TYPES = [
    ("{ti}.field", ["{ti}.f32"]),
    ("{ti}.field", ["{ti}.i32"]),
    ("{ti}.Vector.field", ["2", "{ti}.f32"]),
    ("{ti}.Vector.field", ["3", "float"]),
    ("{ti}.Matrix.field", ["2", "2", "{ti}.f64"]),
    ("{ti}.Struct.field", ['{{"a": {ti}.f32, "b": {ti}.i32}}']),
    ("{ti}.Struct.field", ['{{"p": {ti}.types.vector(3, {ti}.f32), "m": {ti}.f32}}']),
    ("{ti}.types.vector(2, {ti}.f32).field", []),
]
_SHAPES = {
    "i": ["n", "(n,)", "2 * ny", "32"],
    "ij": ["(nx, ny)", "grid", "[nx, ny]", "(nx, 16)"],
    "ijk": ["(8, nx, 4)"],
}
_NODES = {
    "i": [
        ".dense(ti.i, n)",
        ".dense(ti.i, n // 8).dense(ti.i, 8)",
        ".pointer(ti.i, 2).dense(ti.i, n)",
    ],
    "ij": [
        ".dense(ti.ij, (nx, ny))",
        ".dense(ti.j, ny).dense(ti.i, nx)",
        ".dense(ti.ij, (nx // 4, ny // 4)).dense(ti.ij, 4)",
        ".pointer(ti.ij, 2).dense(ti.ij, grid)",
    ],
    "ijk": [".dense(ti.ijk, (8, nx, 4))"],
}

# Fills every field, changes each with a kernel, and reads them back.
_USE = """
import numpy as np


@{ti}.kernel
def double(f: {ti}.template()):
    for I in {ti}.grouped(f):
        f[I] *= 2


def values():
    found = []
    for field in fields:
        for part in field.field_dict.values() if hasattr(field, "field_dict") else [field]:
            empty = part.to_numpy()
            numbers = np.arange(empty.size) + len(found)
            part.from_numpy(numbers.reshape(empty.shape).astype(empty.dtype))
            found.append(part)
    double(found[0])
    return [part.to_numpy().tolist() for part in found]
"""


def _call(rng, function, arguments):
    """A call in one of the ways that people lay them out."""
    style = rng.choice(["line", "line", "hanging", "aligned", "commented"])
    if style == "line" or not arguments:
        return f"{function}({', '.join(arguments)})"
    if style == "aligned":
        return f"{function}(" + ",\n        ".join(arguments) + ")"
    notes = [f"  # note {rng.randrange(10**6)}, (é" * (style == "commented") for _ in arguments]
    commas = [","] * (len(arguments) - 1) + [rng.choice([",", ""])]
    lines = map("    {}{}{}\n".format, arguments, commas, notes)
    return f"{function}(\n{''.join(lines)})"


def _declaration(rng, ti, axes=None):
    function, arguments = rng.choice(_TYPES)
    arguments = [each.format(ti=ti) for each in arguments]
    is_struct, is_scalar = "Struct" in function, function == "{ti}.field"
    if axes:
        by_position = arguments and not is_struct and rng.random() < 0.3
        arguments.append("shape=" * (not by_position) + rng.choice(_SHAPES[axes]))
        if len(axes) > 1 and not is_struct and rng.random() < 0.2:
            arguments.append(f'order="{axes[::-1]}"')
        if not is_scalar and rng.random() < 0.25:
            arguments.append(f"layout={ti}.Layout.{rng.choice(['SOA', 'AOS'])}")
        if not is_struct and rng.random() < 0.15:
            arguments.append(f"offset={(-8,) * len(axes)}")
    return _call(rng, function.format(ti=ti), arguments)


def program(rng, module="explorer"):
    """Source whose `values()` uses every field."""
    ti, home = rng.choice(["ti", "ex"]), rng.choice(["module", "class", "function"])
    axes = rng.choice(["i", "ij", "ij", "ijk"])
    unused = iter(("self." * (home == "class") + name) for name in "abcdefghpqrstuvw")
    names, lines, helpers = [], [], []
    for number in range(rng.randint(1, 3)):
        style = rng.choice(["shape", "shape", "place", "place", "unpacked", "list", "helper"])
        new = [next(unused) for _ in range(1 if style in ("shape", "list") else rng.randint(2, 3))]
        if style == "shape":
            lines.append(f"{new[0]} = {_declaration(rng, ti, axes)}  # note {number}")
        elif style == "unpacked":
            each = _declaration(rng, ti, axes)
            lines.append(f"{', '.join(new)} = ({each} for _ in range({len(new)}))")
        elif style == "list":
            lines.append(f"{new[0]} = [{_declaration(rng, ti, axes)} for _ in range(2)]")
            new = [f"{new[0]}[0]", f"{new[0]}[1]"]
        elif style == "helper":
            body = textwrap.indent(f"return {_declaration(rng, ti, axes)}", "    ")
            helpers.append(f"def make{number}(n):\n{body}\n")
            lines += [f"{name} = make{number}(n)" for name in new]
        else:
            lines += [f"{name} = {_declaration(rng, ti)}" for name in new]
            node = "ti.root" + rng.choice(_NODES[axes])
            node, way = node.replace("ti.", f"{ti}."), rng.choice(["one", "one", "named", "apart"])
            if way == "one":
                lines.append(_call(rng, f"{node}.place", new) + f"  # note {number}")
            elif way == "named":
                lines += [f"node{number} = {node}", *(f"node{number}.place({e})" for e in new)]
            else:
                lines += [f"{node}.place({name})" for name in new]
        names += new
    body, listed = "\n".join(lines), f"[{', '.join(names)}]"
    if home == "module":
        body += f"\nfields = {listed}"
    elif home == "function":
        inner = textwrap.indent(f"{body}\nreturn {listed}", " " * 4)
        body = f"def build():\n{inner}\n\n\nfields = build()"
    else:
        inner = textwrap.indent(f"{body}\nself.all = {listed}", " " * 8)
        body = f"class Solver:\n    def __init__(self):\n{inner}\n\n\nfields = Solver().all"
    head = f"import {module} as {ti}\n\nn, nx, ny = 32, 8, 16\ngrid = (nx, ny)\n"
    return "\n".join([head, *helpers, body, _USE.format(ti=ti)])


def design(rng, space, current, uses):
    """One that the search could reach."""
    found = rng.choice(designs.groupings(space, current, uses))
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        found = rng.choice(list(designs.neighbours(space, found, uses)))
    if rng.random() < 0.4:
        found = rng.choice([found, *designs.reversions(space, found, current)])
    return found
