import json
import random

import numpy as np
import pytest

import explorer as ex
from tests.measured import DATA

LOG = DATA / "tensorspec" / "logger19_with_score.log"
ANSWERS = [
    json.loads(line)
    for line in (DATA / "tensorspec" / "llvm19_answers.jsonl").read_text().splitlines()
]
SPEC = {"name": "t", "type": "float", "port": 0, "shape": [2, 3]}
# What marks each input on which we differ from LLVM on purpose, and what we say of it.
REFUSED = {"[-1,4]": "negative dimension", '"port":-1': "port", '"bool"': "float, double, int8_t"}


@pytest.mark.parametrize("answer", [a for a in ANSWERS if "input" in a], ids=lambda a: a["input"])
def test_specs_are_read_as_llvm_reads_them(answer):
    text = answer["input"]
    if cause := next((cause for mark, cause in REFUSED.items() if mark in text), None):
        with pytest.raises(ex.FormatError, match=cause):
            ex.TensorSpec.from_json(text)
    elif '"int64"' in text:
        assert ex.TensorSpec.from_json(text).type == "int64_t"
    elif not answer["ok"]:
        with pytest.raises(ex.FormatError) as caught:
            ex.TensorSpec.from_json(text)
        assert str(caught.value) == answer["error"]
    else:
        spec = ex.TensorSpec.from_json(text)
        assert spec.to_json() == json.dumps(answer["written"], separators=(",", ":"))
        sizes = (2**32, 2**32) if "65536" in text else (answer["count"], answer["bytes"])
        assert (spec.count, spec.nbytes) == sizes
        assert "bytes" in spec._repr_html_()


@pytest.mark.parametrize("answer", [a for a in ANSWERS if "spec" in a], ids=lambda a: a["text"])
def test_values_are_printed_as_llvm_prints_them(answer):
    spec, data = ex.TensorSpec.from_json(answer["spec"]), bytes.fromhex(answer["bytes_hex"])
    assert spec.format(data) == spec.format(spec.to_numpy(data)) == answer["text"]


def test_equality_takes_every_part():
    spec = ex.TensorSpec("t", ex.f32, [1])
    assert spec == ex.TensorSpec("t", np.float32, 1) == spec.renamed("u").renamed("t")
    others = [
        ("u", "float", [1]),
        ("t", "double", [1]),
        ("t", "float", [1, 1]),
        ("t", "float", [1], 1),
    ]
    assert len({spec, *(ex.TensorSpec(*parts) for parts in others)}) == 5


def test_specs_go_to_and_from_arrays_fields_and_types():
    spec = ex.TensorSpec("pos", "int16_t", (4, 3))
    for made in (ex.field(spec), ex.ndarray(spec)):
        assert ex.TensorSpec.of(made) == spec
        assert (made.to_numpy().shape, made.to_numpy().dtype) == ((4, 3), np.int16)
    pos = ex.Vector.field(3, ex.i16, 4)
    assert ex.TensorSpec.of(pos) == ex.TensorSpec.of(spec.to_numpy(), "pos") == spec
    assert ex.TensorSpec.of(spec.__type_ir__(), "pos") == spec
    assert ex.TensorSpec.of(ex.types.matrix(4, 3, ex.i16), "pos") == spec
    assert ex.layout(spec).size == spec.nbytes == 24


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda spec: spec.format(b"123"), "takes 24 bytes"),
        (lambda spec: spec.format(np.zeros(3)), "holds float64"),
        (lambda spec: spec.format([1, 2]), "bytes or an array"),
        (lambda spec: ex.field(spec, (2, 3)), "its own shape"),
        (lambda spec: ex.ndarray(spec, 3), "its own shape"),
        (lambda spec: ex.ndarray(ex.f32), "shape"),
        (lambda spec: spec.of(np.zeros(3, np.float16)), "cannot hold `f16`"),
        (lambda spec: spec.of(ex.types.struct(a=ex.f32)), "make a tensor"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(ex.ExplorerError, match=cause):
        mistake(ex.TensorSpec.from_json(SPEC))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_hold_one_spec_a_list_or_outputs(tmp_path, encoding):
    def read(value):
        (tmp_path / "s.json").write_text(json.dumps(value, indent=1), encoding, newline="\r\n")
        return ex.read_specs(tmp_path / "s.json")

    spec = ex.TensorSpec.from_json(SPEC)
    assert read(SPEC) == [spec]
    assert read([SPEC, SPEC]) == [spec, spec]
    outputs = [{"logging_name": name, "tensor_spec": SPEC} for name in "ab"]
    assert read(outputs) == [spec.renamed("a"), spec.renamed("b")]
    bad = {"logging_name": "c", "tensor_spec": SPEC | {"type": "double"}}
    for value, cause in (
        ([], "empty"),
        ([*outputs, bad], "entry 3"),
        ([*outputs, SPEC], "logging"),
    ):
        with pytest.raises(ex.FormatError, match=cause):
            read(value)


def test_a_log_from_llvm_is_read_by_byte_count():
    log = ex.read_training_log(LOG)
    assert [spec.name for spec in (*log.features, log.score, log.advice)] == [
        *("weights", "count", "reward", "decision")
    ]
    order = [("foo", 0), ("foo", 1), ("bar", 0), ("bar", 1), ("foo", 2), ("foo", 3)]
    assert [each[:2] for each in log.observations] == order
    first = log.observations[0]
    assert first.tensors["weights"].tolist() == [[0, 1, 2], [3, 4, 5.5]]
    assert first.tensors["count"].tolist() == [ord("\n")]
    assert [each.score.item() for each in log.observations] == [3.5, 4.5] * 3
    assert log.cut_off is None
    assert "0.0 1.0 2.0 3.0 4.0 6.5" in repr(log) and "<table" in log._repr_html_()


def test_a_log_cut_anywhere_keeps_its_whole_records(tmp_path):
    data, whole = LOG.read_bytes(), ex.read_training_log(LOG).observations
    line = b'{"observation":'
    ends = [at + len(line) + 3 + 32 for at in range(len(data)) if data.startswith(line, at)]
    for size in range(data.index(b"\n") + 1, len(data)):
        (tmp_path / "cut").write_bytes(data[:size])
        log = ex.read_training_log(tmp_path / "cut")
        assert len(log.observations) == sum(end <= size for end in ends)
        for kept, original in zip(log.observations, whole, strict=False):
            assert kept.tensors["count"] == original.tensors["count"]
        if any(end - 49 <= size < end + 19 for end in ends):
            assert f"byte {size:,}" in log.cut_off and log.cut_off in repr(log)


def test_a_log_saved_as_text_is_refused(tmp_path):
    (tmp_path / "log").write_bytes(LOG.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(ex.FormatError, match="saved as text"):
        ex.read_training_log(tmp_path / "log")


def test_names_stay_text():
    assert "<script" not in ex.TensorSpec("<script>", "float", [2])._repr_html_()


@pytest.mark.parametrize("reader", ["read_specs", "read_training_log"])
def test_mutated_files_raise_only_our_errors(tmp_path, reader):
    outputs = json.dumps([{"logging_name": "a", "tensor_spec": SPEC}]).encode()
    original = outputs if reader == "read_specs" else LOG.read_bytes()
    pieces = [b"", b"\n", b"-", b"0", b"9" * 18, b"1e999", b"null", b"[", b'"', b"\xff", b"\\ud800"]
    rng, refused = random.Random(6), 0
    for _ in range(400):
        data = bytearray(original)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 2)] = rng.choice(pieces)
        (tmp_path / "file").write_bytes(data)
        try:
            result = getattr(ex, reader)(tmp_path / "file")
        except ex.FormatError:
            refused += 1
        else:
            for each in result if isinstance(result, list) else [result]:
                (repr(each) + each._repr_html_()).encode()
    assert 0 < refused < 400
