"""Copy as Python: an experiment as a cell that runs by itself.

The cell has the tree under a root of its own, the values that the editor's text refers to, and the
text. So it gives the same layout in a new notebook as beside the program that it came from.
"""

from __future__ import annotations

import ast
import contextlib
import math
import re
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import explorer
from explorer.errors import ExplorerError
from explorer.fields import Field, ScalarField, SNode, StructField, leaves_of
from explorer.language import worlds
from explorer.language.scope import host
from explorer.runtime.state import runtime
from explorer.sandbox import Reach
from explorer.trees import python_form
from explorer.typeir import f32, i32
from explorer.widgets.model import arguments, literals
from explorer.widgets.model.data import Data
from explorer.widgets.model.definitions import Definitions
from explorer.widgets.model.experiment import Experiment
from explorer.widgets.model.statements import parts_of

# A field with no more numbers than this, such as a table of weights, is copied with them.
_MAX_NUMBERS = 128
_USUAL_IMPORTS = {"np": "numpy", "ex": "explorer", "ti": "explorer"}


def cell_of(experiment: Experiment) -> str:
    data, text, supplied = experiment.data, experiment.text, experiment.supplied
    used, functions = _names_of(text)
    needed = {name: supplied[name] for name in used if name in supplied and name not in functions}
    others = {name for name in used if needed.get(name) is not data.fields.get(name, text)}
    tree = python_form.built_apart(data.tree.sites, reserved={*others, *functions, *_USUAL_IMPORTS})
    declared = partial(_declared, data, tree)

    variables: dict[str, Any] = dict.fromkeys([*tree.variables, *functions], text)
    variables |= {"ex": explorer, "np": np}
    for field in data.fields.values():
        with contextlib.suppress(literals.UnwritableError):
            variables[declared(field)] = field
    script = experiment.start.script
    edited = {each: name for each in script.functions if (name := each.__name__) in functions}
    definitions = Definitions(_reach_of(experiment, needed), declared, variables, edited)
    for name, value in needed.items():
        definitions.claim(name, value)
    owners = {name: definitions.expression(kind, "Class") for name, kind in experiment.methods}
    call = _call_of(experiment, definitions)
    definitions.finish()

    head = parts_of(text).head
    attached = [f"{owner}.{name} = {name}" for name, owner in owners.items() if name in functions]
    sections = [
        worlds.call_in(supplied.get(worlds.WORLD_NAME), _init),
        tree.text,
        _first_values(data, tree),
        _joined(definitions.before),
        head,
        _joined([*attached, *definitions.after]),
        text.removeprefix(head) if parts_of(text).ending else "",
        call,
    ]
    body = "\n".join(each.strip("\n") + "\n" for each in sections if each.strip())
    return _imports(body, definitions.imports) + "\n" + body


def _names_of(text: str) -> tuple[list[str], set[str]]:
    """The variables that a text uses, in order, and the functions that it defines."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return re.findall(r"\w+", text), set(re.findall(r"^def (\w+)", text, re.MULTILINE))
    names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
    names.sort(key=lambda each: (each.lineno, each.col_offset))
    functions = {each.name for each in tree.body if isinstance(each, ast.FunctionDef)}
    return [each.id for each in names], functions


def _reach_of(experiment: Experiment, needed: dict[str, Any]) -> Reach:
    """What tells which attributes the code mentions, and which modules are the user's."""
    script, reach = experiment.start.script, Reach(follows_code=True)
    reach.packages |= {module.partition(".")[0] for module in script.modules}
    reach.mention(set(re.findall(r"\w+", experiment.text)))
    reach.add(needed, script.receivers, experiment.arguments)
    return reach


def _declared(data: Data, tree: python_form.Declaration, part: Field | SNode) -> str:
    """How the cell spells a field or node: the workbench's, or the user's that it stands for."""
    places = [data.place_of(leaf) for leaf in leaves_of(part)]
    if not places or places[0] not in tree.parts:
        raise literals.UnwritableError
    found = tree.parts[places[0]]  # From the outermost struct to the scalar itself.
    if isinstance(part, SNode):
        depth = next(n for n in range(1, 99) if not isinstance(part.parent(n), SNode))
        return f"{found[-1][0]}.parent({max(len(data.tree.places[places[0]].path) - depth, 0)})"
    whole = [expression for expression, covered in found if set(covered) == set(places)]
    if not whole:
        raise literals.UnwritableError
    # A struct of one member, or a vector of one component, covers the same places as that part.
    return whole[-1] if isinstance(part, ScalarField) else whole[0]


def _init() -> str:
    """A call of `init`, only if it has an option that changes the layout or what kernels do."""
    options = [
        f"layout={runtime.options.layout!r}" if runtime.options.layout != "cpu" else "",
        f"default_fp=ex.{host.default_fp}" if host.default_fp != f32 else "",
        f"default_ip=ex.{host.default_ip}" if host.default_ip != i32 else "",
        'check_out_of_bound="warn"' if runtime.options.when_wild == "warn" else "",
    ]
    given = ", ".join(filter(None, options))
    return f"ex.init({given})  # This frees all earlier fields." if given else ""


def _plain_fields(fields: dict[str, Field]) -> Iterator[Field]:
    for field in fields.values():
        yield from _plain_fields(field.field_dict) if isinstance(field, StructField) else [field]


def _first_values(data: Data, tree: python_form.Declaration) -> str:
    lines = []
    for field in _plain_fields(data.fields):
        leaves = leaves_of(field)
        if len(leaves) * math.prod(leaves[0].shape) > _MAX_NUMBERS:
            continue
        parts = [part for leaf in leaves if (part := data.first_values(leaf.name)) is not None]
        if len(parts) == len(leaves) and any(part.any() for part in parts):
            values = np.stack(parts, -1).reshape(leaves[0].shape + leaves[0].of_shape)
            name = _declared(data, tree, field)
            if leaves[0].shape:
                lines.append(f"{name}.from_numpy({literals.array(values)})")
            else:
                lines.append(f"{name}[None] = {literals.numbers(values)}")
    note = "# The other fields start at zero." if lines else "# The fields start at zero."
    return "\n".join([*lines, note]) if data.fields else ""


def _call_of(experiment: Experiment, definitions: Definitions) -> str:
    """A comment with the call that Run makes."""
    entry = experiment.entry
    if not (experiment.is_loaded and entry) or experiment.parts.ending_calls:
        return ""
    try:
        if (receiver := experiment.receiver(experiment.functions[entry])) is not None:
            entry = f"{definitions.expression(receiver, type(receiver).__name__.lower())}.{entry}"
        given = []
        for each in experiment.parameters():
            value = experiment.argument(each)
            value = arguments.as_given(value, each.type) if each.kind == "value" else value
            given.append(f"{each.name}={definitions.expression(value, each.name)}")
    except (literals.UnwritableError, ExplorerError, RecursionError):
        return ""
    return textwrap.indent(f"To run it: {literals.bracketed(f'{entry}(', given, ')')}", "# ")


def _joined(statements: list[str]) -> str:
    """Functions and classes, which end in a newline, get a blank line on each side."""
    spaced = (f"\n{each}\n" if each.endswith("\n") else f"{each}\n" for each in statements)
    return re.sub(r"\n\n\n(?=@|def |class )", "\n\n", "".join(spaced))


def _imports(body: str, others: set[str]) -> str:
    usual = {
        f"import {module} as {alias}"
        for alias, module in _USUAL_IMPORTS.items()
        if alias == "ex" or re.search(rf"(?<![.\w]){alias}\.", body)
    }
    return "".join(
        f"{line}\n" for line in sorted(usual | others, key=lambda e: ("explorer" in e, e))
    )
