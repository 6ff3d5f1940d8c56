"""Kernels as long as generated ones are."""

import numpy as np
import pytest

import explorer as ex
from explorer.language.source import run_text


@pytest.mark.parametrize(
    ("stretch", "leaves"),
    [
        ("if i == {n}: continue", False),
        ("t{n} = t{m} + 1\n        if i == t{n}: continue", False),
        ("t{n} = t{m} + 1\n        if i == t{n} + 100: break", True),
    ],
)
def test_two_hundred_jumps_in_one_loop(stretch, leaves):
    lines = "".join(f"        {stretch.format(n=n, m=n - 1)}\n" for n in range(1, 201))
    # A name that `static` gives to a run-time value must reach past the next jump.
    end = "        pair = ex.static([i + 1, 2])\n        if i == 300: continue\n"
    head = f"def k():\n    loop_config(serialize={leaves})\n    for i in range(400):\n"
    text = f"{head}        t0 = 0\n{lines}{end}        x[i] = pair[0] + t0\n"
    ours = {"ex": ex, "loop_config": ex.loop_config, "x": ex.field(ex.i32, 400)}
    run_text(f"@ex.kernel\n{text}k()", ours)
    theirs = {"loop_config": lambda serialize: None, "x": np.zeros(400, np.int32)}
    exec(text.replace("ex.static", "") + "k()", theirs)
    assert theirs["x"].any()
    np.testing.assert_array_equal(ours["x"].to_numpy(), theirs["x"])


def test_two_hundred_returns_in_a_real_func():
    lines = "".join(f"    if n == {n}: return {3 * n}\n" for n in range(200))
    scope = {"ex": ex}
    run_text(
        f"@ex.real_func\ndef triple(n: int) -> int:\n{lines}    return -1\n"
        "@ex.kernel\ndef k(n: int) -> int:\n    return triple(n)\n",
        scope,
    )
    assert [scope["k"](n) for n in (0, 7, 199, 200)] == [0, 21, 597, -1]


def test_a_two_thousand_line_kernel_compiles_in_silence(capfd):
    y = ex.field(ex.i32, 64)
    for count in (1, 2, 2000):
        lines = "".join(f"        total = total + {n} * i\n" for n in range(count))
        scope = {"ex": ex, "y": y}
        head = "@ex.kernel\ndef k():\n    for i in y:\n        total = 0\n"
        run_text(f"{head}{lines}        y[i] = total\nk()", scope)
        compiled = ex.inspect(scope["k"])
        assert compiled.assembly
    assert "optnone" in compiled.llvm
    np.testing.assert_array_equal(y.to_numpy(), sum(range(2000)) * np.arange(64))
    assert capfd.readouterr() == ("", "")
