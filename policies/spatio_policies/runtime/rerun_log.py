"""Showing a run in Rerun: the camera, the depth, the cloud, the plan and the joints."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from spatio_perception import Perception
from spatio_robot import SO101, ArmDescription, Kinematics, SpatioError

from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.skills.base import Plan

_CLOUD_WIDTH = 160  # points
_BACKLOG = 300  # entries, or ten seconds of joints
_FLUSH_SECONDS = 10.0


def check_rerun_target(target: str | None) -> None:
    """Refuse what ``RerunLog`` could not write to, without opening it."""
    try:
        import rerun  # noqa: F401
    except ImportError as error:
        raise SpatioError(
            f'Rerun cannot load ({error}). Install it: pip install "spatio-robotics[viz]"'
        ) from error
    if target is None:
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise SpatioError("There is no display for Rerun. Use --rerun-to run.rrd.")
    elif "://" not in target and (not target.endswith(".rrd") or Path(target).exists()):
        raise SpatioError(
            f"--rerun-to takes a new .rrd file or rerun+http://HOST:9876/proxy, not {target}."
        )


def _open_stream(target: str | None) -> tuple[Any, Any]:
    check_rerun_target(target)
    import rerun

    stream = rerun.RecordingStream("spatio")
    try:
        if target is None:
            stream.spawn(hide_welcome_screen=True)
        elif "://" in target:
            stream.connect_grpc(target)
        else:
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            stream.save(target)
    except RuntimeError as error:
        raise SpatioError(f"Rerun cannot use {target or 'its viewer'}: {error}") from error
    return rerun, stream


class RerunLog:
    """It logs on a thread of its own, and drops what that cannot keep up with. Control never waits."""

    def __init__(self, target: str | None = None, arm: ArmDescription = SO101) -> None:
        """``target`` is a file or a running viewer's address. With none, a viewer is opened."""
        self._rr, self._stream = _open_stream(target)
        self._kinematics = Kinematics(arm)  # the policy's own is in use on the control thread
        self._start: float | None = None
        self._shown: tuple[Plan | None, str] = (None, "")
        self._entries: queue.Queue[Callable[[], None] | None] = queue.Queue(_BACKLOG)
        self._stream.log("world", self._rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._stream.send_blueprint(self._blueprint())
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def saw(self, seen: Perception, number: int = 0) -> None:
        """Each ``number`` is a camera of its own, whose look replaces only its last one."""
        self._later(
            seen.scene.stamp, partial(self._log_look, seen, f"_{number + 1}" * bool(number))
        )

    def moved(self, policy: SkillsPolicy) -> None:
        """Called once a control period."""
        state = policy.state
        now = policy.latest_plan, policy.activity
        self._later(state.stamp, partial(self._log_arm, state.positions, *now))

    def close(self) -> None:
        with suppress(queue.Full):
            self._entries.put(None, timeout=_FLUSH_SECONDS)
        self._worker.join(_FLUSH_SECONDS)
        with suppress(RuntimeError):  # a viewer that has gone is no fault of the run's
            self._stream.flush(timeout_sec=_FLUSH_SECONDS)
            self._stream.disconnect()

    def _later(self, stamp: float, log: Callable[[], None]) -> None:
        self._start = stamp if self._start is None else self._start
        seconds = stamp - self._start

        def entry() -> None:
            self._stream.set_time("time", duration=seconds)
            log()

        with suppress(queue.Full):
            self._entries.put_nowait(entry)

    def _work(self) -> None:
        while entry := self._entries.get():
            entry()

    def _blueprint(self) -> Any:
        import rerun.blueprint as layout

        return layout.Horizontal(
            layout.Spatial3DView(origin="world", contents=["world/**", "- world/camera/depth"]),
            layout.Vertical(
                layout.Spatial2DView(name="camera", origin="world/camera", contents="$origin/rgb"),
                layout.Spatial2DView(name="depth", origin="world/camera", contents="$origin/depth"),
                layout.TimeSeriesView(origin="joints"),
                layout.TextLogView(origin="activity"),
            ),
            column_shares=[2, 1],
        )

    def _log_look(self, seen: Perception, suffix: str) -> None:
        rr, log, camera, things = self._rr, self._stream.log, seen.camera, seen.scene.objects
        entity = f"world/camera{suffix}"
        small = camera.resized(_CLOUD_WIDTH, max(1, _CLOUD_WIDTH * camera.height // camera.width))
        depth, colours = (
            cv2.resize(one, (small.width, small.height)) for one in (seen.depth, seen.image)
        )
        points = (small.ray_grid() * depth[..., None]).reshape(-1, 3)
        if pose := camera.base_from_camera:
            log(entity, rr.Transform3D(translation=pose.translation, mat3x3=pose.rotation))
            points = pose.apply(points)
        size = camera.width, camera.height
        log(
            entity,
            rr.Pinhole(image_from_camera=camera.matrix, resolution=size, image_plane_distance=0.08),
        )
        log(f"{entity}/rgb", rr.Image(seen.image).compress(85))
        log(f"{entity}/depth", rr.DepthImage(seen.depth.astype(np.float16), meter=1.0))
        log(f"world/cloud{suffix}", rr.Points3D(points, colors=colours.reshape(-1, 3), radii=0.002))
        boxes = rr.Boxes3D(
            centers=[thing.position for thing in things],
            sizes=[(thing.width, thing.width, thing.height) for thing in things],
            labels=[thing.label for thing in things],
        )
        log(f"world/objects{suffix}", boxes)

    def _log_arm(self, joints: np.ndarray, plan: Plan | None, activity: str) -> None:
        rr, log, kinematics = self._rr, self._stream.log, self._kinematics
        for name, angle in zip(kinematics.description.joints, joints, strict=True):
            log(f"joints/{name}", rr.Scalars(angle))
        log(
            "world/arm",
            rr.Points3D(
                kinematics.collision_spheres(joints),
                radii=kinematics.collision_radii,
                colors=(240, 200, 60),
            ),
        )
        if plan and plan is not self._shown[0]:
            path = kinematics.tool_poses(np.array(plan.waypoints))[0]
            log("world/plan", rr.LineStrips3D([path], radii=0.002, colors=(60, 235, 150)))
        if activity != self._shown[1]:
            log("activity", rr.TextLog(activity))
        self._shown = plan, activity
