"""Shows a program's window in the output of the cell that is running.

The first frame is a plain image. From the second, a widget takes its place, and when the cell ends
the last frame replaces that as a plain image again, so a saved notebook needs no widget.

A running cell holds up every message to its shell. So `window.js` sends input through a comm of its
own, on a subshell, which is a thread beside the cell. Nothing is ever sent back on that comm,
because ipykernel would then deliver its messages to the sender's shell.
"""

from __future__ import annotations

import io
import threading
import time
import uuid
from collections import deque
from typing import Any

import anywidget
import comm
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle
from PIL.Image import Image

from explorer.widgets import bundle

TARGET = "explorer.window"
SHORTEST_GAP = 0.03  # Seconds between the frames that are sent. Those in between are dropped.
LONGEST_GAP = 1.0  # A page that has stopped answering still gets a frame this often.
MOST_UNSEEN = 30  # Frames on their way to a page that says, twice a second, which it has seen.

_in_this_cell: dict[str, Monitor] = {}


class LiveWindow(anywidget.AnyWidget):
    _esm = bundle.script("window")
    _css = bundle.style("window")
    address = traitlets.Dict().tag(sync=True)
    title = traitlets.Unicode().tag(sync=True)
    frame = traitlets.Dict().tag(sync=True)


class Monitor:
    """One window's place in a notebook. Each cell that shows it has its own picture."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._inbox: deque[dict[str, Any]] = deque(maxlen=1000)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._name = uuid.uuid4().hex
        self._output: Any = DisplayHandle(self._name)  # type: ignore[no-untyped-call]
        self._widget: LiveWindow | None = None
        self._picture: Image | None = None
        self._controls: list[dict[str, Any]] = []
        self._is_unsent = False
        self._sent, self._sent_at = 0, 0.0
        self._seen: int | None = None

    def show(self, picture: Image, controls: list[dict[str, Any]]) -> None:
        if not _is_in_cell():
            return
        is_first = self._picture is None
        self._picture, self._controls, self._is_unsent = picture, controls, True
        if is_first:
            _in_this_cell[self._name] = self
            self._output.display(self._still(picture), raw=True)
            self._sent_at = time.monotonic()
        else:
            self.catch_up()

    def catch_up(self) -> None:
        """Send the newest frame, unless the page has it or has enough to do."""
        is_behind = self._seen is not None and self._sent - self._seen >= MOST_UNSEEN
        gap = LONGEST_GAP if is_behind else SHORTEST_GAP
        if not (self._picture and self._is_unsent) or time.monotonic() - self._sent_at < gap:
            return
        self._sent, self._sent_at, self._is_unsent = self._sent + 1, time.monotonic(), False
        jpeg = _encoded(self._picture, "JPEG", quality=90, subsampling=0)
        frame = {"number": self._sent, "jpeg": jpeg, "controls": self._controls}
        if self._widget:
            self._widget.frame = frame
            if self._seen is not None:
                _say_busy()
            return
        comm.get_comm_manager().register_target(TARGET, _connect)
        address = {"target": TARGET, "name": self._name}
        self._widget = LiveWindow(address=address, title=self.title, frame=frame)
        view = {"model_id": self._widget.model_id, "version_major": 2, "version_minor": 0}
        live = {"application/vnd.jupyter.widget-view+json": view}
        self._output.update(self._still(self._picture) | live, raw=True)

    def receive(self, message: dict[str, Any]) -> None:
        """Take a message from the page. This runs on the subshell's thread."""
        if message.get("type") == "Seen":
            self._seen = int(message["number"])
        else:
            self._inbox.append(message)

    def take_input(self) -> list[dict[str, Any]]:
        return [self._inbox.popleft() for _ in range(len(self._inbox))]

    def close(self) -> None:
        _in_this_cell.pop(self._name, None)
        if self._picture:
            self._output.update(self._still(self._picture), raw=True)
        if self._widget:
            self._widget.layout.close()
            self._widget.close()
            self._inbox.append({"type": "Leave"})  # Keys that are down will not be seen to rise.
        self._start_afresh()

    def _still(self, picture: Image) -> dict[str, Any]:
        text = f"{self.title} ({picture.width} × {picture.height})"
        return {"image/png": _encoded(picture, "PNG", compress_level=3), "text/plain": text}


def _encoded(picture: Image, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def _is_in_cell() -> bool:
    """Whether a cell is running this code, and not a widget's handler or a board's thread."""
    shell: Any = get_ipython()
    request = shell.get_parent().get("header", {}).get("msg_type")
    return request == "execute_request" and threading.current_thread() is threading.main_thread()


def _say_busy() -> None:
    """The kernel says that it is idle after each message to a subshell, though the cell runs on."""
    shell: Any = get_ipython()
    shell.kernel.session.send(shell.kernel.iopub_socket, "status", {"execution_state": "busy"})


def _connect(channel: Any, opening: dict[str, Any]) -> None:
    if monitor := _in_this_cell.get(opening["content"]["data"].get("name")):
        # `on_msg` would fire the hooks that end a cell, and Matplotlib's closes its open figures.
        channel.handle_msg = lambda message: monitor.receive(message["content"]["data"])


def _after_cell(result: Any) -> None:
    for monitor in list(_in_this_cell.values()):
        monitor.close()


if shell := get_ipython():
    shell.events.register("post_run_cell", _after_cell)
