"""A kernel works in place on another library's tensor. This sets the oldest NumPy that will do."""

import numpy as np
import pytest

import explorer as ex
from explorer.errors import ArgumentError


class Tensor:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@ex.kernel
def double(values: ex.types.ndarray()):
    for i in values:
        values[i] *= 2


def test_a_tensor_is_written_unless_it_is_read_only():
    array = np.arange(4, dtype=np.float32)
    double(Tensor(array))
    assert array.tolist() == [0, 2, 4, 6]
    array.flags.writeable = False
    with pytest.raises(ArgumentError, match="read-only"):
        double(Tensor(array))
