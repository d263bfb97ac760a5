"""What is known to stand round the arm, over all the looks of one instruction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Kinematics

from spatio_policies.grounding.goals import Goal, other_objects
from spatio_policies.grounding.self_filter import standing_obstacles
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.collision import Checker, CollisionWorld
from spatio_policies.motion.obstacles import Obstacle, headroom_over, obstacles_in
from spatio_policies.motion.planner import find_route
from spatio_policies.motion.shape import shape_of

_VOXEL = 0.005
_DEEPEST = 0.01  # metres into an obstacle's padding and shape at which a goal is still tried


class Surroundings:
    """The arm may hide a thing in one look, so what earlier ones showed is kept."""

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
        self.forget()

    def forget(self) -> None:
        self.latest: Scene | None = None
        self._standing: dict[int | None, SceneObject] = {}
        self._lasting = self._unnamed = np.empty((0, 3))  # points

    def saw(self, scene: Scene, joints: np.ndarray, lasting: bool) -> None:
        """Take in a look. Unless it is ``lasting``, it counts only until the next."""
        self.latest = scene
        points = np.vstack([self._lasting, standing_obstacles(self._kinematics, scene, joints)])
        self._unnamed = points[np.unique(points // _VOXEL, axis=0, return_index=True)[1]]
        if lasting:
            self._standing |= {thing.id: thing for thing in scene.objects}
            self._lasting = self._unnamed

    def note_moved(self, moved: SceneObject) -> None:
        """Until the next look, take a thing to stand where it was let go."""
        self._standing[moved.id] = moved
        if self.latest:
            self.latest = replace(self.latest, objects=tuple(other_objects(self.latest, [moved])))

    def obstacles(self, scene: Scene, named: Sequence[SceneObject] = ()) -> list[Obstacle]:
        """An earlier object in the very place of a ``named`` one is that object."""
        earlier = [
            one
            for one in self._standing.values()
            if not any(map(one.is_same, (*scene.objects, *named)))
            and not any(
                one.covers(thing.position) and thing.covers(one.position) for thing in named
            )
        ]
        others = [*other_objects(scene, named), *earlier]
        return obstacles_in(scene, [*named, *others], self._unnamed) + headroom_over(scene, others)

    def world_for(self, goal: Goal, scene: Scene, **settings: float) -> CollisionWorld:
        """Return the collision world in which the goal's object can be picked up."""
        named = [one for one in (goal.object, goal.destination, *goal.anchors) if one]
        obstacles = self.obstacles(scene, named)
        return CollisionWorld(self._kinematics, obstacles, shape_of(goal.object).pieces, **settings)

    def _checker(self, held: ApproachPath | None = None) -> Checker:
        obstacles = self.obstacles(self.latest) if self.latest else []
        world = CollisionWorld(self._kinematics, obstacles, held.pieces if held else ())
        return world.checker(held.tool_from_object if held else None)

    def route(
        self, start: np.ndarray, goal: np.ndarray, held: ApproachPath | None = None
    ) -> list[np.ndarray] | None:
        """Return waypoints up to the goal that miss everything, or None."""
        checker = self._checker(held)
        at_start, at_goal = checker.gaps(start), checker.gaps(goal)
        if (checker.solid & (at_goal < np.minimum(at_start, 0) - _DEEPEST)).any():
            return None
        return find_route(checker, start, goal)

    def has_room_at(self, joints: np.ndarray, held: ApproachPath | None) -> bool:
        """Return whether the arm and what it holds would keep their distance from everything."""
        checker = self._checker(held)
        return checker.admits(joints, checker.needs(True))

    def is_clear(self, waypoints: np.ndarray) -> bool:
        """Return whether (N, joints) waypoints miss every obstacle but what they start in."""
        checker = self._checker()
        needs = checker.needs(False, waypoints[0])
        needs[-2:] = -np.inf  # A limp arm lies on the table and on itself, which the guard judges.
        return checker.is_clear(waypoints, needs)
