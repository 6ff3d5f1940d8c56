"""LLVM's target machines for systems other than the one that runs the tests."""

from unittest import mock

import llvmlite.binding as llvm

from explorer.aot import targets
from explorer.backend import jit
from explorer.backend.llvm_thread import on_llvm_thread

APPLE = "arm64-apple-darwin24", "apple-m1"
WINDOWS = "x86_64-pc-windows-msvc", "x86-64-v3"
LINUX = "x86_64-unknown-linux-gnu", "x86-64-v3"
ARM_LINUX = "aarch64-unknown-linux-gnu", "neoverse-n1"


@on_llvm_thread
def machine(triple, cpu, level=2):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return jit.target_machine(triple, cpu, level=level)


def saving_for(triple, cpu):
    """Inside this `with`, a module is saved as it would be on another machine."""
    there = targets.processor() | {"triple": triple, "cpu": cpu, "features": ""}
    other = machine(triple, cpu)
    return mock.patch.multiple(targets, processor=lambda _: there, machine=lambda _: other)
