"""How each reader's cost grows with ten times the input: `python -m benchmarks.reader_scale`.

A short run can slip between the bursts of a busy machine, and a long one cannot. So ten small reads
are timed against one large one, in turns, and the median ratio is given. The count of Python calls
does not depend on the machine at all, but leaves out clang's own work.
"""

import cProfile
import json
import pstats
import statistics
import struct
import tempfile
import time
import tracemalloc
from pathlib import Path

import explorer as ex


def tree(count, folder):
    places = [{"kind": "place", "name": f"x{n}", "dtype": "f32"} for n in range(count)]
    nodes = [{"kind": "dense", "axes": "i", "shape": [8], "children": [each]} for each in places]
    text = json.dumps({"kind": "root", "children": nodes})
    return lambda: ex.Tree.from_json(text)


def source(language, template):
    def make(count, folder):
        text = "\n".join(template.replace("#", str(n)) for n in range(count))
        return lambda: ex.read_types(text, language=language)

    return make


def spec(name):
    return {"name": name, "type": "float", "port": 0, "shape": [4]}


def specs(count, folder):
    path = folder / f"specs{count}.json"
    path.write_text(json.dumps([spec(f"t{n}") for n in range(count)]))
    return lambda: ex.read_specs(path)


def log(count, folder):
    head = json.dumps({"features": [spec("a")]}) + '\n{"context":"f"}\n'
    data = struct.pack("4f", 1, 2, 3, 4)
    records = (b'{"observation":%d}\n%b\n' % (n, data) for n in range(count))
    path = folder / f"log{count}"
    path.write_bytes(head.encode() + b"".join(records))
    return lambda: ex.read_training_log(path)


def module(count, folder):
    ex.init()
    made = ex.aot.Module()
    fields = [ex.field(ex.f32, shape=8, name=f"x{n}") for n in range(count // 4)]
    for field in fields:
        made.add_field(field.name, field)
    made.save(folder / f"module{count}")
    return lambda: ex.aot.load(folder / f"module{count}")


READERS = {
    "tree JSON": tree,
    "GLSL": source("glsl", "struct S# { vec3 a; float b[4]; };"),
    "HLSL": source("hlsl", "struct S# { float3 a; float b[4]; };"),
    "WGSL": source("wgsl", "struct S# { a: vec3f, b: array<f32, 4> }"),
    "C": source("c", "struct S# { char a; float b[4]; };"),
    "tensor specs": specs,
    "training log": log,
    "saved module": module,
}


def seconds(read, times):
    start = time.perf_counter()
    for _ in range(times):
        read()
    return (time.perf_counter() - start) / times


def calls(read):
    profile = cProfile.Profile()
    profile.runcall(read)
    return pstats.Stats(profile).total_calls


def peak_memory(read):
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(small, large):
    small()
    return (
        statistics.median(seconds(large, 1) / seconds(small, 10) for _ in range(9)),
        calls(large) / calls(small),
        peak_memory(large) / peak_memory(small),
    )


if __name__ == "__main__":
    print(f"{'from 200 items to 2,000':24}{'time':>8}{'calls':>8}{'memory':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in READERS.items():
            ratios = growth(make(200, Path(folder)), make(2000, Path(folder)))
            print(f"{name:24}" + "".join(f"{ratio:7.1f}x" for ratio in ratios), flush=True)
