"""MuJoCo's interactive window, following a world in real time."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spatio_robot import CONTROL_PERIOD, SpatioError

from spatio_sim.world.world import World


def check_display() -> None:
    """Raise ``SpatioError`` if no window can be opened.

    It tries in another process, because MuJoCo ends the process if that fails.
    """
    probe = "import glfw, sys; sys.exit(not glfw.init())"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode != 0:
        raise SpatioError(
            f"The viewer cannot open a window (DISPLAY is {os.environ.get('DISPLAY') or 'not set'}). "
            "Leave out --viewer, and watch the video."
        )


@contextmanager
def live_viewer(world: World) -> Iterator[Callable[[], None]]:
    """Open the window, and yield a function to call after each control period."""
    import mujoco.viewer

    with mujoco.viewer.launch_passive(
        world.model, world.data, show_left_ui=False, show_right_ui=False
    ) as window:
        window.cam.distance, window.cam.azimuth, window.cam.elevation = 0.8, 140, -30
        shown = time.monotonic()

        def show() -> None:
            nonlocal shown
            if window.is_running():
                window.sync()
                time.sleep(max(0.0, shown + CONTROL_PERIOD - time.monotonic()))
                shown = time.monotonic()

        yield show
    # The window's thread must be gone before this one renders again.
    time.sleep(0.5)
