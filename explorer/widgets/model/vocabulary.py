"""The names that the kernel editor can complete."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

import explorer
from explorer.fields import Field, StructField, leaves_of
from explorer.language import Matrix, Vector
from explorer.language.worlds import WORLD_NAME
from explorer.views.drawing.quantities import shape_text
from explorer.widgets.model.experiment import Experiment
from explorer.widgets.model.scripts import is_data_oriented

_BUILT_IN = "abs float int len max min pow print range".split()


def _public(*things: Any) -> list[str]:
    return sorted({name for thing in things for name in dir(thing) if not name.startswith("_")})


@cache
def fixed_members() -> dict[str, list[str]]:
    """The names of the kinds that no edit changes. There are many, so they are sent only once."""
    return {
        "ex": _public(explorer),
        "math": sorted(explorer.math.__all__),
        "types": sorted(explorer.types.__all__),
        "matrix": ["x", "y", "z", "w", *_public(Matrix, Vector)],
        "field": ["shape", *(name for name in _public(Field) if name != "shape")],
    }


def vocabulary_of(experiment: Experiment) -> str:
    """As JSON: the `variables`, each with a few words about it, and what may follow a dot.

    `kinds` has a kind for each thing that may stand before one, and `members` the names of each
    that is not among the `fixed_members`.
    """
    variables, kinds, members = {}, {}, {}

    def add_field(field: Field, whole: str, element: str) -> None:
        kinds[whole] = "field"
        if isinstance(field, StructField):
            kinds[whole] = kinds[element] = whole + "."
            members[whole + "."] = field.keys
            for name, member in field.field_dict.items():
                add_field(member, f"{whole}.{name}", f"{element}.{name}")
        elif getattr(field, "element_shape", ()):
            kinds[element] = "matrix"

    for name, field in experiment.data.fields.items():
        variables[name] = _described(field)
        add_field(field, name, f"{name}[]")
    script = experiment.start.script
    others = dict.fromkeys(["np", *_BUILT_IN]) | experiment.arrays | script.names
    others.pop(WORLD_NAME, None)
    if script.entry in script.receivers:
        others["self"] = script.receivers[script.entry]
    for name, value in ({"ex": explorer, "ti": explorer} | others).items():
        variables.setdefault(name, f"{value:g}" if type(value) is float else "")
        if value is explorer:
            kinds |= {name: "ex", f"{name}.math": "math", f"{name}.types": "types"}
            kinds |= {f"{name}.Vector": "matrix", f"{name}.Matrix": "matrix"}
        elif is_data_oriented(value):
            kinds[name], members[name + "."] = name + ".", _public(value)
    return json.dumps({"variables": variables, "kinds": kinds, "members": members})


def _described(field: Field) -> str:
    """Such as "3 × f32, 32×32"."""
    leaf = leaves_of(field)[0]
    count = f"{shape_text(leaf.of_shape)} × " if leaf.of_shape else ""
    element = "struct" if isinstance(field, StructField) else count + leaf.dtype.name
    return f"{element}, {shape_text(leaf.shape) if leaf.shape else 'no axes'}"
