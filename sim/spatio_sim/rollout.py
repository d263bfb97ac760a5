"""Running a policy in a world, and keeping what is needed to judge and replay it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np
from spatio_perception import SceneObject
from spatio_policies import Outcome, Policy, PolicyFactory, SceneSource, run_policy
from spatio_policies.grounding.goals import Goal
from spatio_robot import CONTROL_PERIOD, Guard, JointState

from spatio_sim.tasks.chore_judge import Chore, ChoresTask
from spatio_sim.tasks.judges import Task
from spatio_sim.world.world import World

_SETTLE_SECONDS = 2.0
_RAISED, _DISPLACED = 0.02, 0.01  # metres
_FALLEN = 0.7  # the cosine of the angle by which a thing has tipped


class SimulatedArm:
    def __init__(self, world: World) -> None:
        self._world = world

    def read(self) -> JointState:
        return JointState(self._world.joints, self._world.time, self._world.load)

    def send(self, target: np.ndarray) -> None:
        self._world.step(target, CONTROL_PERIOD)


@dataclass(frozen=True, eq=False)
class Snapshot:
    time: float
    qpos: np.ndarray
    activity: str

    def restore(self, world: World) -> None:
        """Make the world look as it did."""
        world.data.qpos[:], world.data.time = self.qpos, self.time
        mujoco.mj_forward(world.model, world.data)


@dataclass(frozen=True)
class Rollout:
    outcome: Outcome
    understood: Task | None  # the simulator's items where the policy first saw its goal
    moved: int | None  # the item that rose highest, if any left the table
    penetration: float  # the deepest that the arm pressed into the understood object, metres
    snapshots: list[Snapshot]
    displaced: set[int]  # the items that ended over 1 cm from where they began, or fell over
    chores: ChoresTask  # the goals that the policy says it reached, in the simulator's items


def roll_out(
    world: World,
    eyes: SceneSource,
    instruction: str,
    on_tick: Callable[[], None] | None = None,
    pilot: PolicyFactory | None = None,
) -> Rollout:
    """Run an instruction with the skills, or with the policy that ``pilot`` makes."""
    policy = (pilot or PolicyFactory()).start(world.kinematics, eyes, instruction)
    return follow_policy(world, policy, on_tick)


def follow_policy(
    world: World,
    policy: Policy,
    on_tick: Callable[[], None] | None = None,
    guard: Guard | None = None,
) -> Rollout:
    """Run a policy to its end, then hold the arm until things have settled.

    ``guard`` is that of an earlier run in this world, which remembers the grip.
    """
    arm, guard = SimulatedArm(world), guard or Guard(world.kinematics, world.joints)
    snapshots = [Snapshot(world.time, world.data.qpos.copy(), policy.activity)]
    start = world.item_positions()
    uprights = [world.pose_of(index).rotation[2] for index in range(len(start))]
    rise = np.zeros(len(start))
    understood: Task | None = None
    penetration, chores, began, before = 0.0, list[Chore](), world.time, world.data.qpos.copy()

    def record() -> None:
        nonlocal understood, penetration, before
        if reached := getattr(policy, "goals_reached", [])[len(chores) :]:
            with world.rewound(before):
                chores.extend(_chore_of(world, goal) for goal in reached)
            before = world.data.qpos.copy()
        snapshots.append(Snapshot(world.time, world.data.qpos.copy(), policy.activity))
        np.maximum(rise, (world.item_positions() - start)[:, 2], out=rise)
        if understood is None and (goal := getattr(policy, "goal", None)):
            destination = nearest_item(world, goal.destination) if goal.destination else None
            understood = Task(goal.action, nearest_item(world, goal.object), destination)
        if understood:
            penetration = max(penetration, world.contacts_of(understood.object).get("arm", 0.0))
        if on_tick:
            on_tick()

    outcome = run_policy(policy, arm, guard, on_tick=record)
    policy.activity = "finished"
    for _ in range(round(_SETTLE_SECONDS / CONTROL_PERIOD)):
        arm.send(guard.brake())
        record()
    moved = int(rise.argmax()) if rise.max() > _RAISED else None
    displaced = {
        index
        for index, shift in enumerate(np.linalg.norm(world.item_positions() - start, axis=1))
        if shift > _DISPLACED or world.pose_of(index).rotation[2] @ uprights[index] < _FALLEN
    }
    return Rollout(
        outcome, understood, moved, penetration, snapshots, displaced, ChoresTask.of(chores, began)
    )


def _chore_of(world: World, goal: Goal) -> Chore:
    """Return a policy's goal as a chore on the simulator's items.

    ``world`` must be as it stood when the goal was chosen.
    """
    items = range(len(world.layout.items))
    held = (index for index in items if goal.is_held and "arm" in world.contacts_of(index))
    places = tuple(nearest_item(world, one) for one in (goal.destination, *goal.anchors) if one)
    relation = goal.relation or ("on" if goal.destination else None)
    thing = next(held, nearest_item(world, goal.object))
    return Chore(goal.skill, thing, relation, places, goal.step.distance if goal.step else None)


def nearest_item(world: World, thing: SceneObject) -> int:
    """Return the index of the item that a perceived object stands for, by position and size.

    Size tells a bowl from what lies in it.
    """
    sizes = np.array([(item.length, item.width) for item in world.layout.items])
    misfits = np.abs(sizes - [thing.length, thing.width]).mean(axis=1)
    distances = np.linalg.norm(world.item_positions() - thing.position, axis=1)
    return int((distances + misfits / 2).argmin())
