"""The stages of a kernel, and a comparison of programs that does not go through their text."""

from explorer.ir import Const, Loop, parse_program, print_program
from explorer.passes import run_pipeline


def stages_of(kernel, *args):
    """The target, and the program of each stage that differs from the one before."""
    program, target = kernel.plan(*args)
    stages = {"front end": program}
    for step, after in run_pipeline(program, target, verify_each=False):
        if after != program:
            stages[step.name] = program = after
    return target, stages


def contents(program):
    """All that a program holds but its spans, with its values numbered."""
    numbers = {}

    def which(value):
        if isinstance(value, Const):
            return repr(value.value)
        return numbers.setdefault(value, len(numbers))

    def values(some):
        return [(which(each), each.type, each.lanes, each.name) for each in some]

    def of_region(region):
        yield values(region.params)
        for op in region.ops:
            attr = op.attr
            if isinstance(attr, Loop) and attr.dependence:
                attr = attr._replace(dependence=attr.dependence._replace(accesses=()))
            yield op.kind, type(attr), attr, values(op.operands), values(op.results)
            for inner in op.regions:
                yield from of_region(inner)
        yield values(region.yields)

    rest = program._replace(kernel=None, functions=(), is_handwritten=False)
    return [rest, *(row for f in program.all_functions for row in (f.name, *of_region(f.body)))]


def round_trip(program):
    """The program's text, which must read back as the same program and print the same."""
    text = print_program(program)
    parsed = parse_program(text)
    assert print_program(parsed) == text
    for ours, theirs in zip(contents(parsed), contents(program), strict=True):
        assert ours == theirs
    return text
