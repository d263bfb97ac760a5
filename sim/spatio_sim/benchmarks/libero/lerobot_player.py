"""A stock LeRobot policy on LIBERO, shown what LeRobot's own evaluation shows it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from spatio_policies.recording.columns import ACTION, STATE
from spatio_policies.runtime.lerobot_policy import LeRobotCheckpoint
from spatio_robot import SpatioError
from spatio_robot.drivers.so101.extra import import_lerobot

from spatio_sim.benchmarks.libero.env import CAMERAS, EpisodeOver, LiberoEnv
from spatio_sim.benchmarks.records import Record

_IMAGES = dict(zip(("image", "image2"), CAMERAS, strict=True))  # by LeRobot's names
_USUAL_SIZE, _MAX_SIZE = 256, 1024
_STATE_SHAPE, _ACTION_SHAPE = (8,), (7,)


def observe(env: LiberoEnv, size: int) -> dict[str, Any]:
    """Return both (size, size, 3) pictures and the eight numbers of the state, as LeRobot has them."""
    # LeRobot turns OpenGL's bottom-up pictures by 180 degrees, which leaves them upright and mirrored.
    pixels = {key: env.render(camera, size)[0][:, ::-1].copy() for key, camera in _IMAGES.items()}
    return {"pixels": pixels, "agent_pos": env.robot_state().astype(np.float32)}


class LeRobotPlayer:
    """Plays LIBERO with a LeRobot checkpoint.

    The policy never says that it has finished, so it runs until LIBERO's check passes or time is
    up.
    """

    def __init__(self, folder: Path, device: str) -> None:
        checkpoint = self._checkpoint = LeRobotCheckpoint(folder, device)
        config, envs = checkpoint.config, import_lerobot("envs", "lerobot-data")
        if config.type == "xvla":
            raise SpatioError("X-VLA gives absolute poses, and this benchmark takes relative ones.")
        self._before, self._after = envs.make_env_pre_post_processors(
            envs.make_env_config("libero"), config
        )
        _check_features(folder, checkpoint, is_decoded=bool(self._after.steps))
        shapes = [checkpoint.shapes[key] for key in config.image_features]
        sides = [height for _, height, width in shapes if height == width <= _MAX_SIZE]
        self._size, self.identity = next(iter(sides), _USUAL_SIZE), checkpoint.identity
        self.note = (
            f"The policy gets two cameras' RGB at {self._size} px, and the hand's state. A task's "
            "model is built once, where LeRobot builds it anew for each episode."
        )

    def play(self, env: LiberoEnv, seed: int) -> Record:
        checkpoint = self._checkpoint
        checkpoint.reset(seed)
        with suppress(EpisodeOver):
            while True:
                batch = {**checkpoint.prepare(observe(env, self._size)), "task": [env.sentence]}
                commanded = self._after({ACTION: checkpoint.act(self._before(batch))})[ACTION]
                action = commanded[0].float().cpu().numpy()
                if not np.isfinite(action).all():
                    reason = "The policy's action is not a number."
                    return {"outcome": "unsafe", "reason": reason, "cause": "motion"}
                env.step(action)
        if env.success:
            return {"outcome": "done", "reason": "LIBERO's check passed.", "cause": ""}
        return {"outcome": "timeout", "reason": "The task was not done in time.", "cause": "time"}


def _check_features(folder: Path, checkpoint: LeRobotCheckpoint, is_decoded: bool) -> None:
    """Refuse a checkpoint whose inputs or action do not fit LIBERO.

    An action that LeRobot decodes for LIBERO may have any length.
    """
    keys = [*(f"observation.images.{name}" for name in _IMAGES), STATE]
    given, shapes = {checkpoint.renames.get(key, key) for key in keys}, checkpoint.shapes
    # A policy fills its empty cameras itself.
    needed = {key for key in checkpoint.config.input_features if ".empty_camera_" not in key}
    if (
        not needed <= given
        or shapes.get(STATE, _STATE_SHAPE) != _STATE_SHAPE
        or not (is_decoded or shapes.get(ACTION) == _ACTION_SHAPE)
    ):
        raise SpatioError(
            f"{folder} takes {shapes}. LIBERO gives {keys[0]}, {keys[1]} and an {STATE} of 8 "
            "numbers, and takes an action of 7."
        )
