"""LeRobot's checkpoints, and driving the SO-101 with one."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spatio_perception.data.footage import file_identity
from spatio_perception.model.families import choose_device
from spatio_robot import SO101, Camera, SpatioError
from spatio_robot.drivers.so101.extra import import_lerobot

from spatio_policies.recording.columns import ACTION, IMAGE, STATE, camera_vector, to_joints


class LeRobotCheckpoint:
    """A policy with its own processors. ``shapes`` has those of its inputs and its action, by key."""

    def __init__(self, folder: Path, device: str) -> None:
        factory = import_lerobot("policies.factory", "lerobot-data")
        self.prepare = import_lerobot("envs.utils", "lerobot-data").preprocess_observation
        self._steps = import_lerobot("processor", "lerobot-data")
        import_lerobot("utils.import_utils", "lerobot-data").register_third_party_plugins()
        importlib.import_module("spatio_policies.lerobot_plugin.configuration_spatio")
        try:
            config = import_lerobot("configs", "lerobot-data").PreTrainedConfig.from_pretrained(
                folder
            )
            config.device = str(choose_device(device))
            self._policy = factory.get_policy_class(config.type).from_pretrained(
                folder, config=config
            )
            overrides = {"device_processor": {"device": config.device}}
            self._before, self._after = factory.make_pre_post_processors(
                config, str(folder), preprocessor_overrides=overrides
            )
        except Exception as error:  # LeRobot, draccus and safetensors share no base class
            reason = " ".join(str(error).split())[:300]
            raise SpatioError(f"LeRobot cannot load {folder}: {reason}") from error
        self._steps.bind_relative_anchor(self._policy, self._before)
        self.config, self.shapes = (
            config,
            {
                name: tuple(feature.shape)
                for name, feature in {**config.input_features, **config.output_features}.items()
            },
        )
        # The keys that its preprocessor changes, each with its new name.
        self.renames: dict[str, str] = {
            old: new
            for step in self._before.steps
            for old, new in getattr(step, "rename_map", {}).items()
        }
        self.identity = f"{config.type}-{file_identity(sorted(folder.glob('*.safetensors')))}"

    def reset(self, seed: int) -> None:
        torch.manual_seed(seed)
        for part in (self._policy, self._before, self._after):
            part.reset()

    @torch.inference_mode()
    def act(self, batch: dict[str, Any]) -> torch.Tensor:
        """Return the (1, N) action for what ``prepare`` gave, with the sentence under "task"."""
        output = self._steps.policy_output_to_transition(
            self._policy.select_action(self._before(batch))
        )
        return self._after(self._steps.transition_to_policy_action(output))


class LeRobotPolicy:
    """Any LeRobot policy that learnt on a set from ``spatio data record``."""

    def __init__(self, folder: Path, device: str) -> None:
        checkpoint = self._checkpoint = LeRobotCheckpoint(folder, device)
        shapes, joints = checkpoint.shapes, (len(SO101.joints),)
        if list(checkpoint.config.image_features) != [IMAGE] or not (
            shapes.get(STATE) == shapes[ACTION] == joints
        ):
            raise SpatioError(
                f"{folder} takes {shapes}, and not one {IMAGE} and six joints. "
                "Train it on a set from spatio data record."
            )
        self.image_size, self.identity = (shapes[IMAGE][2], shapes[IMAGE][1]), checkpoint.identity

    def start(
        self, instruction: str, camera: Camera, seed: int
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Gives a function from a picture and the joints to the next joint targets."""
        checkpoint = self._checkpoint
        checkpoint.reset(seed)

        def act(image: np.ndarray, joints: np.ndarray) -> np.ndarray:
            seen = {"pixels": image, "agent_pos": joints, "camera": camera_vector(camera)}
            action = checkpoint.act({**checkpoint.prepare(seen), "task": [instruction]})
            return to_joints(action[0].cpu().numpy().clip(-1, 1))

        return act
