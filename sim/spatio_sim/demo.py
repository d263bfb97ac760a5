"""One episode, from an instruction to a video."""

from __future__ import annotations

from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.io.images import save_image
from spatio_perception.language.text import clean_text
from spatio_policies import PolicyFactory
from spatio_policies.runtime.rerun_log import RerunLog
from spatio_robot import SO101, ArmDescription, Camera, Pose
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.utils.storage import unused_paths, write_document

from spatio_sim.rendering.video import write_video
from spatio_sim.rendering.viewer import live_viewer
from spatio_sim.rollout import Rollout, follow_policy
from spatio_sim.scene_sources import CameraSource, TimedSource, camera_of
from spatio_sim.tasks.hard import harden
from spatio_sim.tasks.tasks import Episode, choose_pair, pose_task, sample_episode, support_of
from spatio_sim.world.arms import with_arm
from spatio_sim.world.catalogue import Item, choose_items, mentions, parse_items
from spatio_sim.world.layout import Layout, arrange, scatter
from spatio_sim.world.objects.library import Library
from spatio_sim.world.workshop import CAMERA as WORKSHOP_CAMERA
from spatio_sim.world.workshop import check_table, in_workshop
from spatio_sim.world.world import World

DEFAULT_INSTRUCTION = "put the red cube in the bowl"
DEFAULT_OBJECTS = "red cube, blue cube, green ball, yellow cylinder, bowl, plate"
EVERYDAY_INSTRUCTION = "put the banana in the bowl"
EVERYDAY_OBJECTS = "banana, bowl, apple, blue mug, strawberry, rubber duck, screwdriver"
_SUFFIXES = {"video": ".mp4", "image": ".png", "camera": ".camera.yaml", "result": ".json"}
_CAMERA = Camera.from_field_of_view(
    640, 480, np.radians(62), Pose.looking_at([0.53, 0.05, 0.42], [0.17, 0, 0.02])
)


def demo_episode(
    instruction: str | None,
    task: str | None,
    objects: str | None,
    seed: int,
    table: str = "random",
    library: Library | None = None,
    arm: ArmDescription = SO101,
) -> Episode:
    """A task alone gives that benchmark's episode. Anything else is set in the studio, or the workshop.

    A library with no list of objects gives a seeded choice from it, and by default a task on them.
    """
    check_table(table)
    if instruction is not None:
        clean_text(instruction)
    rng = np.random.default_rng(seed)
    if task is not None and objects is None and (library is None or task == "everyday"):
        episode = sample_episode(task, rng, table=table, arm=arm, library=library)
    else:
        if objects is None and library is not None:
            items = choose_items(rng, library, instruction or "")
            task = task or ("place" if instruction is None else None)
        else:
            items = parse_items(rng, DEFAULT_OBJECTS if objects is None else objects, library)
        if any(item.asset for item in items):
            named = _named(items, instruction, task)
            camera = WORKSHOP_CAMERA if table == "workshop" else _CAMERA
            items = arrange(rng, items, named, camera, may_omit=objects is None)
        else:
            items = scatter(rng, items)
        layout = Layout(tuple(items), SO101.home, _CAMERA, style=None)
        layout = in_workshop(layout) if table == "workshop" else layout
        layout = harden(layout, rng, 0, by_place=True) if table == "hard" else layout
        layout = with_arm(layout, arm)
        episode = (
            Episode(layout, DEFAULT_INSTRUCTION, None)
            if task is None
            else pose_task(task, layout, rng)
        )
    return episode if instruction is None else replace(episode, instruction=instruction, task=None)


def _named(items: list[Item], instruction: str | None, task: str | None) -> set[int]:
    """Return the indices of the items that the arm will be asked to reach."""
    if instruction is None and task is not None:
        return {index for index in choose_pair(task, items) if index is not None}
    text = instruction or DEFAULT_INSTRUCTION
    # "The duck" names the rubber duck, unless another item's whole name has that word in it.
    whole = {index for index, item in enumerate(items) if mentions(text, item.kind)}
    nouns = [item.kind.rpartition(" ")[2] for item in items]
    taken = {nouns[index] for index in whole}
    return whole | {i for i, noun in enumerate(nouns) if noun not in taken and mentions(text, noun)}


def run_demo(
    episode: Episode,
    perceiver: Perceiver,
    out: Path,
    viewer: bool = False,
    pilot: PolicyFactory | None = None,
    log: RerunLog | None = None,
    sensor: str = "rgb",
) -> dict[str, Any]:
    """Run it, and write the video, the first picture, its calibration and the result."""
    pilot = pilot or PolicyFactory()
    pilot.pair_with(perceiver.fingerprint)
    with closing(World(episode.layout)) as world, unused_paths(out, "demo", _SUFFIXES) as files:
        eyes = CameraSource(
            perceiver.stream(), camera_of(world, sensor), episode.layout.camera, pilot.features
        )
        policy = pilot.start(world.kinematics, TimedSource(eyes, world), episode.instruction)
        with live_viewer(world) if viewer else nullcontext(lambda: None) as show:
            logged = 0

            def on_tick() -> None:
                nonlocal logged
                show()
                if log:
                    for look in eyes.looks[logged:]:
                        log.saw(look)
                    logged = len(eyes.looks)
                    log.moved(policy)

            rollout = follow_policy(world, policy, on_tick)
        task = episode.task or rollout.understood
        success, reason = task is not None and task.achieved(world), rollout.outcome.reason
        if not success and rollout.outcome.code in ("done", "unverified"):
            reason += " But the simulator shows that the task is not done."
        result = {
            "success": success,
            "reason": reason,
            "instruction": episode.instruction,
            "understood": _understood(world, rollout, eyes),
            "objects": [item.name for item in episode.layout.items],
            **{name: str(path) for name, path in files.items()},
        }
        write_video(
            files["video"],
            world,
            rollout.snapshots,
            eyes.looks,
            episode.instruction,
            success,
            reason,
        )
        save_image(files["image"], eyes.looks[0].image)
        save_camera(files["camera"], episode.layout.camera)
        write_document(files["result"], result)
    return result


def _understood(world: World, rollout: Rollout, eyes: CameraSource) -> dict[str, str | None]:
    """The action, and the simulator's names of what moved and of where it ended up."""
    items, intent = world.layout.items, eyes.looks[0].scene.intent
    action = {"lift": "lift", "put": "place"}.get(intent.verb or "") if intent else None
    reached = None if rollout.moved is None else support_of(world, rollout.moved)
    return {
        "action": rollout.understood.action if rollout.understood else action,
        "object": None if rollout.moved is None else items[rollout.moved].name,
        "destination": None if reached is None else items[reached].name,
    }
