"""One headless OpenGL context for the process: EGL where it works, else OSMesa."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import os
import subprocess
import sys
from typing import Any

from spatio_robot import SpatioError

BACKENDS = ("egl", "osmesa")
INSTALL_COMMAND = "sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri libosmesa6"

_PROBE = """
import mujoco
context = mujoco.GLContext(8, 8)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100).free()
context.free()
"""


@functools.cache
def choose_backend() -> str:
    """Return the first OpenGL backend that can draw. ``MUJOCO_GL=osmesa`` puts OSMesa first."""
    asked = os.environ.get("MUJOCO_GL", "").lower()
    # A process can load one GL library only, and a broken driver may crash, so try them outside.
    for backend in sorted(BACKENDS, key=lambda name: name != asked):
        environment = {**os.environ, "MUJOCO_GL": backend, "PYOPENGL_PLATFORM": backend}
        probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
        if probe.returncode == 0:
            return backend
    raise SpatioError(f"Neither EGL nor OSMesa can render here. Install them: {INSTALL_COMMAND}")


@functools.cache
def _context() -> Any:
    backend = choose_backend()
    os.environ["PYOPENGL_PLATFORM"] = backend
    # Triton, which torch imports when it is installed, crashes if Mesa's LLVM was loaded first.
    with contextlib.suppress(ImportError):
        importlib.import_module("triton")
    context = importlib.import_module(f"mujoco.{backend}").GLContext(8, 8)
    # Left to the interpreter's shutdown, older MuJoCo frees it too late and prints a traceback.
    atexit.register(context.free)
    return context


def free_at_exit() -> None:
    """Have the context freed ahead of every exit handler that is registered so far."""
    atexit.register(_context().free)


def make_current() -> None:
    """Bind the context to this thread. All rendering must stay on one thread."""
    _context().make_current()
