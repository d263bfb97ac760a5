"""Where everything stands: objects, clutter, the arm and the camera."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, ArmDescription, Camera, Pose, SpatioError

from spatio_sim.world.catalogue import Item

PAN_AXIS = np.array([0.0388, 0.0])
IMAGE_SIZES = ((512, 384), (512, 384), (512, 288), (480, 320), (400, 400))
_FINGER_ROOM = 0.03


@dataclass(frozen=True)
class Region:
    """A fan on the table round the arm's pan axis: radii in metres, half-angle in radians."""

    near: float
    far: float
    half_angle: float

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        radius = np.sqrt(rng.uniform(self.near**2, self.far**2))
        angle = rng.uniform(-self.half_angle, self.half_angle)
        return PAN_AXIS + radius * np.array([np.cos(angle), np.sin(angle)])


@dataclass(frozen=True)
class Views:
    """Ranges of a camera's distance in metres, and of its angles in degrees."""

    distance: tuple[float, float] = (0.4, 0.7)
    elevation: tuple[float, float] = (35, 70)
    roll: float = 6
    frame: tuple[float, float] = (0.45, 0.8)  # metres of table across the picture


USUAL_VIEWS = Views()
WITHIN_REACH = Region(0.13, 0.24, 1.1)
_NEARBY = Region(0.13, 0.36, 1.7)
_BEYOND_REACH = Region(0.38, 0.5, 2.0)


@dataclass(frozen=True)
class Clutter:
    """A nameless fixed thing. ``shape`` and ``size`` are those of a MuJoCo geom."""

    shape: str
    size: tuple[float, float, float]
    position: tuple[float, float, float]
    euler: tuple[float, float, float]
    rgb: tuple[float, float, float]
    radius: float


@dataclass(frozen=True, eq=False)
class Sheet:
    """A printed page that touches nothing, and is out of sight until it is placed."""

    image: np.ndarray  # (H, W) uint8 grey
    pixels_per_metre: float


@dataclass(frozen=True)
class Layout:
    """All that a world is built from. ``style`` seeds its looks; None is the plain studio."""

    items: tuple[Item, ...]
    joints: tuple[float, ...]
    camera: Camera
    style: int | None
    clutter: tuple[Clutter, ...] = ()
    sheets: tuple[Sheet, ...] = ()
    workshop: bool = False  # in that one room, where the style varies only the daylight
    light: float = 1.0  # the share of it that reaches the sensor
    hardships: tuple[str, ...] = ()
    hand: int | None = None  # the seed of a hand that slides the first item away from the gripper
    arm: ArmDescription = SO101
    shift: tuple[float, float] = (0.0, 0.0)  # metres from where things would be for the SO-101


def is_free(xy: np.ndarray, radius: float, others: Sequence[Item | Clutter]) -> bool:
    return all(np.linalg.norm(xy - other.position[:2]) > radius + other.radius for other in others)


def scatter(
    rng: np.random.Generator,
    items: Sequence[Item],
    region: Region = WITHIN_REACH,
    gap: float = _FINGER_ROOM,
) -> list[Item]:
    """Return the items, in order, at random places in the region, at least ``gap`` metres apart."""
    for _ in range(200):
        placed: dict[int, Item] = {}
        for index in sorted(range(len(items)), key=lambda i: -items[i].radius):
            spots = (region.sample(rng) for _ in range(60))
            radius, others = items[index].radius + gap, list(placed.values())
            spot = next((xy for xy in spots if is_free(xy, radius, others)), None)
            if spot is None:
                break
            placed[index] = items[index].at(*spot)
        else:
            return [placed[index] for index in range(len(items))]
    raise SpatioError(f"These {len(items)} objects do not fit within the arm's reach. Name fewer.")


def arrange(
    rng: np.random.Generator,
    items: Sequence[Item],
    named: Collection[int],
    camera: Camera,
    may_omit: bool = False,
    tries: int = 40,
) -> list[Item]:
    """Scatter items of any size, in view of the camera and clear of the arm in its home pose.

    Those whose indices are ``named`` are within reach. So are the other containers and things
    that fit the gripper, while there is room. The rest may lie a little beyond it.
    With ``may_omit``, an item that is not named is left out if there is no place for it.
    """
    order = sorted(range(len(items)), key=lambda i: (i not in named, -items[i].radius))
    for _ in range(tries):
        placed: dict[int, Item] = {}
        for index in order:
            item, others = items[index], list(placed.values())
            regions = [WITHIN_REACH] * 60 if index in named or item.graspable or item.hollow else []
            regions += [] if index in named else [_NEARBY] * 100
            spots = (region.sample(rng) for region in regions)
            free = (item.at(*xy) for xy in spots if is_free(xy, item.radius + _FINGER_ROOM, others))
            spot = next((there for there in free if suits(there, others, camera)), None)
            if spot is not None:
                placed[index] = spot
            elif index in named or not may_omit:
                break
        else:
            return [placed[index] for index in sorted(placed)]
    raise SpatioError(
        f"These {len(items)} objects do not fit near the arm and in the camera's view. "
        "Name fewer or smaller ones."
    )


def suits(item: Item, others: Sequence[Item], camera: Camera) -> bool:
    """Return whether the item is clear of the arm and wholly in view.

    It must neither hide nor be hidden by the ``others``.
    """
    centres, radii = _arm_spheres()
    across = np.linalg.norm(centres[:, :2] - item.position[:2], axis=1) - item.radius
    if (np.hypot(across.clip(0), (centres[:, 2] - item.height).clip(0)) < radii).any():
        return False
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    box = signs * [item.length, item.width, item.height] / 2
    corners = item.position + Rotation.from_euler("z", item.yaw).apply(box)
    if not camera.contains(camera.project(camera.pose.inverse().apply(corners))).all():
        return False
    eye = camera.pose.translation
    return not any(_hides(item, other, eye) or _hides(other, item, eye) for other in others)


def _hides(front: Item, back: Item, eye: np.ndarray) -> bool:
    towards = (eye - back.position) * [1, 1, 0]
    nearest = back.position + back.radius * towards / np.linalg.norm(towards)
    sight = np.linspace(nearest, eye, 60)
    near = np.linalg.norm(sight[:, :2] - front.position[:2], axis=1) < front.radius + 0.01
    return bool((near & (sight[:, 2] < front.height)).any())


@functools.cache
def _arm_spheres() -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 3) centres and (N,) radii of spheres round the arm in its home pose."""
    model = mujoco.MjModel.from_xml_string(SO101.mjcf)
    data = mujoco.MjData(model)
    data.qpos[:] = SO101.home
    mujoco.mj_kinematics(model, data)
    return data.geom_xpos.copy(), model.geom_rbound + 0.005


def sample_clutter(
    rng: np.random.Generator, count: int, region: Region, items: Sequence[Item]
) -> tuple[Clutter, ...]:
    """Return up to ``count`` random books, pens, bottles and the like, clear of the items."""
    clutter: list[Clutter] = []
    for _ in range(count):
        u = rng.uniform
        thin, tilt = u(0.004, 0.009), 0.0
        shape, size = (
            ("box", (u(0.035, 0.07), u(0.015, 0.05), u(0.001, 0.012))),
            ("box", (u(0.025, 0.04), u(0.01, 0.03), u(0.03, 0.05))),
            ("cylinder", (u(0.02, 0.035), u(0.04, 0.07), 0.0)),
            ("ellipsoid", (u(0.035, 0.055), u(0.018, 0.028), u(0.008, 0.016))),
            ("capsule", (thin, u(0.035, 0.07), 0.0)),
        )[rng.integers(5)]
        z, radius = size[2], float(np.hypot(*size[:2]))
        if shape == "cylinder":
            z, radius = size[1], size[0]
        elif shape == "capsule":
            z, tilt = thin, np.pi / 2
        x, y = xy = region.sample(rng)
        if is_free(xy, radius + 0.01, [*items, *clutter]):
            red, green, blue = u(0.05, 0.95, 3)
            euler = (tilt, 0.0, u(0, np.pi))
            clutter.append(Clutter(shape, size, (x, y, z), euler, (red, green, blue), radius))
    return tuple(clutter)


def sample_raised_joints(rng: np.random.Generator) -> tuple[float, ...]:
    """Return random SO-101 joints near its home pose, well above the objects."""
    spread = np.array([0.9, 0.2, 0.25, 0.2, 1.5, 0.6])
    return tuple(SO101.home + rng.uniform(-spread, spread))


def sample_camera(
    rng: np.random.Generator,
    must_see: Sequence[Item] = (),
    size: tuple[int, int] | None = None,
    views: Views = USUAL_VIEWS,
) -> Camera:
    """Return a camera whose picture has all of these items in it."""
    reach = np.array([[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, 1]])
    outline = np.array([item.position + item.radius * reach for item in must_see]).reshape(-1, 3)
    while True:
        distance = rng.uniform(*views.distance)
        low, high = views.elevation
        angles = rng.uniform([low, -100, -views.roll], [high, 100, views.roll])
        elevation, azimuth, roll = np.radians(angles)
        target = rng.uniform([0.14, -0.04, 0.0], [0.22, 0.04, 0.04])
        level = np.cos(elevation)
        outward = np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
        pose = Pose.looking_at(target + distance * outward, target, roll)
        field_of_view = 2 * np.arctan(rng.uniform(*views.frame) / 2 / distance)
        drawn = IMAGE_SIZES[rng.integers(len(IMAGE_SIZES))]
        width, height = size or drawn
        camera = Camera.from_field_of_view(width, height, field_of_view, pose)
        if camera.contains(camera.project(pose.inverse().apply(outline))).all():
            return camera


def sample_layout(
    rng: np.random.Generator,
    items: Sequence[Item],
    image_size: tuple[int, int] | None = None,
    region: Region = WITHIN_REACH,
) -> Layout:
    """Return a layout of these items, in the region and in the picture, in a random room."""
    placed = scatter(rng, items, region)
    clutter = sample_clutter(rng, int(rng.integers(4)), _BEYOND_REACH, placed)
    camera = sample_camera(rng, placed, image_size)
    return Layout(
        tuple(placed), sample_raised_joints(rng), camera, int(rng.integers(2**63)), clutter
    )
