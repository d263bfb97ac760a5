"""Where a simulated policy's scenes come from: the model, or the truth for an oracle."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from spatio_perception import Intent, Perceiver, Perception, Scene, SceneObject
from spatio_perception.language.intents import intent_of
from spatio_perception.scene.world import BASE_FRAME
from spatio_policies.interfaces import LATENCY, CameraRig, Cameras
from spatio_robot import Camera, Pose, SpatioError

from spatio_sim.tasks.chore_judge import ChoresTask
from spatio_sim.tasks.judges import SortTask, Task
from spatio_sim.world.world import World
from spatio_sim.world.wrist import wrist_camera

Picture = np.ndarray | tuple[np.ndarray, np.ndarray]  # RGB alone, or with a sensor's depth
SENSORS = ("rgb", "rgbd")
CAMERAS = ("fixed", "wrist", "both")
_SPACING = 0.008  # metres between the true points on clutter


def camera_of(world: World, sensor: str, camera: Camera | None = None) -> Callable[[], Picture]:
    """Return a way to take a picture with the world's fixed camera, or another."""
    check_sensor(sensor)
    return partial(world.capture if sensor == "rgbd" else world.photograph, camera)


def check_cameras(cameras: str, is_for_skills: bool = True) -> None:
    if cameras not in CAMERAS:
        raise SpatioError(f"Unknown cameras {cameras!r}. Choose from {', '.join(CAMERAS)}.")
    if cameras != "fixed" and not is_for_skills:
        raise SpatioError(f"--cameras {cameras} is for --policy skills alone.")


def check_sensor(sensor: str) -> None:
    if sensor not in SENSORS:
        raise SpatioError(f"Unknown sensor {sensor!r}. Choose from {', '.join(SENSORS)}.")


class CameraSource:
    """A scene source that runs the model on a camera's pictures.

    It is given a function that takes a picture, and never the world.
    """

    def __init__(
        self,
        perceiver: Perceiver,
        photograph: Callable[[], Picture],
        camera: Camera,
        features: Sequence[str] = (),
        spent_ahead: float = 0.0,
        place: Callable[[Camera], Camera] = lambda camera: camera,
        looks: list[Perception] | None = None,
    ) -> None:
        """Look through ``camera``, whose pictures ``photograph`` takes.

        ``spent_ahead`` is the seconds that went into the first picture before it was asked for.

        For a camera on the arm, ``place`` returns it with the pose that the joints give it now.
        Cameras that are given one list of ``looks`` all add to it, in the order of their pictures.
        """
        self._features, self._owed, self._place = features, spent_ahead, place
        self._perceiver, self._photograph, self.camera = perceiver, photograph, camera
        self.looks = [] if looks is None else looks
        self.seconds = 0.0  # that the model took over the last

    def look(self, instruction: str, since: float) -> Scene:
        # Simulated time stands still meanwhile, so the picture is of the moment asked for.
        picture, started = self._photograph(), time.perf_counter()
        image, depth = picture if isinstance(picture, tuple) else (picture, None)
        self.looks.append(
            self._perceiver.perceive(
                image,
                self._place(self.camera),
                instruction=instruction,
                sensor_depth=depth,
                stamp=since,
                features=self._features,
            )
        )
        self.seconds, self._owed = time.perf_counter() - started + self._owed, 0.0
        return self.looks[-1].scene


class OracleSource:
    """A scene source of true poses and the task's true meaning: the skills' upper bound."""

    seconds = 0.0

    def __init__(self, world: World, task: Task) -> None:
        self._world, self._task = world, task

    def look(self, instruction: str, since: float) -> Scene:
        objects = tuple(
            true_object(self._world, index) for index in range(len(self._world.layout.items))
        )
        scene = Scene(
            self._world.time, BASE_FRAME, objects, {}, _true_obstacles(self._world), error=0.0
        )
        if isinstance(self._task, ChoresTask):
            plan = self._task.true_plan()
            named = {one.name: (objects[one.mention],) for one in plan.referents}
            intent, camera = intent_of(instruction, plan), self._world.layout.camera
            return replace(scene, matches=named, intent=intent, camera=camera)
        if isinstance(self._task, SortTask):
            found, steps = {}, []
            for number, clause in enumerate(self._task.clauses):
                steps.append(Intent(instruction, "put", f"object {number}", f"place {number}"))
                found[f"object {number}"] = tuple(objects[index] for index in clause.objects)
                found[f"place {number}"] = (objects[clause.destination],)
            sort = Intent(instruction, "sort", None, None, steps=tuple(steps))
            return replace(scene, matches=found, intent=sort)
        matches = {"object": (objects[self._task.object],)}
        intent = Intent(instruction, "lift", "object", None)
        if self._task.destination is not None:
            matches["destination"] = (objects[self._task.destination],)
            intent = Intent(instruction, "put", "object", "destination")
        return replace(scene, matches=matches, intent=intent)


class TimedSource:
    """A source that can watch while the arm moves, and so has to take simulated time.

    Where things move, each scene comes as late as the model really was. Elsewhere a look is
    instant and a glance takes ``LATENCY``, so that an episode depends on its seed alone.
    """

    def __init__(self, eyes: CameraSource | OracleSource, world: World) -> None:
        self._eyes, self._now = eyes, lambda: world.time
        self._measured = world.layout.hand is not None
        self._coming: tuple[Scene, float] | None = None

    def look(self, instruction: str, since: float) -> Scene | None:
        if not self._measured:
            self._coming = None
            return self._eyes.look(instruction, since)
        scene = self.glance(instruction)
        return scene if scene and scene.stamp >= since else None

    def glance(self, instruction: str) -> Scene | None:
        if self._coming is None:
            scene = self._eyes.look(instruction, self._now())
            self._coming = scene, self._now() + (self._eyes.seconds if self._measured else LATENCY)
        scene, due = self._coming
        if self._now() < due:
            return None
        self._coming = None
        return scene


class _TimedCamera(TimedSource):
    def __init__(self, eyes: CameraSource, world: World) -> None:
        super().__init__(eyes, world)
        self.camera = eyes.camera


def wrist_source(
    world: World, perceiver: Perceiver, sensor: str, looks: list[Perception]
) -> CameraSource:
    """Return the camera beside the gripper. ``perceiver`` is a stream of its own."""
    camera = wrist_camera(world.layout.arm)
    return CameraSource(
        perceiver,
        camera_of(world, sensor, camera),
        camera,
        place=lambda mounted: world.kinematics.placed(mounted, world.joints),
        looks=looks,
    )


def eyes_of(sources: Sequence[CameraSource], world: World) -> Cameras:
    """Return the policy's scene source: a lone fixed camera, or else a ``CameraRig``."""
    timed = [_TimedCamera(source, world) for source in sources]
    fixed = [one for one in timed if one.camera.mount is None]
    carried = [one for one in timed if one.camera.mount is not None]
    return CameraRig(fixed, carried) if carried or len(fixed) > 1 else fixed[0]


def _true_obstacles(world: World) -> np.ndarray:
    """Return (N, 3) base-frame points on the surface of the clutter."""
    clouds = [np.empty((0, 3))]
    for number, thing in enumerate(world.layout.clutter):
        geom = world.model.geom(f"clutter{number}").id
        half = world.model.geom_aabb[geom, 3:]
        axes = [np.linspace(-1, 1, 2 + int(2 * side / _SPACING)) for side in half]
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
        outside = grid[np.abs(grid).max(1) == 1]
        if thing.shape != "box":
            outside[:, :2] /= np.linalg.norm(outside[:, :2], axis=1, keepdims=True).clip(min=1)
        pose = Pose(world.data.geom_xmat[geom], world.data.geom_xpos[geom])
        clouds.append(pose.apply(outside * half))
    return np.concatenate(clouds)


def true_object(world: World, index: int) -> SceneObject:
    item, camera = world.item(index), world.layout.camera
    pose, asset = world.pose_of(index), item.asset
    pixel = camera.project(camera.pose.inverse().apply(item.position))
    return SceneObject(
        item.kind,
        item.colour,
        1.0,
        np.array(item.position),
        item.width,
        item.height,
        item.yaw,
        pixel,
        item.hollow,
        id=index,
        length=item.length,
        round=item.round,
        flat_top=item.flat_top,
        points=pose.apply(asset.surface) if asset else None,
    )
