"""The training set of everyday shapes, with a mask and a box for each thing."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from spatio_perception.data.dataset import Dataset, Manifest
from spatio_perception.data.labels import DepthLabel, FrameLabels, MaskLabels
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.scene.segmentation import ARM, FIRST_OBJECT, TABLE
from spatio_robot import SO101, Camera, Kinematics
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.datasets.arrangement import Placed, arrange, sample_view
from spatio_sim.datasets.photography import photograph
from spatio_sim.datasets.piles import pile_up
from spatio_sim.datasets.prints import PAINTS
from spatio_sim.datasets.shapes import turn
from spatio_sim.datasets.staging import build_stage, sample_robot
from spatio_sim.datasets.training_data import stream
from spatio_sim.datasets.training_scenes import sample_training_world
from spatio_sim.rendering.renderer import Renderer
from spatio_sim.world.catalogue import CONTAINERS, KINDS
from spatio_sim.world.world import World

_STREAM = 5
_WORK_TABLES = 0.25  # the share of frames with the SO-101 at work among small solids
_WITHOUT_TABLE = 0.03
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


class _Thing(NamedTuple):
    geoms: np.ndarray  # their ids
    centre: np.ndarray
    size: np.ndarray  # along its yaw, across it, and upwards
    yaw: float
    traits: tuple[bool, bool, bool]  # round, flat-topped and hollow
    form: str = ""
    colour: str = ""


def generate_everyday(
    folder: Path, frames: int, seed: int, ranks: Ranks = ALONE, piles: float = 0.0
) -> None:
    """Write the set. Run again, it resumes, or adds frames if more are asked for.

    ``piles`` is the share of the tables of everyday shapes on which they lie in one tight pile.
    """
    settings = {"job": "everyday", "seed": seed} | ({"piles": piles} if piles else {})
    with ranks.job_folder(folder, settings):
        dataset, kinematics = Dataset(folder), Kinematics(SO101)
        missing = [index for index in ranks.share(range(frames)) if not dataset.has_frame(index)]
        for index in track(missing, "Rendering tables"):
            rng = stream(seed, _STREAM, index)
            dataset.write_frame(index, *sample_frame(rng, kinematics, piles))
        ranks.wait()
        if ranks.is_first:
            dataset.finish(Manifest(frames, Vocabulary(KINDS, tuple(PAINTS)), masks=True))


def sample_frame(
    rng: np.random.Generator, kinematics: Kinematics, piles: float = 0.0
) -> tuple[np.ndarray, FrameLabels]:
    if rng.random() < _WORK_TABLES:
        world = sample_training_world(rng, kinematics)
        rgb, labels = _render(world.model, world.data, world.layout.camera, _things_of(world))
        return world.expose(rgb), labels
    camera, has_table = sample_view(rng), rng.random() > _WITHOUT_TABLE
    robot, keep_clear = sample_robot(rng)
    lay_out = pile_up if piles and rng.random() < piles else arrange
    placed = lay_out(rng, camera, keep_clear) if has_table else []
    stage = build_stage(rng, placed, camera, robot, has_table)
    things = [
        _boxed(
            one, _geoms_of(stage.model, f"item{index}"), stage.colours[index], stage.is_plain[index]
        )
        for index, one in enumerate(placed)
    ]
    rgb, labels = _render(stage.model, stage.data, camera, things)
    assert labels.depth is not None
    return photograph(rng, rgb, heights_above_table(labels.depth.values, camera)), labels


def _geoms_of(model: mujoco.MjModel, root: str) -> np.ndarray:
    body = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, root)
    return np.flatnonzero(model.body_rootid[model.geom_bodyid] == body)


def _upright_box(points: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray, float]:
    local = points @ turn("z", yaw)
    return turn("z", yaw) @ (local.min(0) + local.max(0)) / 2, np.ptp(local, axis=0), yaw


def _boxed(placed: Placed, geoms: np.ndarray, colour: str, is_plain: bool) -> _Thing:
    shape = placed.shape
    # A mug is where its cup is, whichever way its handle points.
    points = shape.vertices if shape.floor is None else shape.parts[0].vertices
    traits = shape.round, shape.flat_top, shape.floor is not None
    form = shape.form * (is_plain or shape.floor is not None)
    return _Thing(geoms, *_upright_box(points, placed.yaw), traits, form, colour)


def _things_of(world: World) -> list[_Thing]:
    things = []
    for index in range(len(world.layout.items)):
        item = world.item(index)
        traits = item.kind != "cube", item.kind in ("cube", "cylinder"), item.kind in CONTAINERS
        size = np.array([item.width, item.width, item.height])
        geoms = _geoms_of(world.model, f"item{index}")
        things.append(
            _Thing(geoms, np.array(item.position), size, item.yaw, traits, item.kind, item.colour)
        )
    for index, clutter in enumerate(world.layout.clutter):
        geom = world.model.geom(f"clutter{index}").id
        corners = _CORNERS * world.model.geom_aabb[geom, 3:] @ turn("xyz", clutter.euler).T
        box = _upright_box(corners + clutter.position, clutter.euler[2])
        traits = clutter.shape == "cylinder", clutter.shape in ("box", "cylinder"), False
        things.append(_Thing(np.array([geom]), *box, traits, "cylinder" * traits[0]))
    return things


def _render(
    model: mujoco.MjModel, data: mujoco.MjData, camera: Camera, things: Sequence[_Thing]
) -> tuple[np.ndarray, FrameLabels]:
    with closing(Renderer(model)) as renderer:
        rgb, depth = renderer.render(data, camera)
        geoms = renderer.segment(data, camera)
    # The last entry is for pixels that show nothing.
    owners = np.zeros(model.ngeom + 1, np.uint8)
    owners[:-1][model.geom_matid == model.material("top").id] = TABLE
    owners[_geoms_of(model, "base")] = ARM
    for index, thing in enumerate(things):
        owners[thing.geoms] = FIRST_OBJECT + index
    masks = MaskLabels(
        owners[geoms],
        np.reshape([(*thing.centre, *thing.size, thing.yaw) for thing in things], (-1, 7)),
        np.reshape([thing.traits for thing in things], (-1, 3)).astype(float),
        [thing.form for thing in things],
        [thing.colour for thing in things],
    )
    return rgb, FrameLabels(camera.width / camera.height, camera, DepthLabel(depth), masks=masks)
