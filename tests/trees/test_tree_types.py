"""Tree to type IR, against Taichi's own printer and reducer."""

from explorer.trees import Tree
from tests.measured import each_case


@each_case("type_ir")
def test_printed_and_reduced(case):
    block = Tree.from_json(case["tree"]).types()
    reduced = block.reduce()
    assert str(block) == case["printed"]
    if case["reduced"] is not None:
        assert str(reduced) == case["reduced"]

    # Taichi's reducer crashes on two pointers, so those cases rest on this check alone.
    def spelled_out(of, line):
        entry = of.entries[line]
        text = entry._replace(operands=(0,) * len(entry.operands)).text
        return text, tuple(spelled_out(of, operand) for operand in entry.operands)

    old = [spelled_out(block, line) for line in range(len(block))]
    new = [spelled_out(reduced, line) for line in range(len(reduced))]
    assert new == list(dict.fromkeys(old))
    assert [new[line] for line in reduced.old_to_new] == old
