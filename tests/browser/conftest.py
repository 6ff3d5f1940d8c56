import os

import pytest

from tests.browser.lab import BROWSER, find_browser, running_lab


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "lab" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="package")
def lab():
    """One server and one browser for every test here."""
    if not find_browser():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"these tests need {BROWSER}")
    with running_lab() as running:
        yield running
