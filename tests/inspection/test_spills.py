"""Spills and reloads, and the assembly of whole applications for each machine."""

import re

import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from explorer.backend import jit
from explorer.inspection import MACHINES, Compilation, machine_code, spill_kind


def with_live_values(count):
    """A kernel that reads so many floats, and needs them all after a store that may change them."""
    x = ex.field(ex.f32, 128)
    reads = "".join(f"    v{n} = x[{n}]\n" for n in range(count))
    writes = "".join(f"    x[{64 + n}] = v{n} * x[{n}]\n" for n in range(count))
    kernel = ex.kernel(
        f"def crowded(x: ex.template(), at: ex.i32):\n{reads}    x[at] = 0\n{writes}"
    )
    return ex.inspect(kernel, x)


@pytest.mark.parametrize("machine", MACHINES)
def test_values_are_spilled_when_there_are_more_than_registers(machine):
    assert with_live_values(12).spills(machine) == (0, 0)
    crowded = with_live_values(60)
    spills, reloads = crowded.spills(machine)
    # No machine has more than 32 registers for floats, and Arm can store two at once.
    assert min(spills, reloads) >= (60 - 32) // 2
    marked = [line for line in crowded.assembly_lines(machine) if spill_kind(line.text)]
    assert len(marked) == spills + reloads
    assert all(re.search(r"\b(r?sp|x29|rbp)\b", line.text) and line.span for line in marked)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_every_application_has_assembly_for_every_machine(workload):
    step, _ = workload(ex, shrink=4)
    for source in dict.fromkeys(launch.source for launch in ex.record(step).launches):
        compilation = Compilation(source.plan()[0], source.passes)
        made = {}
        for machine in MACHINES:
            lines = compilation.assembly_lines(machine)
            made[machine] = {line.span.user_chain()[0].line for line in lines if line.span}
            text = compilation.assembly_for(machine)
            assert text.count("saved for") <= text.count("restored for")
            assert (
                re.findall(r"(?:#|//) .*", re.sub(r"(#|//) .*(Spill|Reload|caller)", "", text))
                == []
            )
        assert len(made["riscv64"] & made["x86-64"]) >= 0.8 * len(made["x86-64"]) > 0


@pytest.mark.parametrize("name", ["aarch64", "riscv64"])
def test_the_callers_registers_are_those_that_the_debugger_is_told_of(name):
    compilation = with_live_values(60)
    described = jit.assembly(
        machine_code._numbered(compilation.llvm_lines), machine_code._machine(name, 2)
    )
    saves = [line for line in compilation.assembly_for(name).splitlines() if "saved for" in line]
    registers = sum(2 if "stp" in line else 1 for line in saves)
    assert registers == described.count(".cfi_offset") > 0


def test_a_vectorised_loop_uses_risc_vs_vectors():
    x, y = ex.field(ex.f32, 1024), ex.field(ex.f32, 1024)

    @ex.kernel
    def saxpy(a: ex.f32):
        for i in x:
            y[i] = a * x[i] + y[i]

    (line,) = (each for each in ex.inspect(saxpy).assembly_lines("riscv64") if "vfma" in each.text)
    assert "a * x[i]" in line.span.source.line(line.span.line)
