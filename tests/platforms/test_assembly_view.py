"""The assembly view, on the text that LLVM writes for ELF, Mach-O and COFF."""

import re

import pytest

import explorer as ex
from explorer.backend import jit
from explorer.inspection import machine_code
from tests.platforms import cross

CONSTANT = re.compile(r"\.?[Ll]CPI\d+_\d+|__(?:real|[xyz]mm)@[0-9a-f]+")
# On RISC-V, the second half of an address names the instruction that made the first.
BLOCK = re.compile(r"\.?LBB\d+_\d+|\.Lpcrel_hi\d+")


@pytest.fixture
def compilation():
    x = ex.field(ex.f32, 64)

    # Its name starts as LLVM's own labels do.
    @ex.kernel
    def Ltmp(a: ex.f64, at: ex.i32) -> ex.f64:
        for i in x:
            x[i] = x[i] / 1.2345 + i
        return ex.tan(a) * 1.23456789 + x[at]

    return ex.inspect(Ltmp, 1.0, 1)


def check_listing(lines):
    labels = [line.text[:-1] for line in lines if not line.text.startswith(" ")]
    code = "\n".join(line.text for line in lines if line.span)
    # Every constant and block that the code names is shown, and no other label but the functions'.
    assert set(CONSTANT.findall(code)) == set(filter(CONSTANT.fullmatch, labels)) != set()
    assert set(BLOCK.findall(code)) <= set(labels)
    others = [name for name in labels if not CONSTANT.fullmatch(name) and not BLOCK.fullmatch(name)]
    assert [name.removeprefix("_") for name in others] == ["Ltmp.kernel.loop1", "Ltmp.kernel"]
    data = [line for line in lines if line.text.startswith("  .") or CONSTANT.match(line.text)]
    assert {line.role for line in data} == {"constant"}
    # The loop's counter starts as a vector of 0, 1, 2, 3... RISC-V has an instruction for that.
    if "vid.v" not in code:
        assert re.search(r"\.\w+ +2\n +\.\w+ +3\n", "\n".join(line.text for line in data))
    for instruction, source in (("div", "x[i] = "), (r"\b_?tan\b", "return ")):
        (span,) = {
            line.span.line: line.span for line in lines if re.search(instruction, line.text)
        }.values()
        assert span.source.line(span.line).strip().startswith(source)
    assert "failure" in {line.role for line in lines}


@pytest.mark.parametrize(
    "system", [cross.APPLE, cross.WINDOWS, cross.LINUX, cross.ARM_LINUX], ids=lambda each: each[0]
)
def test_every_format_gives_its_instructions_constants_and_lines(compilation, system):
    machine = cross.machine(*system)
    lines = machine_code.assembly_for(compilation.llvm_lines, machine)
    check_listing(lines)
    written = re.findall(r"^\t([a-z]\S*)", jit.assembly(compilation.llvm, machine), re.MULTILINE)
    shown = [line.text.split()[0] for line in lines if re.match("  [a-z]", line.text)]
    assert shown == written


@pytest.mark.parametrize("name", machine_code.MACHINES)
def test_this_machine_shows_every_instruction_set(compilation, name):
    check_listing(compilation.assembly_lines(name))
