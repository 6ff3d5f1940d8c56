import os
import re
import shutil
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from explorer.cli.lab import prepare_lessons
from tests.lesson_answers import ANSWERS

PROJECT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted((PROJECT / "notebooks").glob("*.ipynb"))
TOUR, *LESSONS = NOTEBOOKS
HINTS = tomllib.loads((PROJECT / "notebooks" / "hints.toml").read_text(encoding="utf-8"))
UNANSWERED = re.compile(r"^answer = \.\.\..*$", re.MULTILINE)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def exercises(notebook):
    return [cell for cell in notebook.cells if UNANSWERED.search(cell.source)]


def shown(cell):
    """Each of a cell's outputs, as text."""
    return [each.get("text") or each.data.get("text/plain", "") for each in cell.outputs]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Execute a notebook among a reader's copies. It may not complain, or leave files there."""
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    folder = prepare_lessons(tmp_path)

    def execute(notebook):
        files = set(folder.iterdir())
        NotebookClient(notebook, timeout=180, resources={"metadata": {"path": folder}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        for cell in notebook.cells:
            said = [each.text for each in cell.get("outputs", []) if each.get("name") == "stderr"]
            tags = cell.metadata.get("tags", [])
            if "warns" in tags or ("wrong" in tags and said):
                assert len(said) == 1 and "runs in order" in said[0]
            else:
                assert said == []
        assert [output.evalue for output in outputs if output.output_type == "error"] == []
        assert any("text/html" in output.get("data", {}) for output in outputs)
        assert set(folder.iterdir()) == files

    return execute


@each(NOTEBOOKS)
def test_a_notebook_is_stored_clean_and_its_links_lead_somewhere(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    links = set(re.findall(r"\]\((\w+\.ipynb)\)", path.read_text(encoding="utf-8")))
    assert links <= {lesson.name for lesson in LESSONS}
    following = LESSONS if path == TOUR else NOTEBOOKS[NOTEBOOKS.index(path) + 1 :][:1]
    assert links >= {lesson.name for lesson in following}


def test_every_exercise_has_a_hint_a_right_answer_and_a_wrong_one():
    ids = [cell.id for path in LESSONS for cell in exercises(nbformat.read(path, 4))]
    assert ids == list(ANSWERS) == list(HINTS)
    assert min(map(len, ANSWERS.values())) >= 2


@pytest.mark.lessons
@each(NOTEBOOKS)
def test_a_notebook_runs_as_it_comes(path, run):
    notebook = nbformat.read(path, 4)
    run(notebook)
    for cell in exercises(notebook):
        *data, note = shown(cell)
        assert note.startswith("Your turn.") and len(data) == cell.source.count("\ndisplay(")


@pytest.mark.lessons
@each(LESSONS)
def test_exercises_refuse_wrong_answers_and_then_accept_the_right_one(path, run):
    notebook, verdicts = nbformat.read(path, 4), []
    for cell in exercises(notebook):
        right, *wrong = ANSWERS[cell.id]
        attempts = [
            nbformat.v4.new_code_cell(answer.join(UNANSWERED.split(cell.source)))
            for answer in (*wrong, right)
        ]
        for attempt in attempts[:-1]:
            attempt.metadata.tags = ["wrong"]
        at = notebook.cells.index(cell)
        notebook.cells[at : at + 1] = attempts
        refusals = [f"Not yet. {HINTS[cell.id]}"] * len(wrong)
        verdicts += zip(attempts, [*refusals, "Right."], strict=True)
    run(notebook)
    assert verdicts
    for attempt, verdict in verdicts:
        assert shown(attempt)[-1].strip() == verdict, (attempt.source, shown(attempt))
        # A check explains a wrong answer: it does not trip over it.
        assert not any(line.startswith(("KeyError", "ValueError")) for line in shown(attempt))


@pytest.mark.lessons
def test_the_broken_programs_are_broken(run):
    notebook = nbformat.read(PROJECT / "notebooks" / "06_debugging.ipynb", 4)
    run(notebook)
    text = "".join(line for cell in notebook.cells if "outputs" in cell for line in shown(cell))
    symptoms = ["BoundsError: `bins[10]`", "heat[1]    write", "layouts of Light differ"]
    for symptom in (*symptoms, "In step 11,", "landed in `wave_speed[100, 40]`"):
        assert symptom in text


@pytest.mark.lessons
def test_the_c_program_runs_and_says_so_if_there_is_no_gcc(run):
    if not shutil.which("gcc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs gcc")
    notebook = nbformat.read(PROJECT / "notebooks" / "08_shipping.ipynb", 4)
    last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    without = nbformat.v4.new_code_cell(f"import os; os.environ['PATH'] = ''\n{last.source}")
    notebook.cells.append(without)
    run(notebook)
    edge, middle = "8 8 8 8 8 8\n", "8 8 2 2 8 8\n"
    assert "".join(shown(last)).strip() == f"{edge}{middle}{middle}{edge}heat: 168"
    assert "needs gcc" in "".join(shown(without))
