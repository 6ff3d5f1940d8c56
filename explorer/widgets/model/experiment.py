"""A tree that can be edited, fields of its own, and the code that runs on them."""

from __future__ import annotations

import io
import linecache
import tokenize
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

import explorer
from explorer.analysis.inspection import Compilation
from explorer.analysis.windows import Holder
from explorer.errors import ArgumentError, RunError
from explorer.frontend import Parameter, translate
from explorer.language.source import run_text
from explorer.passes import PIPELINE
from explorer.runtime.builders import SNode
from explorer.runtime.declare import fields_of
from explorer.runtime.fields import Field, MatrixField, ScalarField
from explorer.runtime.kernels import Kernel, Plan
from explorer.runtime.launch import bind
from explorer.runtime.storage import Leaf, Storage
from explorer.runtime.struct_fields import StructField
from explorer.trees import Node
from explorer.widgets.model import arguments, tree_edits
from explorer.widgets.model.carrying import carry, has_values
from explorer.widgets.model.intake import Start
from explorer.widgets.model.twins import Twins, plain

MAX_HISTORY = 100
# Undo keeps the values of a tree that is no larger than this.
_MAX_KEPT_BYTES = 4 << 20


class _Step(NamedTuple):
    """What undo goes back to. `renamed` maps the names in use afterwards to this draft's."""

    draft: Node
    leaves: dict[str, Leaf]
    renamed: dict[str, str]


class Experiment:
    """It copies what it starts from, so nothing done here reaches the user's own data."""

    def __init__(self, start: Start) -> None:
        self.start = start
        self.text, self.entry = start.text, start.entry
        self.filename = ""
        self.namespace: dict[str, Any] = {}
        self.arguments = dict(start.arguments)
        self.arrays = dict(start.arrays)
        self.past: list[_Step] = []
        self.future: list[_Step] = []
        self._off: frozenset[str] = frozenset()
        self._loaded: str | None = None
        self._supplied: dict[str, Any] = {}
        self._compilations: dict[Kernel, Compilation] = {}
        self._places = dict(start.places)
        self._first_arrays = {name: np.array(array) for name, array in start.arrays.items()}
        self._allocate(start.tree.root, start.values)
        # The first copy is set aside for `reset`.
        self._first, start.values = self.leaves, {}
        self._allocate(self.draft, self._first)

    # The tree

    def _allocate(self, draft: Node, sources: Mapping[str, Leaf]) -> None:
        """Nothing changes unless the whole of this succeeds."""
        tree = tree_edits.tree_of(draft)
        fields = fields_of(tree)
        leaves = {leaf.name: leaf for field in fields.values() for leaf in field._leaves}
        carry((sources[name], leaf) for name, leaf in leaves.items() if name in sources)
        self.draft, self.tree, self.fields, self.leaves = draft, tree, fields, leaves
        self._supply()

    @property
    def storage(self) -> Storage | None:
        return next((leaf.storage for leaf in self.leaves.values()), None)

    def revive(self) -> bool:
        """Make the fields again if `init` has freed them, and say whether it had."""
        is_dead = bool(self.storage and self.storage.fate)
        if is_dead:
            self._allocate(self.draft, {})
        return is_dead

    def edit(self, draft: Node, renamed: Mapping[str, str] | None = None) -> None:
        """Change the tree, carrying values over. `renamed` maps old names of fields to new."""
        if draft != self.draft:
            self._go(_Step(draft, {}, dict(renamed or {})), self.past)
            self.future.clear()

    def undo(self) -> None:
        if self.past:
            self._go(self.past[-1], self.future)
            self.past.pop()

    def redo(self) -> None:
        if self.future:
            self._go(self.future[-1], self.past)
            self.future.pop()

    def _go(self, step: _Step, history: list[_Step]) -> None:
        is_small = self.storage and self.storage.layout.size <= _MAX_KEPT_BYTES
        back = {new: old for old, new in step.renamed.items()}
        here = _Step(self.draft, self.leaves if is_small else {}, back)
        names = {
            name: step.renamed[leaf.field_name] + name.removeprefix(leaf.field_name)
            for name, leaf in self.leaves.items()
            if leaf.field_name in step.renamed
        }
        sources = {names.get(name, name): leaf for name, leaf in self.leaves.items()}
        for name, kept in step.leaves.items():
            now = sources.get(name)
            if has_values(kept) and (not now or (now.shape, now.dtype) != (kept.shape, kept.dtype)):
                sources[name] = kept
        self._allocate(step.draft, sources)
        history[:] = [*history, here][-MAX_HISTORY:]
        if names:
            self._first = {names.get(name, name): leaf for name, leaf in self._first.items()}
            self._places = {leaf: names.get(name, name) for leaf, name in self._places.items()}
            self._supply()
            for old, new in step.renamed.items():
                self.text = _with_name_changed(self.text, old, new)

    def reset(self) -> None:
        """Go back to the first values, in the tree as it is now."""
        self._allocate(self.draft, self._first)
        for name, values in self._first_arrays.items():
            np.asarray(self.arrays[name])[...] = values

    @property
    def holders(self) -> dict[str, Holder]:
        """Every field and array, by name."""
        arrays = {name: arguments.as_ndarray(name, each) for name, each in self.arrays.items()}
        return {name: each for name, each in arrays.items() if each is not None} | self.fields

    # The code

    def _supply(self) -> None:
        """Give the code the present fields. Its kernels notice, and compile for the new layout."""
        self._twins = Twins(self._counterpart, self.start.modules)
        names = {name: self._twins(value) for name, value in self.start.names.items()}
        supplied = {"ex": explorer, "ti": explorer, "np": np} | names | self.arrays | self.fields
        supplied = {name: value for name, value in supplied.items() if value is not _GONE}
        for name, old in self._supplied.items():
            if self.namespace.get(name) is old:
                del self.namespace[name]
        self.namespace.update(supplied | self.namespace)
        self._supplied = supplied
        self._forget_code()

    def _forget_code(self) -> None:
        self._compilations = {}
        for function in self.functions.values():
            if isinstance(function, Kernel):
                function.passes = [step for step in PIPELINE if step.name not in self._off]

    def switch_off(self, passes: Collection[str]) -> None:
        """Compile, and run, without exactly these passes."""
        self._off = frozenset(passes)
        self._forget_code()

    def _counterpart(self, value: Any) -> Any:
        """What stands here for a field or node of the user's."""
        if isinstance(value, SNode):
            anchor = value._anchor()
            height = len(SNode._of(anchor)._path) - len(value._path) + (not value._leaf)
            own = self.leaves.get(self._places.get(anchor, ""))
            return SNode._of(own).parent(height) if own else _GONE
        if not isinstance(value, Field):
            return value
        found = [self.leaves.get(self._places.get(leaf, "")) for leaf in value._leaves]
        leaves = [leaf for leaf in found if leaf]
        if len(leaves) < len(found):
            return _GONE
        if isinstance(value, StructField):
            members = {name: self._twins(each) for name, each in value._members.items()}
            return StructField(members, value._type, value._depth)
        if isinstance(value, MatrixField):
            return MatrixField(leaves, value.element_shape)
        return ScalarField(leaves[0])

    @property
    def is_loaded(self) -> bool:
        return self._loaded == self.text

    def load(self) -> None:
        """Execute the text if it has changed. After a mistake, the last good functions stay."""
        text, before = self.text, self.functions
        if self.is_loaded:
            return
        namespace = dict(self._supplied)
        filename = run_text(text, namespace)
        linecache.cache.pop(self.filename, None)
        self.namespace, self.filename, self._loaded = namespace, filename, text
        self._forget_code()
        added = [name for name in self.functions if before and name not in before]
        if added or self.entry not in self.functions:
            self.entry = next(reversed(added or self.functions), "")

    @property
    def functions(self) -> dict[str, Any]:
        """The kernels and plain functions that the text defines."""
        return {
            name: value
            for name, value in self.namespace.items()
            if isinstance(value, Kernel | FunctionType)
            and plain(value).__code__.co_filename == self.filename
        }

    @property
    def kernel(self) -> Kernel | None:
        """The kernel that is run or, if a plain function is, the last one in the text."""
        candidates = [self.functions.get(self.entry), *reversed(self.functions.values())]
        return next((each for each in candidates if isinstance(each, Kernel)), None)

    def choices(self, parameter: Parameter) -> dict[str, Any]:
        """What a template or array parameter can be given, by name. The one in use is first."""
        if parameter.kind == "array" and parameter.name not in self.arrays:
            if not self.start.arrays:
                self.arrays[parameter.name] = array = arguments.new_array(parameter)
                self._first_arrays[parameter.name] = array.to_numpy()
        found: dict[str, Any] = dict(self.arrays if parameter.kind == "array" else self.fields)
        if parameter.name in self.start.arguments:
            given = self._twins(self.start.arguments[parameter.name])
            label = f"{given!r}" if isinstance(given, int | float | str) else type(given).__name__
            own = [name for name, each in found.items() if each is given]
            label = own[0] if own else getattr(given, "name", label)
            found = found if given is _GONE else {label: given} | found
        elif parameter.name in found:
            found = {parameter.name: found[parameter.name]} | found
        elif found:
            # Unless told otherwise, a kernel's second template takes the second field, and so on.
            alike = [p.name for p in self.parameters() if p.kind == parameter.kind]
            turn = alike.index(parameter.name) if parameter.name in alike else 0
            name = list(found)[turn % len(found)]
            found = {name: found[name]} | found
        chosen = self.arguments.get(parameter.name)
        return (
            {chosen: found[chosen]} | found
            if isinstance(chosen, str) and chosen in found
            else found
        )

    def parameters(self) -> list[Parameter]:
        function = self.functions.get(self.entry)
        return arguments.parameters_of(function) if function else []

    def argument(self, parameter: Parameter) -> Any:
        if parameter.kind == "value":
            if parameter.name not in self.arguments:
                return arguments.first_value(parameter.type)
            return self.arguments[parameter.name]
        for value in self.choices(parameter).values():
            return value
        raise ArgumentError(f"`{parameter.name}` needs a field", help="add one to the tree")

    def set_argument(self, name: str, value: Any) -> None:
        self.arguments[name] = value
        if isinstance(value, str):
            self._compilations = {}

    def compilation(self, kernel: Kernel | None = None) -> Compilation | None:
        """The kernel as compiled for this tree. One that reaches other fields is refused."""
        kernel = kernel or self.kernel
        if kernel and kernel not in self._compilations:
            given = [None if p.kind == "value" else self.argument(p) for p in kernel.parameters]
            fixed = kernel._sorted(given, with_values=False).fixed
            translation = translate(kernel, kernel.parameters, fixed)
            for target in translation.targets:
                homes = [at.storage for at in target._placements(freeze=False)]
                if any(home is None or home is not self.storage for home in homes):
                    raise RunError(
                        f"`{kernel.name}` uses `{target.name}`, which is not in this tree",
                        help="add it in the tree editor, or use it by a variable of its own",
                    )
            plan = Plan(translation.program, bind(translation.targets, freeze=False)[0])
            self._compilations[kernel] = Compilation(plan, PIPELINE, self._off)
        return self._compilations[kernel] if kernel else None

    def step(self) -> Callable[[], Any]:
        """The chosen function with its arguments, ready to call."""
        function = self.functions.get(self.entry)
        if function is None:
            raise RunError("there is nothing to run", help="write a function under `@ex.kernel`")
        for each in [function] if isinstance(function, Kernel) else self.functions.values():
            if each is function is self.kernel or _takes_only_numbers(each):
                self.compilation(each)
        given = {p.name: self.argument(p) for p in self.parameters()}
        for name, kind, type in self.parameters():
            given[name] = arguments.as_given(given[name], type) if kind == "value" else given[name]
        return partial(function, *given.values())


_GONE = object()  # Stands for a field that has been removed from the tree.


def _takes_only_numbers(function: Any) -> bool:
    return isinstance(function, Kernel) and all(p.kind == "value" for p in function.parameters)


def _with_name_changed(text: str, old: str, new: str) -> str:
    """Python text with a variable renamed. Text that cannot be read is left alone."""
    lines = text.splitlines(keepends=True)
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except (tokenize.TokenError, SyntaxError):
        return text
    for position, token in reversed(list(enumerate(tokens))):
        if token.string == old and tokens[position - 1].string != ".":
            (row, first), (_, last) = token.start, token.end
            lines[row - 1] = lines[row - 1][:first] + new + lines[row - 1][last:]
    return "".join(lines)
