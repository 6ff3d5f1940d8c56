"""An interrupt inside llvmlite can free an object twice, so none may be raised there."""

import signal
import sys
import threading

import pytest

import explorer as ex
from explorer.backend.llvm_thread import on_llvm_thread


def test_the_calling_thread_never_runs_llvmlite(tmp_path):
    @ex.kernel
    def offset_sum(n: ex.i32) -> ex.i32:
        return n + 20_261

    def use_llvm():
        module = ex.aot.Module(portable=True)
        module.add_kernel(offset_sum)
        module.save(tmp_path / "module")
        assert ex.aot.load(tmp_path / "module").kernels["offset_sum"](1) == offset_sum(1)
        assert "20261" in ex.inspect(offset_sum).assembly

    entered = set()

    def note(frame, event, _):
        caller = frame.f_back.f_code.co_filename if frame.f_back else ""
        if event == "call" and "llvmlite" in frame.f_code.co_filename and "llvmlite" not in caller:
            entered.add(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        use_llvm()
    finally:
        sys.setprofile(None)
    # A finalizer runs only once, so it cannot free twice.
    assert entered <= {"<module>", "__del__"}


@pytest.mark.skipif(sys.platform == "win32", reason="there, no signal ends a wait for a lock")
def test_an_interrupt_ends_the_wait_but_not_the_work():
    may_end, steps = threading.Event(), []

    @on_llvm_thread
    def work():
        steps.append("began")
        may_end.wait(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        may_end.wait(60)
        steps.append("ended")

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.signal(signal.SIGINT, usual)
        before = list(steps)
        may_end.set()
    assert before == ["began"]
    assert on_llvm_thread(lambda: steps[-1])() == "ended"


def test_errors_and_nested_calls_come_back():
    with pytest.raises(ZeroDivisionError):
        on_llvm_thread(lambda: on_llvm_thread(lambda: 1 / 0)())()
