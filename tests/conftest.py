import collections
import importlib
import itertools
import os
import signal

# Read when the package is imported: every test then verifies the IR after each pass.
os.environ["EXPLORER_VERIFY"] = "1"

import pytest

import explorer as ex
from tests import cases

# A shell makes its background jobs ignore interrupts, and some tests stop a kernel with one.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def fresh_runtime():
    ex.init()


def pytest_addoption(parser):
    parser.addoption("--taichi", action="store_true", help="run only .cases files, on real Taichi")
    parser.addoption("--refresh", action="store_true", help="rewrite the texts that passes expect")
    parser.addoption(
        "--one-in",
        type=int,
        default=1,
        metavar="N",
        help="run every Nth test of each file, but all of tests/platforms",
    )


def pytest_collection_modifyitems(config, items):
    places = collections.defaultdict(itertools.count)
    items[:] = [
        item
        for item in items
        if next(places[item.path]) % config.option.one_in == 0
        or item.path.parent.name == "platforms"
    ]


def pytest_ignore_collect(collection_path, config):
    return True if config.option.taichi and collection_path.suffix == ".py" else None


def pytest_collect_file(file_path, parent):
    return CasesFile.from_parent(parent, path=file_path) if file_path.suffix == ".cases" else None


class CasesFile(pytest.File):
    def collect(self):
        for title, steps in cases.read_cases(self.path.read_text(encoding="utf-8")).items():
            item = Case.from_parent(self, name=title)
            item.steps = steps
            yield item


class Case(pytest.Item):
    def runtest(self):
        ti = importlib.import_module("taichi") if self.config.option.taichi else ex
        if wrong := list(cases.wrong_answers(self.steps, ti)):
            pytest.fail("\n\n".join(wrong), pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name
