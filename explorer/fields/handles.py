"""Fields of scalars, vectors and matrices: handles to places in a storage."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from explorer.display import Displayable
from explorer.errors import ArgumentError, KernelTypeError, TreeError
from explorer.fields import accessors, elements, lending, quantised
from explorer.fields.components import Leaf, Placement
from explorer.fields.nodes import SNode
from explorer.fields.pending_trees import tree_of_leaves
from explorer.fields.storage import refuse_copy
from explorer.language import FieldBase, Matrix, Shape, describe, shape_text, spread, values, worlds
from explorer.language.scope import active, diverted, need_python, scalar_type
from explorer.runtime import out_of_scope
from explorer.runtime.memory import Array
from explorer.runtime.numbers import filler, stored
from explorer.runtime.state import runtime
from explorer.trees import Tree
from explorer.typeir import Quant, Scalar

_tracer, _is_diverted = active.get, diverted.get


class Field(Displayable, FieldBase):
    """Values at every index of a shape, kept wherever the field was placed in a tree."""

    __copy__ = refuse_copy

    def __str__(self) -> str:
        """A program that `run` runs gets the values alone, as it would from Taichi."""
        is_for_program = worlds.current() is not worlds.notebook and not _tracer()
        return str(self.to_numpy()) if is_for_program else repr(self)

    def _scalars(self) -> Sequence[ScalarField]:
        raise NotImplementedError

    def _read(self, index: Shape) -> Any:
        raise NotImplementedError

    def _numbers(self, value: Any) -> list[Any]:
        """A value for one element as a number for each scalar."""
        raise NotImplementedError

    def _sources_in(self, other: Field) -> list[Leaf]:
        """The scalar of another field that each of this one's is copied from."""
        raise NotImplementedError

    def to_numpy(self, *, copy: bool = True) -> Any:
        """A copy of the values for NumPy."""
        raise NotImplementedError

    def from_numpy(self, arr: Any) -> None:
        """Take the values of every active element from NumPy."""
        raise NotImplementedError

    def to_torch(self, device: Any = None, *, copy: bool = True) -> Any:
        """What `to_numpy` gives, for PyTorch."""
        return lending.to_torch(self.to_numpy(copy=copy), device, copy)

    def from_torch(self, arr: Any) -> None:
        """As `from_numpy`, for a tensor of any library that has DLPack."""
        self.from_numpy(lending.from_torch(arr))

    @property
    def _leaves(self) -> list[Leaf]:
        return [scalar._leaf for scalar in self._scalars()]

    @property
    def _is_written_whole(self) -> bool:
        """Whether the scalars of an element may share an exponent, so must be written together."""
        return False

    @property
    def shape(self) -> Shape:
        """The number of elements on each axis."""
        first, *others = self._leaves
        for leaf in others:
            if (leaf.shape, leaf.origin) != (first.shape, first.origin):
                raise TreeError(
                    f"the parts of `{self.name}` are placed with different shapes or offsets: "
                    f"`{first.name}` has {first.shape} and `{leaf.name}` has {leaf.shape}",
                    help="place them under nodes with the same extents",
                )
        return first.shape

    @property
    def origin(self) -> Shape:
        """The lowest index on each axis."""
        return self._leaves[0].origin

    @property
    def snode(self) -> SNode:
        """The place of the field's first scalar."""
        return SNode._of(self._leaves[0])

    def parent(self, n: int = 1) -> Any:
        """The node `n` levels above the field."""
        return self.snode.parent(n)

    @property
    def grad(self) -> NoReturn:
        out_of_scope.refuse_autodiff()

    dual = grad

    def active_indices(self, limit: int | None = None) -> Array:
        """The index of each active cell, a row each, in memory order."""
        return accessors.active_indices(self._leaves[0], limit)

    def _identity(self) -> Hashable:
        return (type(self).__name__, *(leaf._identity() for leaf in self._leaves))

    def _check_usable(self) -> None:
        for leaf in self._leaves:
            leaf._check_usable()

    def _placements(self, freeze: bool) -> list[Placement]:
        return [leaf.placement(freeze) for leaf in self._leaves]

    def __tree__(self) -> Tree:
        return tree_of_leaves(self._leaves)

    def _index(self, key: Any) -> Shape:
        self._check_usable()
        return elements.checked_index(self.name, key, self.shape, self.origin)

    def __getitem__(self, key: Any) -> Any:
        return self._in_kernel(key) if _tracer() else self._read(self._index(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if _tracer():
            values.assign(self._in_kernel(key), value)
        else:
            self._write(self._index(key), value)

    def _checked_numbers(self, value: Any, check: Callable[..., Any]) -> list[tuple[Leaf, Any]]:
        """Every number is checked before any is written, so that a mistake changes nothing."""
        pairs = zip(self._leaves, self._numbers(value), strict=True)
        return [(leaf, check(number, leaf.dtype, f"`{leaf.name}`")) for leaf, number in pairs]

    def _write(self, index: Shape, value: Any) -> None:
        numbers = self._checked_numbers(value, stored)
        if self._is_written_whole:
            quantised.write(self, index, [number for _, number in numbers])
            return
        for leaf, number in numbers:
            elements.write(leaf, index, number)

    def __iter__(self) -> NoReturn:
        raise KernelTypeError.also(NotImplementedError)(
            f"only a kernel's run-time `for` can loop over `{self.name}`",
            help=f"in Python, use `{self.name}.to_numpy()`",
        )

    def fill(self, val: Any) -> None:
        """Set every active element."""
        if _tracer():
            accessors.fill_in_kernel(self, val)
            return
        numbers = self._checked_numbers(val, filler)
        if self._is_written_whole:
            element = np.array([number for _, number in numbers], numbers[0][0].dtype.numpy)
            quantised.write_all(self, element)
            return
        for leaf, number in numbers:
            elements.write_all(leaf, np.array(number, leaf.dtype.numpy))

    def copy_from(self, other: Field) -> None:
        """Take the values of a field of the same shape, activating the cells that it has active."""
        need_python("`copy_from`")
        if not isinstance(other, Field):
            raise ArgumentError(f"`copy_from` takes a field, not {describe(other)}")
        self._check_usable()
        other._check_usable()
        if other.shape != self.shape:
            raise ArgumentError(
                f"`{self.name}` has shape {self.shape}, but `{other.name}` has shape {other.shape}"
            )
        sources = self._sources_in(other)
        if self._is_written_whole and other._leaves[0].of_shape in ((), self._leaves[0].of_shape):
            quantised.copy_values(other, self)
            return
        for source, target in zip(sources, self._leaves, strict=True):
            elements.copy_values(source, target)


class NumberField(Field):
    """A field whose scalars all have one type."""

    element_shape: Shape = ()

    @property
    def dtype(self) -> Scalar:
        """The type of each scalar."""
        return self._leaves[0].dtype

    def _numbers(self, value: Any) -> list[Any]:
        return spread(value.item() if getattr(value, "ndim", 1) == 0 else value, self.element_shape)

    def _sources_in(self, other: Field) -> list[Leaf]:
        if isinstance(other, ScalarField):
            return other._leaves * len(self._leaves)
        # A vector counts as a matrix of one column.
        own = self.element_shape
        if isinstance(other, MatrixField) and (other.n, other.m) == (*own, 1, 1)[:2]:
            return other._leaves
        raise ArgumentError(
            f"an element of `{self.name}` is {shape_text(own) if own else 'a scalar'}, "
            f"but an element of `{other.name}` is not"
        )

    def _parts(self, array: Array) -> list[tuple[Leaf, Array]]:
        slots = np.ndindex(self.element_shape)
        return [(leaf, array[(..., *at)]) for leaf, at in zip(self._leaves, slots, strict=True)]

    def to_numpy(self, dtype: Any = None, keep_dims: bool = False, *, copy: bool = True) -> Array:
        """A copy of the values, with the element's axes last. Inactive cells are zero.

        With `copy=False` it is a view of a dense field's own memory.
        """
        need_python("`to_numpy`")
        self._check_usable()
        shape = self.shape + self.element_shape
        if not copy:
            array = lending.view(self.name, self._leaves, self.element_shape)
        else:
            array = elements.new_array(self.name, shape, self.dtype)
            for leaf, part in self._parts(array):
                elements.read_all(leaf, part)
        if keep_dims and len(self.element_shape) == 1:
            array = array[..., None]
        elif not keep_dims and self.element_shape[1:] == (1,):
            array = array[..., 0]
        wanted = scalar_type(dtype).numpy if isinstance(dtype, Scalar) else dtype
        return lending.converted(self.name, array, wanted, copy)

    def from_numpy(self, arr: Any) -> None:
        """Take the values of an array of the same shape, converting them to the field's type."""
        array = self._checked(arr)
        if self._is_written_whole:
            quantised.write_all(self, array.reshape(*self.shape, -1))
            return
        for leaf, part in self._parts(array):
            elements.write_all(leaf, part)

    def _checked(self, array: Any) -> Array:
        need_python("`from_numpy`")
        self._check_usable()
        whole = self.shape + self.element_shape
        others = [(*whole, 1)] * (len(self.element_shape) == 1)
        others += [whole[:-1]] * (self.element_shape[1:] == (1,))
        if runtime.options.when_wild == "warn" and self.element_shape:
            array = self._fitted(array)
        return elements.checked_array(self.name, array, [whole, *others])

    def _fitted(self, array: Any) -> Any:
        """Taichi does not check an array of vectors, and reads past its end if it is too short."""
        rank, given = len(self.shape), getattr(array, "shape", ())
        if given[rank:] != self.element_shape or given[:rank] == self.shape:
            return array
        warnings.warn(
            f"`{self.name}` has shape {self.shape}, but is filled from {given[:rank]} elements. "
            "Any that are missing are 0",
            RuntimeWarning,
            stacklevel=4,
        )
        fitted = np.zeros(self.shape + self.element_shape, array.dtype)
        common = tuple(slice(min(sizes)) for sizes in zip(self.shape, given, strict=False))
        fitted[common] = array[common]
        return fitted

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.to_numpy(dtype=dtype, copy=copy is not False)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        return self.to_numpy(copy=bool(copy)).__dlpack__(copy=copy, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return lending.CPU


class ScalarField(NumberField):
    """A field of numbers."""

    def __init__(self, leaf: Leaf) -> None:
        self._leaf = leaf

    @property
    def name(self) -> str:
        return self._leaf.here.name

    def _scalars(self) -> Sequence[ScalarField]:
        return (self,)

    def _read(self, index: Shape) -> Any:
        return elements.read(self._leaf, index)

    def __getitem__(self, key: Any) -> Any:
        window = self._leaf.window
        if window is not None and not _is_diverted():
            try:
                if key.__class__ is int:
                    if key >= 0:
                        return window[key]
                elif key is None or min(key) >= 0:
                    return window[key or ()]
            except (IndexError, TypeError, ValueError, NotImplementedError):
                pass  # The general path handles it, or explains what is wrong.
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        window = self._leaf.window
        if window is not None and not _is_diverted() and value.__class__ in (float, int):
            try:
                if key.__class__ is int:
                    if key >= 0:
                        window[key] = value
                        return
                elif key is None or min(key) >= 0:
                    window[key or ()] = value
                    return
            except (IndexError, TypeError, ValueError, NotImplementedError):
                pass
        super().__setitem__(key, value)


class MatrixField(NumberField):
    """A field of vectors or matrices. Each component is a scalar field that can be placed apart."""

    def __init__(self, leaves: Sequence[Leaf], element_shape: Shape) -> None:
        self._components = [ScalarField(leaf) for leaf in leaves]
        self.element_shape = element_shape
        self.n, self.m = (*element_shape, 1)[:2]
        self.ndim = len(element_shape)

    @property
    def name(self) -> str:
        return self._components[0]._leaf.here.field_name

    def _scalars(self) -> Sequence[ScalarField]:
        return self._components

    @property
    def _is_written_whole(self) -> bool:
        return isinstance(self.dtype, Quant) and self.dtype.exponent > 0

    def to_numpy(self, keep_dims: bool = False, dtype: Any = None, *, copy: bool = True) -> Array:  # type: ignore[override]
        """A copy of the values. With `keep_dims`, a vector has two axes, as a column."""
        return super().to_numpy(dtype, keep_dims, copy=copy)

    def to_torch(self, device: Any = None, keep_dims: bool = False, *, copy: bool = True) -> Any:
        """What `to_numpy` gives, for PyTorch."""
        return lending.to_torch(self.to_numpy(keep_dims, copy=copy), device, copy)

    def get_scalar_field(self, *indices: int) -> ScalarField:
        """One component as a field of its own, which shares this one's memory."""
        padded = (*indices, 0)[:2] if len(indices) == 1 else indices
        row, column = elements.checked_index(
            f"{self.name}'s element", padded, (self.n, self.m), (0, 0)
        )
        return self._components[row * self.m + column]

    def _read(self, index: Shape) -> Matrix:
        entries = [component[index] for component in self._components]
        element = Matrix.of(entries, self.element_shape, self.dtype.computed)
        element.on_write = lambda number, value: self._components[number].__setitem__(index, value)
        return element
