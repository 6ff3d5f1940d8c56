import subprocess
import sys

SCRIPT = """
import ctypes, signal, sys, threading, time
import explorer as ex

started = ex.field(ex.i32, ())
spin = ex.kernel('''
def spin(n: ex.i32):
    started[None] = 1
    while n > 0:
        pass
''')
spin(0)

def run():
    try:
        spin(1)
    except KeyboardInterrupt:
        print("stopped")

def once_started(act):
    while not started[None]:
        time.sleep(0.01)
    act()

started[None] = 0
thread = threading.Thread(target=run)
thread.start()
raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
once_started(lambda: raise_in(ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)))
thread.join()

started[None] = 0
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=once_started, args=[lambda: signal.raise_signal(signal.SIGINT)]).start()
run()
"""


def test_a_kernel_stops_on_any_thread_and_on_a_signal():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.split() == ["stopped", "stopped"], done.stderr
