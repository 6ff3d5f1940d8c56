"""`ex.ui`, Taichi's newer window, with its canvas, control panels and 3-D scenes."""

from explorer.programs.drawing.screen import Action
from explorer.programs.gui import GUI
from explorer.programs.ui.camera import Camera, ProjectionMode
from explorer.programs.ui.canvas import Canvas
from explorer.programs.ui.panels import Gui
from explorer.programs.ui.scene import Scene
from explorer.programs.ui.window import Window

SHIFT, ALT, CTRL, CAPSLOCK = GUI.SHIFT, GUI.ALT, GUI.CTRL, GUI.CAPSLOCK
ESCAPE, RETURN, TAB, BACKSPACE, SPACE = GUI.ESCAPE, GUI.RETURN, GUI.TAB, GUI.BACKSPACE, GUI.SPACE
UP, DOWN, LEFT, RIGHT = GUI.UP, GUI.DOWN, GUI.LEFT, GUI.RIGHT
LMB, MMB, RMB = GUI.LMB, GUI.MMB, GUI.RMB
PRESS, RELEASE = Action.PRESS, Action.RELEASE
make_camera = Camera

__all__ = [
    "ALT", "BACKSPACE", "CAPSLOCK", "CTRL", "DOWN", "ESCAPE", "GUI", "LEFT", "LMB", "MMB", "PRESS",
    "RELEASE", "RETURN", "RIGHT", "RMB", "SHIFT", "SPACE", "TAB", "UP", "Camera", "Canvas", "Gui",
    "ProjectionMode", "Scene", "Window", "make_camera", "utils",
]  # fmt: skip
