"""Time and memory of each reader at ten times the size: `python -m benchmarks.reader_scale`."""

import json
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
    (folder / "specs.json").write_text(json.dumps([spec(f"t{n}") for n in range(count)]))
    return lambda: ex.read_specs(folder / "specs.json")


def log(count, folder):
    head = json.dumps({"features": [spec("a")]}) + '\n{"context":"f"}\n'
    data = struct.pack("4f", 1, 2, 3, 4)
    records = (b'{"observation":%d}\n%b\n' % (n, data) for n in range(count))
    (folder / "log").write_bytes(head.encode() + b"".join(records))
    return lambda: ex.read_training_log(folder / "log")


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


def measure(read):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        read()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


if __name__ == "__main__":
    print(f"{'from 200 items to 2,000':24}{'time':>8}{'memory':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in READERS.items():
            small, large = (measure(make(count, Path(folder))) for count in (200, 2000))
            print(f"{name:24}{large[0] / small[0]:7.1f}x{large[1] / small[1]:7.1f}x", flush=True)
