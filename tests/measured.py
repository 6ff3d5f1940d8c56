"""Answers measured from other tools, and a guard for tests that need such a tool."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"


@cache
def cases(name):
    return json.loads((DATA / f"{name}.json").read_text())["cases"]


def each_case(name):
    return pytest.mark.parametrize("case", cases(name), ids=lambda case: case["name"])


def nodes_of(obj):
    """The nodes of a tree in JSON, parents first."""
    yield obj
    for child in obj.get("children", []):
        yield from nodes_of(child)


def need(present, what):
    """Skip without an optional tool, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
