"""`check` on whole applications: its speed beside `trace`, its memory, and planted faults.

Run from the project's root: python -m benchmarks.checking
"""

import inspect
import multiprocessing
import sys
import time
import warnings

import explorer as ex
from benchmarks import applications
from benchmarks.tracing import peak_megabytes
from explorer.language import run_text

ROUNDS, STEPS, MOST_GROWTH = 3, 3, 1.1
# A statement of each application, then the same with a race, and then with a division by zero.
FAULTS = {
    "mpm_sparse_3d": ("moved[p] = total", "moved[p // 2] = total", "moved[p] = total / (p - 77)"),
    "sph_neighbours": (
        "pressure[p] = ti.pow(density / 4, 1.4)",
        "pressure[p] = ti.pow(density / 4, 1.4) + pressure[members[c, 0]]",
        "pressure[p] = ti.pow(density / 4 - 1, 1.4)",
    ),
    "lattice_boltzmann": (
        "new[i, j][k] = f[k] + 1.7 * (rest - f[k])",
        "old[i, j][k] = f[k] + 1.7 * (rest - f[k])",
        "new[i, j][k] = f[k] + 1.7 * (rest - f[k]) / (i + j - 700)",
    ),
    "sparse_smoothing": (
        "w[i, j, k] = around / 6 - u[i, j, k]",
        "u[i, j, k] += around / 6",
        "w[i, j, k] = around / u[i, j, k]",
    ),
    "conjugate_gradient": (
        "out[cell] = a[cell] + k * b[cell]",
        "out[cell] = a[cell] + k * out[cell.yx]",
        "out[cell] = a[cell] + k / b[cell]",
    ),
    "ray_tracer": (
        "image[i, j] = colour",
        "image[i, j] = colour + image[i, (j + 1) % size] / 9",
        "image[i, j] = ti.sqrt(colour - 0.4)",
    ),
    "cloth": (
        "new_v[cell] = v[cell] + 1e-2 * force",
        "v[cell] += 1e-2 * force",
        "new_v[cell] = v[cell] + force / cell.x",
    ),
}


def speeds(application):
    """The seconds of the first `trace` and `check`, which compile, and the least of later ones."""
    step, _ = application(ex)
    step()
    questions = (
        lambda: ex.trace(lambda: [step() for _ in range(STEPS)]),
        lambda: ex.check(step, steps=STEPS),
    )
    rounds = []
    for _ in range(1 + ROUNDS):
        rounds.append([])
        for question in questions:
            start = time.perf_counter()
            found = question()
            rounds[-1].append(time.perf_counter() - start)
    return found, rounds[0], [min(each) for each in zip(*rounds[1:], strict=True)]


def growth(application):
    """The process's peak memory after ten steps, as a share of that after one."""
    step, _ = application(ex)
    ex.check(step)
    after_one = peak_megabytes()
    ex.check(step, steps=10)
    return peak_megabytes() / after_one


def planted(application, statement, faulty):
    """What is found once a statement has been replaced, and the line that it is on."""
    text = inspect.getsource(application)
    assert text.count(statement) == 1
    names = dict(vars(applications))
    run_text(text.replace(statement, faulty), names)
    ex.init()
    step, _ = names[application.__name__](ex)
    return ex.check(step), 1 + text[: text.index(statement)].count("\n")


def finds_faults(application):
    statement, racy, not_finite = FAULTS[application.__name__]
    found, line = planted(application, statement, racy)
    finds_race = bool(found.races) and all(race.write.line == line for race in found.races)
    found, line = planted(application, statement, not_finite)
    return finds_race and not found.races and found.first_nan and found.first_nan.line == line


def main():
    warnings.filterwarnings("ignore", ".*runs in order")
    print(f"{'':20}{'accesses':>13}{'check, M/s':>12}{'÷ trace':>9}{'first call':>12}", end="")
    print(f"{'memory, 10 ÷ 1':>16}  false findings  planted faults")
    passed = True
    for application in applications.WORKLOADS:
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            grown = fresh.apply(growth, [application])
        ex.init()
        found, first, (trace, check) = speeds(application)
        false = len(found.findings) - len(found.inactive_reads)  # A sparse stencil does make those.
        is_found = finds_faults(application)
        print(
            f"{application.__name__:20}{found.accesses:>13,}{found.accesses / check / 1e6:12.1f}"
            f"{trace / check:9.2f}{first[0] / first[1]:12.2f}{grown:16.2f}{false:16}  "
            + ("found" if is_found else "MISSED"),
            flush=True,
        )
        passed &= check <= trace and grown <= MOST_GROWTH and not false and bool(is_found)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
