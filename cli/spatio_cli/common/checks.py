"""The doctor's checks. Each uses its part for real, and imports it only then: it may be broken."""

from __future__ import annotations

import platform
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

_REINSTALL = "Reinstall: run `make clean setup` in the checkout, or pip install it again."


def run_checks(model: str | None, device: str, dtype: str) -> list[dict[str, Any]]:
    checks: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()}, Spatio {version('spatio-robotics')}",
        "physics": _physics,
        "renderer": _renderer,
        "point clouds": _point_clouds,
        "video": _video,
        "weights": lambda: _weights(model),
        "model": lambda: _model(model, device, dtype),
    }
    return [{"name": name, **_attempt(check)} for name, check in checks.items()]


def _attempt(check: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"ok": True, "detail": check()}
    except Exception as error:
        # Our own errors name their fix. Told by name, as spatio_robot may be what failed to import.
        ours = type(error).__module__.startswith("spatio_")
        detail = str(error) if ours else f"{type(error).__name__}: {error}. {_REINSTALL}"
        return {"ok": False, "detail": " ".join(detail.split())}


def _physics() -> str:
    from spatio_robot import SO101, Kinematics

    kinematics = Kinematics(SO101)
    if kinematics.solve(kinematics.tool_pose(SO101.ready), SO101.home) is None:
        raise RuntimeError("inverse kinematics found no way to a reachable pose")
    return f"MuJoCo {version('mujoco')}, mink {version('mink')}"


def _renderer() -> str:
    from contextlib import closing

    from spatio_sim.demo import demo_episode
    from spatio_sim.rendering.opengl import choose_backend
    from spatio_sim.world.world import World

    with closing(World(demo_episode(None, None, None, 0).layout)) as world:
        if world.photograph().std() < 1:
            raise RuntimeError(f"{choose_backend()} drew a blank picture; try MUJOCO_GL=osmesa")
    return choose_backend()


def _point_clouds() -> str:
    from spatio_perception.geometry.cloud import import_open3d

    return f"Open3D {import_open3d().__version__}"


def _video() -> str:
    import av

    return f"PyAV {av.__version__}, {av.Codec('libx264', 'w').name}"


def _weights(model: str | None) -> str:
    from spatio_perception import checkpoint

    folder = checkpoint.locate(model)
    return f"{checkpoint.fingerprint(folder)}, for {checkpoint.read_config(folder).backbone}"


def _model(model: str | None, device: str, dtype: str) -> str:
    import time

    import numpy as np
    from spatio_perception import Perceiver

    loaded = Perceiver.load(model, device, dtype)
    started = time.perf_counter()
    if not np.isfinite(loaded.perceive(np.full((480, 640, 3), 128, np.uint8)).depth).all():
        raise RuntimeError("the depth is not finite; try --dtype float32")
    elapsed = time.perf_counter() - started
    libraries = f"torch {version('torch')}, transformers {version('transformers')}"
    return f"{elapsed:.1f} s a pass on {loaded.device}, {libraries}"
