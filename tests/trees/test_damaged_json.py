"""Damaged tree and type JSON is either read whole, or refused with one of our own errors."""

import json
import random
from collections import Counter

import pytest

import explorer as ex
from tests.measured import cases

ODD = [None, True, -1, 0, 1.5, 2**70, "", "ij", "f32", "qi5", "dense", "place", [], [[]], [0], {}]


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def damaged(original, rng):
    copy = json.loads(json.dumps(original))
    holder = rng.choice(list(containers(copy)))
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if rng.random() < 0.3:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD)
    text = json.dumps(copy)
    cut = rng.randrange(len(text))
    return text[:cut] + text[cut + 1 :] if rng.random() < 0.1 else text


@pytest.mark.parametrize(
    ("data", "key", "read"),
    [("trees_cpu", "tree", ex.Tree.from_json), ("structs", "type", ex.types.from_json)],
)
def test_only_our_own_errors_come_out(data, key, read):
    rng, outcomes = random.Random(0), Counter()
    for _ in range(600):
        try:
            layout = ex.layout(read(damaged(rng.choice(cases(data))[key], rng)))
        except ex.ExplorerError:
            outcomes["refused"] += 1
        else:
            assert layout.size >= layout.payload >= 0
            outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 20
