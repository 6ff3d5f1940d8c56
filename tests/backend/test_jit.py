"""What a compile changes in the process, it puts back."""

import gc

import pytest

from explorer.backend import jit
from explorer.kernels.code import collector_paused

STRIDED_LOOP = """
define void @clear(ptr %data, i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %wide = sext i32 %i to i64
  %offset = mul i64 %wide, 1234
  %address = getelementptr i8, ptr %data, i64 %offset
  store i32 0, ptr %address
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret void
}
"""


def test_other_users_of_llvmlite_keep_strength_reduction():
    machine = jit.host_machine()
    ours = jit.assembly(STRIDED_LOOP, machine)
    module = jit.parse(STRIDED_LOOP, machine)
    jit.optimise(module, machine)
    theirs = machine.emit_assembly(module)
    multiplies = ("\timul", "\tsmull", "\tsmaddl", "\tmadd", "\tmul")
    assert any(each in ours for each in multiplies)
    assert not any(each in theirs for each in multiplies)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_collector_is_left_as_it_was_even_by_an_error(is_enabled):
    try:
        (gc.enable if is_enabled else gc.disable)()
        with pytest.raises(KeyboardInterrupt), collector_paused():
            assert not gc.isenabled()
            raise KeyboardInterrupt
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
