import os

# Read when the package is imported: every test then verifies the IR after each pass.
os.environ["EXPLORER_VERIFY"] = "1"

import pytest

import explorer as ex


@pytest.fixture(autouse=True)
def fresh_runtime():
    ex.init()
