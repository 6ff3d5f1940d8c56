"""The cache model's misses beside cachegrind's, on a streaming, a strided and a blocked loop.

Each loop is written twice: as a kernel, which is traced, and in C, which runs under cachegrind with
the same geometry. Only the misses of the C loop's own function count. It needs gcc and valgrind.

Run from the project's root: python -m benchmarks.cachegrind
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import explorer as ex

LEVELS = [(32 << 10, 8, 64), (512 << 10, 8, 64)]
TILE = 24

# `a` and `b` lie end to end from the start of a page, as two fields in one tree do.
C_SOURCE = """
#include <string.h>
static float data[2][N][N] __attribute__((aligned(4096)));
#define a data[0]
#define b data[1]
__attribute__((noinline)) void streaming(void) {
  for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) b[i][j] = a[i][j] + 1;
}
__attribute__((noinline)) void strided(void) {
  for (int j = 0; j < N; j++) for (int i = 0; i < N; i++) b[i][j] = a[i][j] + 1;
}
__attribute__((noinline)) void blocked(void) {
  for (int s = 0; s < N / TILE; s++) for (int t = 0; t < N / TILE; t++)
    for (int i = s * TILE; i < (s + 1) * TILE; i++) for (int j = t * TILE; j < (t + 1) * TILE; j++)
      b[i][j] = a[j][i] + 1;
}
int main(int count, char **words) {
  if (!strcmp(words[1], "streaming")) streaming();
  if (!strcmp(words[1], "strided")) strided();
  if (!strcmp(words[1], "blocked")) blocked();
  return b[0][0] != 1;
}
"""


def modelled(n):
    """For each loop, the model's misses at each level."""
    a, b = ex.field(ex.f32, (n, n)), ex.field(ex.f32, (n, n))

    @ex.kernel
    def streaming():
        for i, j in b:
            b[i, j] = a[i, j] + 1

    @ex.kernel
    def strided():
        for j, i in ex.ndrange(n, n):
            b[i, j] = a[i, j] + 1

    @ex.kernel
    def blocked():
        for s, t, down, across in ex.ndrange(n // TILE, n // TILE, TILE, TILE):
            i, j = s * TILE + down, t * TILE + across
            b[i, j] = a[j, i] + 1

    kernels = (streaming, strided, blocked)
    return {each.name: ex.trace(each, limit=0, cache=LEVELS).cache.misses for each in kernels}


def under_cachegrind(n, names):
    """For each loop, cachegrind's data misses in its first and its last level."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "loops.c").write_text(C_SOURCE)
        build = ["gcc", "-O1", f"-DN={n}", f"-DTILE={TILE}", "loops.c", "-o", "loops"]
        subprocess.run(build, cwd=folder, check=True)
        first, last = (",".join(map(str, level)) for level in LEVELS)
        options = ["--cache-sim=yes", f"--D1={first}", f"--LL={last}", "--cachegrind-out-file=out"]
        for name in names:
            command = ["valgrind", "--tool=cachegrind", *options, "./loops", name]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            counts = _counts(Path(folder, "out").read_text(), name)
            found[name] = (counts["D1mr"] + counts["D1mw"], counts["DLmr"] + counts["DLmw"])
    return found


def _counts(report, function):
    totals, inside = {}, False
    for line in report.splitlines():
        if line.startswith("events:"):
            totals = dict.fromkeys(line.split()[1:], 0)
        elif line.startswith("fn="):
            inside = line == f"fn={function}"
        elif inside and line[:1].isdigit():
            for event, count in zip(totals, line.split()[1:], strict=False):
                totals[event] += int(count)
    return totals


def main():
    worst = 0
    for n in (600, 768):
        ours = modelled(n)
        for name, theirs in under_cachegrind(n, ours).items():
            error = max(abs(x / y - 1) for x, y in zip(ours[name], theirs, strict=True))
            worst = max(worst, error)
            print(f"{n}x{n} {name:9}  model {ours[name]}  cachegrind {theirs}  apart {error:.2%}")
    return 0 if worst <= 0.1 else 1


if __name__ == "__main__":
    sys.exit(main())
