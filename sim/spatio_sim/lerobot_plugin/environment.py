"""The tasks, with the columns that ``spatio data record`` writes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.envs.configs import EnvConfig
from spatio_policies.recording.columns import (
    ACTION,
    CAMERA,
    CAMERA_NAMES,
    IMAGE,
    STATE,
    camera_vector,
)
from spatio_robot import SO101

from spatio_sim.datasets.demonstrations import IMAGE_SIZE
from spatio_sim.envs import MAX_STEPS, TableEnv

_ID = "spatio/LeRobot-v0"


class CalibratedEnv(TableEnv):
    """A ``TableEnv`` for LeRobot, whose observation also has the ``camera``'s calibration.

    The instruction is in ``task_description``, where LeRobot looks for it.
    """

    def __init__(self, task: str, image_size: tuple[int, int]) -> None:
        super().__init__(task, image_size, "rgb_array")
        self.task, self.task_description = task, ""
        assert isinstance(self.observation_space, gymnasium.spaces.Dict)
        self.observation_space["camera"] = gymnasium.spaces.Box(-1e5, 1e5, (len(CAMERA_NAMES),))

    def _observe(self) -> dict[str, np.ndarray]:
        self.task_description = self.episode.instruction
        return {**super()._observe(), "camera": camera_vector(self.episode.layout.camera)}

    def _info(self, refused: str) -> dict[str, Any]:
        return {"is_success": super()._info(refused)["is_success"]}


gymnasium.register(_ID, f"{__name__}:CalibratedEnv")


@EnvConfig.register_subclass("spatio")
@dataclass
class SpatioEnvConfig(EnvConfig):
    task: str = "lift"
    episode_length: int = MAX_STEPS
    observation_width: int = IMAGE_SIZE[0]
    observation_height: int = IMAGE_SIZE[1]
    features_map: dict[str, str] = field(
        default_factory=lambda: {"pixels": IMAGE, "agent_pos": STATE, "camera": CAMERA}
    )

    def __post_init__(self) -> None:
        joints = (len(SO101.joints),)
        self.features = {
            ACTION: PolicyFeature(FeatureType.ACTION, joints),
            "agent_pos": PolicyFeature(FeatureType.STATE, joints),
            "camera": PolicyFeature(FeatureType.STATE, (len(CAMERA_NAMES),)),
            "pixels": PolicyFeature(
                FeatureType.VISUAL, (self.observation_height, self.observation_width, 3)
            ),
        }

    @property
    def gym_id(self) -> str:
        return _ID

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        size = self.observation_width, self.observation_height
        return {"task": self.task, "image_size": size, "max_episode_steps": self.episode_length}
