"""Each pass turns the texts of its file, and the example of its chapter, into what they expect."""

import inspect
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

from explorer.ir import parse_program, print_program, verify
from explorer.passes import PIPELINE, explained
from tests.passes.texts import behaviour, read_cases, target_for, write_cases

CASES = [
    pytest.param(step, case, id=f"{step.name}: {case.title}")
    for step in PIPELINE
    for case in read_cases(step.name)
]
each_pass = pytest.mark.parametrize("step", PIPELINE, ids=lambda step: step.name)
# The chapters whose fields are not simply dense.
SETUPS = {
    "lower_quantised": "word = ex.BitpackedFields(16); word.place(a, b); ex.root.place(word)",
    "tile_blocks": "ex.root.pointer(ex.i, 2).dense(ex.i, 16).place(u, slope)",
    "follow_lists": "ex.root.dynamic(ex.i, 8, chunk_size=2).place(x)",
    "share_walks": "ex.root.pointer(ex.i, 4).dense(ex.i, 4).place(x)",
}


@pytest.fixture
def refresh(request):
    assert not (request.config.option.refresh and hasattr(request.config, "workerinput")), (
        "workers would write over one another: use --refresh with -n0"
    )
    return request.config.option.refresh


def run(step, text, setup):
    """What a pass makes of a text, once the interpreter has found that it does the same."""
    program = parse_program(text)
    target = target_for(program, setup)
    explanation = explained(step, program, target)
    verify(explanation.program)
    errors = []
    for number in (3, -2):
        error, printed, numbers = behaviour(program, target, number)
        *said, got = behaviour(explanation.program, target, number)
        assert said == [error, printed]
        tolerance = 1e-6 if step.name == "expand_functions" else 0
        np.testing.assert_allclose(got, numbers, rtol=tolerance)
        errors.append(error)
    assert None in errors, "the text fails, so it was not really compared"
    return print_program(program), explanation


@pytest.mark.parametrize(("step", "case"), CASES)
def test_a_text(step, case, refresh):
    before, explanation = run(step, case.before, case.setup)
    after = print_program(explanation.program)
    assert (after == before) == (case.after is None), explanation
    assert step.name not in [change.rule for change in explanation.changes], "a reason is missing"
    reasons = "\n".join(f"{change.rule}: {change.reason}" for change in explanation.changes)
    found = case._replace(after=None if after == before else after, reasons=reasons)
    if refresh:
        write_cases(step.name, [found if each == case else each for each in read_cases(step.name)])
    else:
        assert str(found) == str(case)


@each_pass
def test_the_example_of_a_chapter(step, refresh):
    chapter = step.chapter
    _, explanation = run(step, chapter.before, SETUPS.get(step.name, ""))
    # An error's advice is too long for a page, and the text reads back without it.
    after = re.sub(r"  \{help=.*", "", print_program(explanation.program))
    parse_program(after)
    if refresh:
        path = Path(inspect.getfile(step.run))
        head, rest = path.read_text(encoding="utf-8").split("\nAfter:\n", 1)
        block, code = textwrap.indent(after, "    "), rest[rest.index('"""') :]
        path.write_text(f"{head}\nAfter:\n\n{block}\n{code}", encoding="utf-8", newline="\n")
    else:
        assert after == chapter.after
    assert any(line.sign != " " for line in explanation.lines)


@each_pass
def test_a_pass_has_its_prose_and_both_kinds_of_case(step):
    title, paragraphs, _, _ = step.chapter
    assert "\n" not in title and len(paragraphs) >= 2
    assert "safe" in paragraphs[-1]
    left_alone = [case.after is None for case in read_cases(step.name)]
    assert left_alone.count(False) >= 2 and left_alone.count(True) >= 1


def test_each_rule_that_the_code_names_is_in_some_text():
    cases = [case for step in PIPELINE for case in read_cases(step.name)]
    said = {line.split(":")[0] for case in cases for line in case.reasons.splitlines()}
    folders = {Path(inspect.getfile(step.run)).parent for step in PIPELINE}
    sources = [path for folder in folders for path in folder.glob("*.py")]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    calls = r'(?:because|because_of_all|besides|copied|left_alone|replace)\([^"\n]*, "(\w+)",'
    named = {*re.findall(calls, code), *re.findall(r"@_rule.*\ndef (\w+)", code)}
    assert len(named) > 90
    assert named - said == set()
