"""The learned policy's settings, as LeRobot keeps them."""

from __future__ import annotations

from dataclasses import dataclass, field

from lerobot.configs import NormalizationMode, PreTrainedConfig
from lerobot.optim import AdamWConfig

from spatio_policies.recording.columns import STATE

MAX_FPS = 80
_EPISODE_START = -1_000_000  # LeRobot gives the first frame for any before it


@PreTrainedConfig.register_subclass("spatio")
@dataclass
class SpatioConfig(PreTrainedConfig):
    model: str | None = None  # a SpatioLM checkpoint. Default: the head's own shipped weights.
    features: str = "spatiolm"  # or positions, vlm or none
    refresh_frames: int = 90  # from one picture to the next
    camera: str | None = None  # the picture's key. Default: the first.
    start_from: str | None = None  # "learned", or a folder from spatio policy train
    head: str = ""  # its shape as JSON, filled in from the data set
    optimizer_lr: float = 1e-3
    push_to_hub: bool = False
    # The head scales its own inputs and outputs.
    normalization_mapping: dict[str, NormalizationMode] = field(
        default_factory=lambda: dict.fromkeys(
            ("VISUAL", "STATE", "ACTION"), NormalizationMode.IDENTITY
        )
    )

    @property
    def image_observation_delta_indices(self) -> list[int]:
        """The first picture, and two stale ones of which each sample is shown one."""
        return [_EPISODE_START, -(3 * self.refresh_frames // 2), -(self.refresh_frames // 2)]

    # The data set is opened before its rate is known, so these reach far enough for any.
    @property
    def state_observation_delta_indices(self) -> list[int]:
        return list(range(-MAX_FPS // 10, 1))

    @property
    def action_delta_indices(self) -> list[int]:
        return list(range(MAX_FPS))

    @property
    def observation_delta_indices(self) -> None:
        return None

    @property
    def reward_delta_indices(self) -> None:
        return None

    def get_optimizer_preset(self) -> AdamWConfig:
        return AdamWConfig(lr=self.optimizer_lr, weight_decay=0.05, grad_clip_norm=1.0)

    def get_scheduler_preset(self) -> None:
        return None

    def validate_features(self) -> None:
        if not (self.image_features and self.robot_state_feature):
            raise ValueError(f"The spatio policy needs a picture and {STATE}.")
        if self.camera not in (None, *self.image_features):
            raise ValueError(f"Choose --policy.camera from: {', '.join(self.image_features)}.")
