"""Gives other libraries the values of a field: its very memory where strides can describe it."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from explorer.errors import ArgumentError, UnsupportedError
from explorer.fields.components import Leaf
from explorer.kernels.arguments import array_of
from explorer.runtime.diversions import entered
from explorer.runtime.loans import Loan
from explorer.runtime.memory import Array
from explorer.trees import PACKED_KINDS, SPARSE_KINDS

CPU = (1, 0)  # As DLPack names a device.


def _refuse(name: str, why: str) -> NoReturn:
    # DLPack's callers expect a `BufferError`.
    raise ArgumentError.also(BufferError)(
        f"NumPy cannot share the memory of `{name}`: {why}",
        help=f"`{name}.to_numpy()` gives a copy, and `from_numpy` takes one",
    )


def strided(name: str, leaf: Leaf) -> Array:
    """One component where it is now, with one stride for each of the field's axes."""
    storage, _, site = leaf.placement()
    assert storage
    for kind in (step.kind for step in site.path):
        if kind in SPARSE_KINDS:
            _refuse(name, f"it is under a {kind} node, where a write has to activate its cell")
        if kind in PACKED_KINDS:
            _refuse(name, "it is quantised, so its values are packed into bits")
    try:
        return storage.digits_view(site).reshape(site.shape, copy=False)
    except ValueError:
        _refuse(name, "it is stored in blocks, so an axis has more than one stride")


def view(name: str, leaves: Sequence[Leaf], element_shape: tuple[int, ...]) -> Array:
    """The memory of a field with these components. The element's axes come last."""
    parts = [strided(name, leaf) for leaf in leaves]
    storage, first = leaves[0].placement().storage, parts[0]
    assert storage
    if any(leaf.placement().storage is not storage for leaf in leaves):
        _refuse(name, "its components are in different trees")
    # Each component must be the first one, moved on by a fixed step along each of its own axes.
    starts = np.array([part.ctypes.data - storage.memory.address for part in parts])
    starts = starts.reshape(element_shape)
    steps = [np.unique(np.diff(starts, axis=axis)).tolist() for axis in range(starts.ndim)]
    is_even = all(len(each) <= 1 and min(each, default=1) > 0 for each in steps)
    if not is_even or any(part.strides != first.strides for part in parts):
        _refuse(name, "its components are not evenly spaced, in their own order")
    strides = (*first.strides, *(min(each, default=first.itemsize) for each in steps))
    shape, start = first.shape + element_shape, int(starts.min())
    whole: Array = np.ndarray(shape, first.dtype, storage.memory.buffer, start, strides)
    loan = Loan(name, whole, list(zip(leaves, parts, strict=True)), storage)
    for sandbox in entered.get()[-1:]:
        sandbox.lend(loan)
    return np.asarray(loan)


def converted(name: str, array: Array, dtype: Any, copy: bool) -> Array:
    if dtype is not None and not copy and array.dtype != dtype:
        _refuse(name, f"it holds {array.dtype}, not {np.dtype(dtype)}")
    return array if dtype is None else array.astype(dtype, copy=False)


def to_torch(values: Any, device: Any, copy: bool) -> Any:
    """A tensor that shares an array's memory, or a dict of them."""
    if isinstance(values, dict):
        return {name: to_torch(each, device, copy) for name, each in values.items()}
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise UnsupportedError.also(ImportError)(
            "`to_torch` needs PyTorch, which is not installed", help="install it, or use `to_numpy`"
        ) from None
    if any(stride % values.itemsize or stride < 0 for stride in values.strides):
        raise ArgumentError(f"no tensor can have the strides {values.strides}", help="take a copy")
    if not copy and device is not None and str(device).partition(":")[0] != "cpu":
        raise ArgumentError(f"a tensor on `{device}` cannot share memory that is on the CPU")
    tensor = torch.from_numpy(values)
    return tensor if device is None else tensor.to(device)


def from_torch(tensor: Any) -> Any:
    """The values of a tensor on any device, or of a dict of them, for `from_numpy`."""
    if isinstance(tensor, Mapping):
        return {name: from_torch(each) for name, each in tensor.items()}
    if hasattr(tensor, "cpu"):
        tensor = tensor.cpu()
        if str(tensor.dtype).startswith(("torch.bfloat", "torch.float8")):  # NumPy lacks these.
            tensor = tensor.float()
    return array_of(tensor, "`from_torch`")
