"""Any LeRobot policy that learnt on a set from ``spatio data record``."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from spatio_perception.data.footage import file_identity
from spatio_perception.model.families import choose_device
from spatio_robot import SO101, Camera, SpatioError
from spatio_robot.drivers.so101.extra import import_lerobot

from spatio_policies.recording.columns import ACTION, IMAGE, STATE, camera_vector, to_joints


class LeRobotPolicy:
    def __init__(self, folder: Path, device: str) -> None:
        factory = import_lerobot("policies.factory", "lerobot-data")
        self._prepare = import_lerobot("envs.utils", "lerobot-data").preprocess_observation
        import_lerobot("utils.import_utils").register_third_party_plugins()
        importlib.import_module("spatio_policies.lerobot_plugin.configuration_spatio")
        try:
            config = import_lerobot("configs").PreTrainedConfig.from_pretrained(folder)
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
        shapes = {
            name: tuple(feature.shape)
            for name, feature in {**config.input_features, **config.output_features}.items()
        }
        joints = (len(SO101.joints),)
        if list(config.image_features) != [IMAGE] or not (
            shapes.get(STATE) == shapes[ACTION] == joints
        ):
            raise SpatioError(
                f"{folder} takes {shapes}, and not one {IMAGE} and six joints. "
                "Train it on a set from spatio data record."
            )
        self.image_size = shapes[IMAGE][2], shapes[IMAGE][1]
        self.identity = f"{config.type}-{file_identity(sorted(folder.glob('*.safetensors')))}"

    def start(
        self, instruction: str, camera: Camera, seed: int
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Gives a function from a picture and the joints to the next joint targets."""
        torch.manual_seed(seed)
        for part in (self._policy, self._before, self._after):
            part.reset()

        @torch.inference_mode()
        def act(image: np.ndarray, joints: np.ndarray) -> np.ndarray:
            seen = {"pixels": image, "agent_pos": joints, "camera": camera_vector(camera)}
            batch = self._before({**self._prepare(seen), "task": [instruction]})
            action = self._after(self._policy.select_action(batch))
            return to_joints(action[0].cpu().numpy().clip(-1, 1))

        return act
