"""The tasks as Gymnasium environments: ``spatio/Lift-v0``, and likewise for each other task."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from spatio_policies.recording.columns import to_action, to_joints
from spatio_robot import CONTROL_PERIOD, Guard, SpatioError, UnsafeCommandError, load_arm

from spatio_sim.tasks.tasks import TASKS, check_task, sample_episode
from spatio_sim.world.arms import kinematics_of
from spatio_sim.world.objects.library import open_library
from spatio_sim.world.world import World

MAX_STEPS, SETTLED_STEPS = 1200, 15
_LIMIT_GIVE = 0.1  # joint limits are soft, so a reading can lie just past one


class TableEnv(gymnasium.Env):
    """A task on the simulated table, as a Gymnasium environment.

    An action is the joints' targets, each from -1 to 1 across its range, 30 times a second. An
    observation has ``pixels`` and ``agent_pos`` (radians). ``info`` has the ``instruction``, the
    ``camera``'s calibration, ``is_success``, and what the guard ``refused``, if anything. The
    reward is 1 once the task has stayed done for half a second, which ends the episode.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / CONTROL_PERIOD)}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        image_size: tuple[int, int] = (512, 384),
        render_mode: str | None = None,
        arm: str = "so101",
        library: str | None = None,
        split: str | None = None,
    ) -> None:
        """Set up a task. ``arm``, ``library`` and ``split`` are as in ``spatio bench sim``."""
        self._arm, self._library = (
            load_arm(arm),
            open_library(Path(library) if library else None, split),
        )
        check_task(task, library=self._library)
        width, height = image_size
        if not (64 <= min(image_size) <= max(image_size) <= 2048 and 0.5 <= width / height <= 2):
            raise SpatioError(
                f"image_size {image_size} must be 64 to 2048 pixels a side, and at most 2:1."
            )
        self._action, self._image_size, self.render_mode = task, image_size, render_mode
        self._kinematics = kinematics_of(self._arm)
        self._world: World | None = None
        lower, upper = (
            bound.astype(np.float32) for bound in (self._kinematics.lower, self._kinematics.upper)
        )
        self.action_space = spaces.Box(-1, 1, lower.shape, np.float32)
        self.observation_space = spaces.Dict(
            pixels=spaces.Box(0, 255, (height, width, 3), np.uint8),
            agent_pos=spaces.Box(lower - _LIMIT_GIVE, upper + _LIMIT_GIVE),
        )

    @property
    def world(self) -> World:
        """The simulator's truth, for labels and scoring."""
        if self._world is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._world

    def action_for(self, joints: np.ndarray) -> np.ndarray:
        """The action that asks for these joint angles."""
        return to_action(joints, self._kinematics)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        self.episode = sample_episode(
            self._action,
            self.np_random,
            image_size=self._image_size,
            arm=self._arm,
            library=self._library,
        )
        self._world = World(self.episode.layout)
        self._guard = Guard(self.world.kinematics, self.world.joints)
        self._steps_done = 0
        return self._observe(), self._info("")

    def step(
        self, action: np.ndarray
    ) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        world, refused = self.world, ""
        if np.shape(action) != (shape := self.action_space.shape):
            raise SpatioError(f"An action has shape {shape}, not {np.shape(action)}.")
        try:
            self._guard.admit(to_joints(action, self._kinematics))
        except UnsafeCommandError as error:
            refused = str(error)
            self._guard.brake()
        world.step(self._guard.last, CONTROL_PERIOD)
        assert self.episode.task is not None
        self._steps_done = self._steps_done + 1 if self.episode.task.achieved(world) else 0
        info = self._info(refused)
        return self._observe(), float(info["is_success"]), info["is_success"], False, info

    def _observe(self) -> dict[str, np.ndarray]:
        return {
            "pixels": self.world.photograph(),
            "agent_pos": self.world.joints.astype(np.float32),
        }

    def _info(self, refused: str) -> dict[str, Any]:
        return {
            "instruction": self.episode.instruction,
            "camera": self.episode.layout.camera,
            "is_success": self._steps_done >= SETTLED_STEPS,
            "refused": refused,
        }

    def render(self) -> Any:
        return self.world.photograph() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._world is not None:
            self._world.close()


def register_environments() -> None:
    for task in TASKS:
        gymnasium.register(
            f"spatio/{task.title()}-v0",
            f"{__name__}:TableEnv",
            max_episode_steps=MAX_STEPS,
            kwargs={"task": task},
        )
