"""The code in the editor, with its arguments, compiled for the workbench's own fields."""

from __future__ import annotations

import linecache
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

import explorer
from explorer.analysis.inspection import Compilation
from explorer.analysis.windows import Holder
from explorer.errors import ArgumentError, RunError
from explorer.frontend import translate
from explorer.language import Func, Marked, Parameter, run_text
from explorer.passes import PIPELINE
from explorer.runtime.fields import Field
from explorer.runtime.kernels import Kernel, Plan
from explorer.runtime.launch import bind
from explorer.trees import Place
from explorer.widgets.model import arguments
from explorer.widgets.model.data import Data
from explorer.widgets.model.intake import Start
from explorer.widgets.model.scripts import with_name_changed
from explorer.widgets.model.twins import GONE, Twins, plain


class Experiment:
    """It copies what it starts from, so nothing done here reaches the user's own data."""

    def __init__(self, start: Start) -> None:
        self.start = start
        self.text, self.entry = start.script.text, start.script.entry
        self.filename = ""
        self.namespace: dict[str, Any] = {}
        self.arguments = dict(start.arguments)
        self.arrays = dict(start.arrays)
        self._chosen: dict[str, str] = {}
        self._off: frozenset[str] = frozenset()
        self._loaded: str | None = None
        self._supplied: dict[str, Any] = {}
        self._compilations: dict[Kernel, Compilation] = {}
        # A field such as `self.n` must not take the place of a variable that is also called `n`.
        self._hidden = _hidden_fields(start)
        self._first_arrays = {name: np.array(array) for name, array in start.arrays.items()}
        self.data = Data(start, self._follow_data)
        self._supply()

    def reset(self) -> None:
        """Go back to the first values, in the tree as it is now."""
        self.data.reset()
        for name, values in self._first_arrays.items():
            np.asarray(self.arrays[name])[...] = values

    @property
    def holders(self) -> dict[str, Holder]:
        """Every field and array, by name."""
        # Only a kernel's annotation says that a NumPy array holds vectors.
        elements = {
            parameter.name: parameter.type.element_shape or ()
            for parameter in (self.kernel.parameters if self.kernel else ())
            if parameter.kind == "array"
        }
        arrays = {
            name: arguments.as_ndarray(name, each, elements.get(name, ()))
            for name, each in self.arrays.items()
        }
        return {name: each for name, each in arrays.items() if each is not None} | self.data.fields

    # The code

    def _follow_data(self, renamed: Mapping[str, str]) -> None:
        for old, new in renamed.items():
            if old not in self._hidden:
                self.text = with_name_changed(self.text, old, new)
        self._supply()

    def _supply(self) -> None:
        """Give the code the present fields. Its kernels notice, and compile for the new layout."""
        self._twins = Twins(self.data.counterpart, self.start.script.modules)
        names = {name: self._twins(value) for name, value in self.start.script.names.items()}
        fields = {name: each for name, each in self.data.fields.items() if name not in self._hidden}
        supplied = {"ex": explorer, "ti": explorer, "np": np} | self.arrays | names | fields
        supplied = {name: value for name, value in supplied.items() if value is not GONE}
        for name, old in self._supplied.items():
            if self.namespace.get(name) is old:
                del self.namespace[name]
        self.namespace.update(supplied | self.namespace)
        self._supplied = supplied
        self._forget_code()

    def _forget_code(self) -> None:
        self._compilations = {}
        for name, function in self._defined().items():
            self._put_in_class(name, function)
            if isinstance(function, Kernel):
                function.passes = [step for step in PIPELINE if step.name not in self._off]

    def _receiver(self, function: Any) -> Any:
        """The user's object that a function of the text is a method of, if there is one."""
        receivers, code = self.start.script.receivers, plain(function).__code__
        if not code.co_argcount:
            return None
        if code.co_name not in receivers and code.co_varnames[0] == "self":
            return receivers.get(self.start.script.entry)  # It has been added in the editor.
        return receivers.get(code.co_name)

    def _put_in_class(self, name: str, function: Any) -> None:
        """Make `self.name` the function as it has been edited."""
        if (receiver := self._receiver(function)) is not None:
            owner = self.start.script.owners.get(name, type(receiver))
            if self._twins(owner) is not owner:
                setattr(self._twins(owner), name, function)

    def bound(self, function: Any) -> Any:
        """A function of the text or, if it is a method, that method of the object's copy."""
        receiver = self._receiver(function)
        return function if receiver is None else MethodType(function, self._twins(receiver))

    def switch_off(self, passes: Collection[str]) -> None:
        """Compile, and run, without exactly these passes."""
        self._off = frozenset(passes)
        self._forget_code()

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

    def _defined(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.namespace.items()
            if isinstance(value, Marked | FunctionType)
            and plain(value).__code__.co_filename == self.filename
        }

    @property
    def functions(self) -> dict[str, Any]:
        """What the text defines that can be run: kernels and plain functions."""
        return {name: each for name, each in self._defined().items() if not isinstance(each, Func)}

    @property
    def kernel(self) -> Kernel | None:
        """The kernel that is run or, if a plain function is, the last one in the text."""
        candidates = [self.functions.get(self.entry), *reversed(self.functions.values())]
        return next((each for each in candidates if isinstance(each, Kernel)), None)

    # The arguments

    def parameters(self, function: Any = None) -> list[Parameter]:
        """Those of a function, by default the chosen one. A method's `self` is not among them."""
        function = function or self.functions.get(self.entry)
        if function is None:
            return []
        found = arguments.parameters_of(function, self.start.arguments)
        return found if self._receiver(function) is None else found[1:]

    def choices(self, parameter: Parameter) -> dict[str, Any]:
        """What a template or array parameter can be given, by name. The one in use is first."""
        name, is_array = parameter.name, parameter.kind == "array"
        if is_array and name not in self.arrays and not self.start.arrays:
            self.arrays[name] = arguments.new_array(parameter)
            self._first_arrays[name] = self.arrays[name].to_numpy()
        found: dict[str, Any] = dict(self.arrays if is_array else self.data.fields)
        usual = name
        if name in self.start.arguments:
            given = self._twins(self.start.arguments[name])
            if given is not GONE:
                usual = _label(given, found)
                found[usual] = given
        elif found and name not in found:
            # Unless told otherwise, a kernel's second template takes the second field, and so on.
            alike = [each.name for each in self.parameters() if each.kind == parameter.kind]
            usual = list(found)[alike.index(name) % len(found) if name in alike else 0]
        for first in (usual, self._chosen.get(name)):
            if first in found:
                found = {first: found[first]} | found
        return found

    def choose(self, name: str, choice: str) -> None:
        """Give a template or array parameter one of its `choices`."""
        self._chosen[name] = choice
        self._compilations = {}

    def argument(self, parameter: Parameter) -> Any:
        if parameter.kind == "value":
            return self.arguments.get(parameter.name, arguments.first_value(parameter.type))
        for value in self.choices(parameter).values():
            return value
        raise ArgumentError(f"`{parameter.name}` needs a field", help="add one to the tree")

    # Compiling and running

    def compilation(self, kernel: Kernel | None = None) -> Compilation | None:
        """The kernel as compiled for this tree. One that reaches other fields is refused."""
        kernel = kernel or self.kernel
        if kernel and kernel not in self._compilations:
            given = [self.argument(each) for each in self.parameters(kernel)]
            if (receiver := self._receiver(kernel)) is not None:
                given.insert(0, self._twins(receiver))
            fixed = kernel._sorter.sort(given, with_numbers=False).fixed
            translation = translate(kernel, kernel.parameters, fixed)
            for target in translation.targets:
                self._check_is_ours(target, kernel)
            plan = Plan(translation.program, bind(translation.targets, freeze=False)[0])
            self._compilations[kernel] = Compilation(plan, PIPELINE, self._off)
        return self._compilations[kernel] if kernel else None

    def _check_is_ours(self, target: Any, kernel: Kernel) -> None:
        homes = [at.storage for at in target._placements(freeze=False)]
        if any(home is None or home is not self.data.storage for home in homes):
            raise RunError(
                f"`{kernel.name}` uses `{target.name}`, which is not in this tree",
                help="the workbench runs on copies of the fields that it finds in variables, "
                "attributes, lists and dicts; keep this one in one of those, or declare it in "
                "the tree editor",
            )

    def step(self) -> Callable[[], Any]:
        """The chosen function with its arguments, ready to call."""
        function = self.functions.get(self.entry)
        if function is None:
            raise RunError("there is nothing to run", help="write a function under `@ex.kernel`")
        given = {
            each.name: arguments.as_given(self.argument(each), each.type)
            if each.kind == "value"
            else self.argument(each)
            for each in self.parameters()
        }
        if isinstance(function, Kernel):
            self.compilation(function)
            return partial(self.bound(function), *given.values())
        # A Python step may call any kernel, so check all those that need no choice of field.
        for kernel in self.functions.values():
            if isinstance(kernel, Kernel):
                if all(each.kind == "value" for each in self.parameters(kernel)):
                    self.compilation(kernel)
        return partial(self.bound(function), **given)


def _label(given: Any, named: Mapping[str, Any]) -> str:
    """What to call an argument in a menu."""
    for name, each in named.items():
        if each is given:
            return name
    if isinstance(given, int | float | str):
        return repr(given)
    return str(getattr(given, "name", type(given).__name__))


def _hidden_fields(start: Start) -> set[str]:
    """The names of the first fields that the script uses for something else."""
    fields = {
        site.label: site.node.field_name
        for site in start.tree.places.values()
        if isinstance(site.node, Place)
    }

    def is_hidden(name: str) -> bool:
        if name not in start.script.names:  # Then a call of it is to a built-in, such as `max`.
            return bool(re.search(rf"(?<![.\w]){re.escape(name)}\(", start.script.text))
        value = start.script.names[name]
        leaves = value._leaves if isinstance(value, Field) else []
        return not any(fields.get(start.places.get(leaf, "")) == name for leaf in leaves)

    return set(filter(is_hidden, fields.values()))
