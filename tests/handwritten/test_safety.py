"""Hand-written IR never kills or hangs the process. Each test would, so it has one of its own."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(module, *arguments):
    command = [sys.executable, "-m", f"tests.handwritten.{module}", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr.rpartition("== seed")[2]
    return done.stdout.splitlines()[-1]


def test_each_kind_of_hostile_ir_is_refused_caught_or_stopped():
    assert output_of("hostile") == "all survived"


def test_seeded_mutations_give_only_our_own_errors():
    fates = json.loads(output_of("mutations", 0, 7))
    assert min(fates["refused"], fates["ran"], fates["caught"]) >= 2, fates
