"""A child can use everything, whatever its parent's other threads were doing when it was forked."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import os, signal, threading, time, traceback
import explorer as ex
ex.init(cpu_max_num_threads=2)
busy = threading.Event()
x = ex.field(ex.i32, shape=8)

def pause():
    busy.set()
    time.sleep(0.5)
    return 1

def compiles(number):
    return ex.kernel(f"def k() -> int:\\n return {number}")() == number

def in_child(check):
    if not (pid := os.fork()):
        signal.alarm(60)
        try:
            os._exit(0 if check() else 1)
        except BaseException:
            traceback.print_exc()
            os._exit(2)
    assert os.waitpid(pid, 0)[1] == 0

def fork_during(work, check):
    thread = threading.Thread(target=work)
    thread.start()
    busy.wait()
    in_child(check)
    thread.join()
    assert compiles(1)
"""

SCRIPTS = {
    "a kernel is translated": """
        slow = ex.kernel("def slow() -> int:\\n return pause()")
        fork_during(slow, lambda: compiles(2) and slow() == 1)
    """,
    "a compile logs": """
        import logging
        def logged():
            pause()
            logging.getLogger("new").debug("compiling")
            return 1
        slow = ex.kernel("def slow() -> int:\\n return logged()")
        fork_during(slow, lambda: compiles(2))
    """,
    "LLVM has its turn": """
        from explorer.backend.llvm_thread import on_llvm_thread
        fork_during(on_llvm_thread(pause), lambda: compiles(2))
    """,
    "llvmlite is freeing something": """
        import llvmlite.binding as llvm
        assert compiles(3)
        def free():
            with llvm.ffi.lib._lock:
                pause()
        fork_during(free, lambda: compiles(2))
    """,
    "a graph is drawn": """
        import pygraphviz
        from explorer.views.drawing.graphs import render
        draw, own = pygraphviz.AGraph.draw, os.fstat(2)
        pygraphviz.AGraph.draw = lambda *args, **keywords: pause() and draw(*args, **keywords)
        fork_during(
            lambda: render("digraph { a }"),
            lambda: os.path.samestat(os.fstat(2), own) and "<svg" in render("digraph { b }"),
        )
    """,
    "a step is traced": """
        bump = ex.kernel("def bump():\\n for i in x: x[i] += 1")
        def check():
            bump()
            return x[0] == 1 and len(ex.trace(bump).accesses) > 0 and ex.init() is None
        fork_during(lambda: ex.trace(lambda: (bump(), pause())), check)
    """,
    "a block is allocated": """
        from explorer.backend.interface import Heap
        sparse = ex.field(ex.i32)
        ex.root.pointer(ex.i, 4).dense(ex.i, 4).place(sparse)
        sparse[0] = 1
        sparse._placements(True)[0].storage.memory.heap[Heap.LOCK] = 1
        in_child(lambda: sparse.__setitem__(9, 2) or sparse.to_numpy().sum() == 3)
    """,
    "the wait for a compile is interrupted": """
        forked = threading.Event()
        def stuck():
            busy.set()
            while not forked.wait(0.2):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            return 1
        def interrupt(number, frame):
            if frame.f_globals["__name__"] == "explorer.locks" and not forked.is_set():
                raise KeyboardInterrupt
        assert compiles(3)
        signal.signal(signal.SIGUSR1, interrupt)
        os.register_at_fork(after_in_parent=forked.set)
        fork_during(ex.kernel("def slow() -> int:\\n return stuck()"), lambda: compiles(2))
    """,
    "the forking thread itself compiles": """
        def forks():
            in_child(lambda: True)
            return 4
        assert ex.kernel("def k() -> int:\\n return forks()")() == 4
        fork_during(pause, lambda: compiles(2))
    """,
    "kernels are compiled and run without a pause": """
        import itertools, multiprocessing
        sparse = ex.field(ex.i32)
        blocks = ex.root.pointer(ex.i, 1 << 14)
        blocks.dense(ex.i, 4).place(sparse)
        fill = ex.kernel("def fill():\\n for i in range(1 << 16): sparse[i] = 1")
        def job(number):
            fill()
            return compiles(number) and sparse.to_numpy().sum() == 1 << 16
        def repeat(work):
            for number in itertools.takewhile(lambda _: not busy.is_set(), itertools.count()):
                work(number)
        works = compiles, lambda _: (fill(), blocks.deactivate_all())
        threads = [threading.Thread(target=repeat, args=[work]) for work in works]
        for thread in threads:
            thread.start()
        try:
            with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
                assert all(pool.map_async(job, range(-8, 0), chunksize=1).get(100))
        finally:
            busy.set()
    """,
}


@pytest.mark.parametrize("moment", SCRIPTS)
def test_a_fork_while(moment):
    script = PRELUDE + textwrap.dedent(SCRIPTS[moment])
    command = [sys.executable, "-W", "ignore", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
