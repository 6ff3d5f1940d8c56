"""The manual is true: its examples run, its links lead somewhere, and its reference is current."""

import re
import shutil
from pathlib import Path

import pytest

from docs.make_reference import promises, reference, sections
from explorer.language.source import run_text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PINNED = ROOT / "tests" / "data" / "public_names.txt"


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    for folder in ("samples", "smoke"):
        shutil.copytree(ROOT / "assets" / folder, tmp_path / "assets" / folder)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        run_text(example, names)
    assert "ex" in names


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_every_public_name_has_a_docstring():
    for section in sections():
        assert section.summary is not None, section.title
        assert [entry.name for entry in section.entries if entry.summary is None] == []


def test_the_reference_is_current():
    assert text_of(ROOT / "docs" / "reference.md") == reference(), "run docs.make_reference"


def test_public_names_and_signatures_are_the_pinned_ones():
    """They are a promise. Add new lines to the file; change one only in a compatible way."""
    assert set(promises()) == set(text_of(PINNED).splitlines())
