"""What a module records of a field, and the kernels through which C reaches one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from explorer.aot.choices import Choice, choose
from explorer.aot.signatures import Json, type_from
from explorer.errors import ArgumentError
from explorer.fields import Field, NumberField, StructField, fields_held_by
from explorer.kernels import Kernel
from explorer.language import Template, placements_of, run_text
from explorer.layouts import TreeLayout
from explorer.trees import Site
from explorer.typeir import i32


def members_of(holder: Any) -> list[tuple[str, Field]]:
    """The fields of an object by their routes, with each struct field taken apart."""

    def apart(route: str, field: Field) -> list[tuple[str, Field]]:
        if not isinstance(field, StructField):
            return [(route, field)]
        return [
            e for name, part in field.field_dict.items() for e in apart(f"{route}.{name}", part)
        ]

    if not (held := fields_held_by(holder)):
        raise ArgumentError(f"this `{type(holder).__name__}` holds no field to add")
    return [each for route, field in held.items() for each in apart(route, field)]


def field_record(name: str, field: NumberField, trees: Sequence[int]) -> Json:
    """A field as the manifest has it. `trees` has the number of each component's tree."""
    placed = [(layout, site) for _, layout, site in placements_of(field)]
    containers = [site.path[-2] for _, site in placed]
    rows, columns = (*field.element_shape, 1, 1)[:2]
    facts = {
        "dense": all(each.kind == "dense" for each in containers),
        "only_places": all(c.kind == "place" for each in containers for c in each.children),
        "under_root": all(each.depth == 1 for each in containers),
    }
    is_plain = all(facts.values()) and len(set(trees)) == 1
    return {
        "name": name,
        "dtype": field.dtype.computed.name,
        "shape": list(field.shape),
        "origin": list(field.origin),
        "element_shape": list(field.element_shape),
        "rows": rows,
        "columns": columns,
        "offset": _offset(*placed[0]),
        "components": [
            {"tree": tree, "place": site.label}
            for tree, (_, site) in zip(trees, placed, strict=True)
        ],
        "container": facts,
        "strides": _strides(field, placed) if is_plain else None,
    }


def _offset(layout: TreeLayout, site: Site) -> int:
    """Where the first element starts: in the tree's buffer, or else in the block that holds it."""
    offset = 0
    for step in site.path:
        offset = 0 if layout[step].alloc_size is not None else offset + layout[step].offset
    return offset


def _strides(field: NumberField, placed: Sequence[tuple[TreeLayout, Site]]) -> list[int] | None:
    """The stride in scalars of each axis, an element's last, if strides can describe the field."""
    offsets = [_offset(*each) for each in placed]
    steps = {after - before for before, after in itertools.pairwise(offsets)} or {field.dtype.width}
    along_axes = {
        tuple(d.stride * layout[site.path[0]].cell_size for d in site.levels[0].digits)
        for layout, site in placed
    }
    if len(steps) > 1 or len(along_axes) > 1:
        return None
    step, element = steps.pop(), field.element_shape
    within_element = [step * math.prod(element[axis + 1 :]) for axis in range(len(element))]
    strides = [*along_axes.pop(), *within_element]
    if any(size % field.dtype.width for size in (offsets[0], *strides)):
        return None
    return [stride // field.dtype.width for stride in strides]


def accessors(field: NumberField, record: Json) -> dict[str, Choice]:
    """Kernels that get and set one element. Being kernels, they walk the tree as any other does."""
    indices = [f"i{axis}" for axis in range(len(field.shape))]
    parameters = ", ".join(["field: Template", *(f"{index}: i32" for index in indices)])
    element = f"field[{', '.join(indices) or None}]"
    names: dict[str, Any] = {"Template": Template, "i32": i32, "Element": type_from(record)}
    run_text(
        f"def get({parameters}) -> Element:\n    return {element}\n"
        f"def set({parameters}, value: Element):\n    {element} = value\n",
        names,
    )
    return {verb: choose(Kernel(names[verb]), {"field": field}) for verb in ("get", "set")}
