import textwrap

import pytest

from tests.programs.scripts import MAIN, SOLVER


@pytest.fixture
def write(tmp_path):
    def write(*texts, name="main.py"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(map(textwrap.dedent, texts)), encoding="utf-8")
        return path

    return write


@pytest.fixture
def two_files(write):
    write(SOLVER, name="parts/solver.py")
    return write(MAIN)
