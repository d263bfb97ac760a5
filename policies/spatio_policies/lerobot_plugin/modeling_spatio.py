"""The learned policy as a LeRobot policy. Its checkpoints hold the head, and no backbone."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from functools import partial
from typing import Any

import numpy as np
import torch
from lerobot.policies.pretrained import PreTrainedPolicy
from spatio_perception import Perceiver, Scene
from spatio_perception.data.lerobot_set import to_rgb
from spatio_perception.model.shipped import choose_model
from spatio_perception.training.losses import total
from torch import Tensor

from spatio_policies.learned.actor import Actor
from spatio_policies.learned.checkpoint import load_head, locate_head, pair_with
from spatio_policies.learned.config import HeadConfig, features_for
from spatio_policies.learned.head import ActionHead, Moment
from spatio_policies.learned.loss import WEIGHTS, Lesson, imitation_losses
from spatio_policies.learned.observation import Observation, scene_arrays, stack_glimpses
from spatio_policies.lerobot_plugin.configuration_spatio import MAX_FPS, SpatioConfig
from spatio_policies.recording.columns import ACTION, CAMERA, STATE, camera_from_vector

_REMEMBERED_FRAMES = 4096


class SpatioPolicy(PreTrainedPolicy):
    config_class = SpatioConfig
    name = "spatio"
    centred: Tensor

    def __init__(self, config: SpatioConfig, dataset_meta: Any = None, **_: Any) -> None:
        super().__init__(config)
        config.validate_features()
        self._key = config.camera or next(iter(config.image_features))
        self._frames: OrderedDict[tuple[int, int], dict[str, Tensor]] = OrderedDict()
        self.register_buffer("centred", torch.tensor(bool(config.head or config.start_from)))
        head = None
        if config.head:
            head = ActionHead(HeadConfig.model_validate_json(config.head))
        elif config.start_from:
            head = load_head(locate_head(config.start_from))
        model = choose_model(config.model, recorded=[head.config.model] if head else [])
        self._perceiver = Perceiver.load(model, config.device or "auto")
        self.head = head or self._new_head(dataset_meta)
        pair_with(self.head, self._perceiver.fingerprint)
        config.head = self.head.config.model_dump_json()
        self.reset()

    def _new_head(self, meta: Any) -> ActionHead:
        if meta is None or meta.fps > MAX_FPS:
            raise ValueError(
                f"Give a data set of at most {MAX_FPS} frames a second, or --policy.start_from."
            )
        blank = np.zeros((64, 64, 3), np.uint8)
        variant, is_open = self.config.features, self._perceiver.knows_any_name
        names = features_for(variant, is_open)
        scene = self._perceiver.perceive(blank, instruction="wait", features=names).scene
        sample = stack_glimpses([scene_arrays(scene)], variant, is_open)
        refresh = self.config.refresh_frames / meta.fps
        head = ActionHead(
            HeadConfig.for_set(
                meta, variant, self._perceiver.fingerprint, refresh, sample, open_vocabulary=is_open
            )
        )
        for name, column in (("state", STATE), ("action", ACTION)):
            head.set_ranges(
                name, *(torch.as_tensor(meta.stats[column][key]) for key in ("mean", "std"))
            )
        return head

    def get_optim_params(self) -> Any:
        return self.parameters()

    def reset(self) -> None:
        self._actors: list[Actor] = []
        self._streams: dict[int, Perceiver] = defaultdict(self._perceiver.stream)

    def _scene(self, batch: dict[str, Any], row: int, picture: Tensor, eyes: Perceiver) -> Scene:
        image, tasks = to_rgb(picture), batch["task"]
        camera = None
        if CAMERA in batch:
            camera = camera_from_vector(batch[CAMERA][row].cpu().numpy(), image)
        text = tasks if isinstance(tasks, str) else tasks[row]
        features = self.head.config.asks_for
        return eyes.perceive(image, camera, instruction=text, features=features).scene

    def _glimpses(self, batch: dict[str, Any], slots: Tensor, frames: Tensor) -> Observation:
        arrays = []
        for row, (slot, frame) in enumerate(zip(slots.tolist(), frames.tolist(), strict=True)):
            key = int(batch["episode_index"][row]), frame
            if key not in self._frames:
                self._frames[key] = scene_arrays(
                    self._scene(batch, row, batch[self._key][row, slot], self._perceiver)
                )
            self._frames.move_to_end(key)
            arrays.append(self._frames[key])
            if len(self._frames) > _REMEMBERED_FRAMES:
                self._frames.popitem(last=False)
        return stack_glimpses(arrays, self.head.config.features, self.head.config.open_vocabulary)

    def forward(self, batch: dict[str, Any]) -> tuple[Tensor, dict[str, float]]:
        config, frame = self.head.config, batch["frame_index"].flatten()
        slots = torch.randint_like(frame, 1, 3)
        taken = (
            frame + frame.new_tensor(self.config.image_observation_delta_indices)[slots]
        ).clamp(min=0)
        first, latest = (
            self._glimpses(batch, 0 * slots, 0 * taken),
            self._glimpses(batch, slots, taken),
        )
        if not self.centred:
            self.head.centre_on(latest)
            self.centred.fill_(True)
        states = batch[STATE]
        now = Moment(
            states[:, -1],
            states[:, -1 - config.look_back],
            frame / config.fps,
            (frame - taken) / config.fps,
        )
        ahead = (batch[name][:, : config.horizon] for name in (ACTION, f"{ACTION}_is_pad"))
        pair = torch.arange(len(frame), device=frame.device)
        losses = imitation_losses(self.head, Lesson(first, latest, pair, now, *ahead))
        return total(losses, WEIGHTS), {name: loss.item() for name, loss in losses.items()}

    def select_action(self, batch: dict[str, Any], **_: Any) -> Tensor:
        """It looks only when a refresh is due, and blends the chunks."""
        self.eval()
        self._batch, states = batch, batch[STATE]
        looks = (partial(self._look, row) for row in range(len(states)))
        self._actors = self._actors or [Actor(self.head, look(), look) for look in looks]
        pairs = zip(self._actors, states.cpu().numpy(), strict=True)
        return states.new_tensor(np.array([actor.act(state) for actor, state in pairs]))

    def predict_action_chunk(self, batch: dict[str, Any], **_: Any) -> Tensor:
        """The chunk of the step that ``select_action`` would take. It counts as one step."""
        action = self.select_action(batch)
        return action.new_tensor(np.array([actor.chunk for actor in self._actors]))

    def _look(self, row: int) -> Scene:
        return self._scene(self._batch, row, self._batch[self._key][row], self._streams[row])
