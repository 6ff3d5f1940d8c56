"""Each limit that the manual states holds: input at it is read, and input past it is refused."""

import json
from functools import reduce

import numpy as np
import pytest

import explorer as ex


def nested(wrap, inner, times):
    return reduce(lambda value, _: wrap(value), range(times), inner)


def tree(*children):
    return ex.Tree.from_json({"kind": "root", "children": list(children)})


def dense(*children, **keys):
    return {"kind": "dense", "children": list(children), **keys}


def spec(rank):
    return {"name": "t", "type": "float", "port": 0, "shape": [1] * rank}


def glsl(length, before=""):
    return ex.read_types(f"{before}\nstruct S {{ int a[{length}]; }};", "glsl")


def macro_chain(count):
    return "".join(f"#define M{n} M{n + 1}\n" for n in range(count - 1)) + f"#define M{count - 1} 1"


PLACE = {"kind": "place", "name": "x", "dtype": "f32"}
LIMITS = {
    "levels of a tree": (48, lambda n: tree(nested(dense, PLACE, n - 1))),
    "cells along an axis": (2**31 - 1, lambda n: tree(dense(PLACE, axes="i", shape=[n]))),
    "nesting of JSON": (
        150,
        lambda n: ex.types.from_json(nested(lambda t: {"pointer": t}, "u8", n)),
    ),
    "nesting of a dtype": (
        150,
        lambda n: ex.layout(nested(lambda t: np.dtype([("a", t)]), "u1", n)),
    ),
    "characters of JSON": (32_000_000, lambda n: ex.types.from_json('"f32"'.ljust(n))),
    "bytes of a source": (2_000_000, lambda n: ex.read_types("//".ljust(n), "wgsl")),
    "brackets": (64, lambda n: ex.read_types("void f()" + "{" * n + "}" * n, "glsl")),
    "namespaces": (64, lambda n: ex.read_types("namespace a {" * n + "}" * n, "hlsl")),
    "expressions": (64, lambda n: glsl("+ " * n + "1")),
    "array lengths": (64, lambda n: glsl("][".join("1" * n))),
    "macros": (64, lambda n: glsl("M0", macro_chain(n))),
    "pasted names": (1024, lambda n: glsl(1, f"#define P a ## {'b' * (n - 1)}\nint P;")),
    "dimensions of a spec": (32, lambda n: ex.TensorSpec.from_json(json.dumps(spec(n)))),
}


@pytest.mark.parametrize(("most", "read"), LIMITS.values(), ids=LIMITS)
def test_the_limit_is_exact(most, read):
    read(most)
    with pytest.raises(ex.ExplorerError, match=rf"{most:,}|32-bit"):
        read(most + 1)


def test_includes(tmp_path):
    def read(text):
        return ex.read_types(text, "glsl", include_dirs=tmp_path)

    for n in range(65):
        (tmp_path / f"{n}.h").write_text(f'#include "{n - 1}.h"' if n else "")
    (tmp_path / "half.h").write_text("//".ljust(1_000_000))
    read('#include "63.h"')
    read('#include "0.h"\n' * 2000)
    for text, limit in [
        ('#include "64.h"', "64"),
        ('#include "0.h"\n' * 2001, "2,000"),
        ('#include "half.h"\n' * 2, "2,000,000"),
    ]:
        with pytest.raises(ex.FormatError, match=f" {limit} "):
            read(text)


def test_too_many_parts_are_refused_before_any_is_read():
    with pytest.raises(ex.LayoutError, match="400,000 parts"):
        ex.types.from_json({"struct": [["a", "no such type"]] * 400_000})
    with pytest.raises(ex.TreeError, match="100,000 nodes"):
        tree(*["no node"] * 100_000)


@pytest.mark.parametrize(
    ("read", "name", "most"),
    [
        (ex.read_types, "a.glsl", 2_000_000),
        (ex.read_types, "a.json", 32_000_000),
        (ex.read_specs, "a.json", 32_000_000),
        (ex.aot.load, "manifest.json", 32_000_000),
        (ex.read_training_log, "a.log", 2**30),
    ],
)
def test_a_file_past_its_limit_is_refused(tmp_path, read, name, most):
    with (tmp_path / name).open("wb") as file:
        file.truncate(most + 1)
    with pytest.raises(ex.FormatError, match=f"larger than the limit of {most:,} bytes"):
        read(tmp_path / name)


def test_json_in_an_old_code_page_is_not_misread(tmp_path):
    (tmp_path / "a.json").write_text('{"struct": [["größe", "f32"]]}', encoding="cp1252")
    with pytest.raises(ex.FormatError, match=r"a\.json: byte 16 is not UTF-8"):
        ex.read_types(tmp_path / "a.json")
