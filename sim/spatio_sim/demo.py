"""From an instruction to a video."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Perception
from spatio_perception.io.images import save_image
from spatio_perception.language.intents import plan_of
from spatio_perception.language.text import clean_instruction
from spatio_perception.scene.plans import TaskPlan
from spatio_policies import PolicyFactory, SkillsPolicy
from spatio_policies.runtime.console import Console
from spatio_policies.runtime.rerun_log import RerunLog
from spatio_robot import SO101, ArmDescription, Camera, Guard, Pose
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.utils.storage import unused_paths, write_document

from spatio_sim.rendering.video import write_video
from spatio_sim.rendering.viewer import live_viewer
from spatio_sim.rollout import Rollout, follow_policy
from spatio_sim.scene_sources import CameraSource, camera_of, check_cameras, eyes_of, wrist_source
from spatio_sim.tasks.hard import harden
from spatio_sim.tasks.judges import Task, support_of
from spatio_sim.tasks.tasks import WITH_LIBRARY, Episode, choose_pair, pose_task, sample_episode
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
        clean_instruction(instruction)
    rng = np.random.default_rng(seed)
    if task is not None and objects is None and (library is None or task in WITH_LIBRARY):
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
    if re.search(r"\b(all|every\w*)\b", text.lower()):
        return {
            index for index, item in enumerate(items) if item.graspable or mentions(text, item.kind)
        }
    # "The duck" names the rubber duck, unless another item's whole name has that word in it.
    whole = {index for index, item in enumerate(items) if mentions(text, item.kind)}
    nouns = [item.kind.rpartition(" ")[2] for item in items]
    taken = {nouns[index] for index in whole}
    return whole | {i for i, noun in enumerate(nouns) if noun not in taken and mentions(text, noun)}


class Demo:
    """One table, which stays as each instruction leaves it. ``say`` is told each plan."""

    def __init__(
        self,
        layout: Layout,
        perceiver: Perceiver,
        viewer: bool = False,
        pilot: PolicyFactory | None = None,
        log: RerunLog | None = None,
        sensor: str = "rgb",
        say: Callable[[str], None] = lambda _: None,
        cameras: str = "fixed",
    ) -> None:
        self._pilot, self._log, self._say = pilot or PolicyFactory(), log, say
        check_cameras(cameras, self._pilot.head is None)
        self._pilot.pair_with(perceiver.fingerprint)
        self._held = ExitStack()
        self.world = world = self._held.enter_context(closing(World(layout)))
        self._cameras, self._looks, self._sources = cameras, list[Perception](), []
        if cameras != "wrist":
            picture, features = camera_of(world, sensor), self._pilot.features
            self._sources.append(
                CameraSource(
                    perceiver.stream(), picture, layout.camera, features, looks=self._looks
                )
            )
        if cameras != "fixed":
            self._sources.append(wrist_source(world, perceiver.stream(), sensor, self._looks))
        self._show = self._held.enter_context(live_viewer(world)) if viewer else lambda: None
        self._guard = Guard(world.kinematics, world.joints)
        self._policy: SkillsPolicy | None = None

    def close(self) -> None:
        self._held.close()

    def follow(
        self,
        instruction: str,
        out: Path,
        task: Task | None = None,
        console: Console | None = None,
        asks: bool = False,
    ) -> dict[str, Any]:
        """Carry it out and film it. With no ``task``, what the policy took it to mean is judged."""
        world, looks = self.world, self._looks
        looks.clear()
        with unused_paths(out, "demo", _SUFFIXES) as files:
            camera = world.kinematics.placed(self._sources[0].camera, world.joints)
            first = world.photograph(camera)
            rollout = self._run(instruction, console, asks)
            outcome = rollout.outcome
            is_claimed, reason = outcome.code in ("done", "unverified"), outcome.reason
            # A policy that was taught a sentence has no goals, so there is nothing to judge it by.
            is_judged = bool(rollout.chores.chores) or outcome.code == "done"
            success = (
                task.achieved(world)
                if task
                else is_claimed and is_judged and rollout.chores.achieved(world)
            )
            if is_claimed and not success:
                reason += " But the simulator shows that the task is not done."
            plan = plan_of(looks[0].scene.intent) if looks else TaskPlan()
            notes = self._policy.notes if self._policy else {}
            result = {
                "success": success,
                "outcome": outcome.code,
                "reason": reason,
                "instruction": instruction,
                "plan": [step.in_words() for step in plan.steps],
                "steps_done": list(outcome.steps_done),
                "understood": _understood(world, rollout, plan),
                "objects": [item.name for item in world.layout.items],
                "cameras": self._cameras,
                "modules": notes,
                **{name: str(path) for name, path in files.items()},
            }
            with world.rewound(world.data.qpos):
                write_video(
                    files["video"],
                    world,
                    rollout.snapshots,
                    looks,
                    instruction,
                    success,
                    reason,
                    notes=notes,
                )
            if seen := next((look for look in looks if _is_from(look, camera)), None):
                first, camera = seen.image, seen.camera if camera.mount else camera
            save_image(files["image"], first)
            # With the pose that it had then, a wrist camera's picture can be read without the arm.
            save_camera(files["camera"], replace(camera, mount=None))
            write_document(files["result"], result)
        return result

    def _run(self, instruction: str, console: Console | None, asks: bool) -> Rollout:
        world, log, logged, announced = self.world, self._log, 0, False
        policy = self._policy = self._pilot.start(
            world.kinematics, eyes_of(self._sources, world), instruction, self._policy
        )
        policy.asker = console if asks else None

        def on_tick() -> None:
            nonlocal logged, announced
            self._show()
            if policy.task and not announced:
                announced = True
                self._say(policy.task.in_words())
            if log:
                for look in self._looks[logged:]:
                    log.saw(look)
                logged = len(self._looks)
                log.moved(policy)
            if console and console.wants_stop():
                policy.stop()

        # A new instruction is the person's leave to go on after a safety stop.
        self._guard.reset()
        return follow_policy(world, policy, on_tick, self._guard)


def _is_from(look: Perception, camera: Camera) -> bool:
    return (look.camera.mount is None) == (camera.mount is None)


def _understood(world: World, rollout: Rollout, plan: TaskPlan) -> dict[str, str | None]:
    """The first action, and the simulator's names of what moved and of where it ended up."""
    items, step = world.layout.items, next(iter(plan.steps), None)
    action = step.skill if step else None
    if step and action == "put" and step.relation in ("in", "on"):
        action = "place"
    # A thing that is pushed, or was in the gripper already, does not rise.
    first = next((one.object for one in rollout.chores.chores if rollout.understood), None)
    moved = first if rollout.moved is None else rollout.moved
    reached = None if moved is None else support_of(world, moved)
    return {
        "action": rollout.understood.action if rollout.understood else action,
        "object": None if moved is None else items[moved].name,
        "destination": None if reached is None else items[reached].name,
    }
