"""The action head. ``summarise`` runs once a picture, and ``forward`` once a control period."""

from __future__ import annotations

from typing import NamedTuple

import torch
from spatio_robot import SO101, Kinematics
from torch import Tensor, nn

from spatio_policies.learned.config import HeadConfig
from spatio_policies.learned.observation import (
    AXIS,
    FOUND,
    HOLLOW,
    LENGTH,
    NAMED,
    POSITION,
    SIZE,
    YAW,
    Observation,
    thing_width,
)

_SENTENCE, _CELL, _BLOCKS = 24, 48, 3
_JITTER, _SIZE_NOISE = 0.002, 0.06
_FAR, _NEAR = 0.1, 0.02  # metres: the scales at which an offset is shown


class Summary(NamedTuple):
    """Of B pictures."""

    points: Tensor  # (B, 2 + keypoints, 3) the object, the destination, then the keypoints
    seen: Tensor  # (B, 2 + keypoints) 1 or 0
    things: Tensor
    sentence: Tensor

    def rows(self, index: Tensor) -> Summary:
        return Summary(*(part[index] for part in self))


class Moment(NamedTuple):
    """B instants."""

    state: Tensor
    earlier_state: Tensor
    elapsed: Tensor  # seconds since the first picture
    age: Tensor  # seconds since the latest picture


class Keypoints(nn.Module):
    """Finds, for the sentence, a few points in the picture by soft attention over its patches."""

    mean: Tensor
    scale: Tensor

    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        # With a mean for each patch, a fixed camera's background falls away.
        self.register_buffer("mean", torch.zeros(config.cells, config.cell_width))
        self.register_buffer("scale", torch.ones(config.cell_width))
        self.entry = nn.Linear(config.cell_width, _CELL)
        self.steer = nn.Linear(_SENTENCE, 2 * _CELL)
        self.output = nn.Sequential(
            nn.GELU(), nn.Linear(_CELL, _CELL), nn.GELU(), nn.Linear(_CELL, 3 * config.keypoints)
        )

    def forward(self, glimpse: Observation, sentence: Tensor) -> Tensor:
        weight = self.entry.weight / self.scale
        hidden = glimpse.cells @ weight.T - (self.mean @ weight.T - self.entry.bias)
        gain, shift = self.steer(sentence)[:, None].chunk(2, dim=-1)
        logits, down, across = self.output(hidden * (1 + gain) + shift).chunk(3, dim=-1)
        attention = (4 * logits).softmax(1)
        grid = glimpse.places.unflatten(1, (round(len(self.mean) ** 0.5), -1))
        steps = (step.flatten(1, 2) for step in torch.gradient(grid, dim=(1, 2)))
        # A thing is smaller than a patch, so each patch also says where in it the point lies.
        points = attention.mT @ glimpse.places
        for offset, step in zip((down, across), steps, strict=True):
            points = points + (attention * offset).mT @ step
        return points


class ActionHead(nn.Module):
    state_mean: Tensor
    state_scale: Tensor
    action_mean: Tensor
    action_scale: Tensor
    word_mean: Tensor

    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.reads_patches = True  # turned off for features of other weights than it learnt on
        for name, size in (("state", config.state_size), ("action", config.action_size)):
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_scale", torch.ones(size))
        self.register_buffer("word_mean", torch.zeros(config.word_width))
        self.sentence = nn.Sequential(nn.Linear(config.word_width, _SENTENCE), nn.Tanh())
        self.keypoints = Keypoints(config) if config.has_cells else None
        self._kinematics = Kinematics(SO101) if config.on_spatio_arm else None
        self.entry = nn.LazyLinear(width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
            )
            for _ in range(_BLOCKS)
        )
        self.output = nn.Linear(width, config.horizon * config.action_size + 1)
        nn.init.zeros_(self.output.weight)
        with torch.no_grad():
            self(*self.blank_inputs())

    def blank_inputs(self) -> tuple[Summary, Summary, Moment]:
        config, zeros = self.config, self.state_mean.new_zeros
        points = 2 + config.keypoints
        things = zeros(1, 2, thing_width(config.open_vocabulary))
        summary = Summary(zeros(1, points, 3), zeros(1, points), things, zeros(1, _SENTENCE))
        state = zeros(1, config.state_size)
        return summary, summary, Moment(state, state, zeros(1), zeros(1))

    @torch.no_grad()
    def centre_on(self, sample: Observation) -> None:
        self.word_mean.copy_(sample.words.mean(0))
        if self.keypoints:
            self.keypoints.mean.copy_(sample.cells.mean(0))
            spread = sample.cells.flatten(0, 1).std(0)
            self.keypoints.scale.copy_(spread.clamp(min=0.1 * float(spread.mean()) + 1e-6))

    @torch.no_grad()
    def set_ranges(self, name: str, mean: Tensor, deviation: Tensor) -> None:
        """Of the "state" or the "action"."""
        getattr(self, f"{name}_mean").copy_(mean)
        getattr(self, f"{name}_scale").copy_(deviation.clamp(min=1e-3))

    def summarise(self, glimpse: Observation, patches: Tensor | None = None) -> Summary:
        """``patches`` is (B,): 1 where to use the patches and the words, and 0 for things alone."""
        glimpse = Observation(*(part.to(self.word_mean.device) for part in glimpse))
        things = glimpse.things
        if self.training and self.config.open_vocabulary:
            # A size's last digits would otherwise tell the demonstrations apart.
            things = things.clone()
            for columns in (SIZE, LENGTH, YAW, AXIS):
                things[..., columns] *= 1 + _SIZE_NOISE * torch.randn_like(things[..., columns])
        used = things.new_full([len(things)], self.reads_patches) if patches is None else patches
        sentence = self.sentence(glimpse.words - self.word_mean)
        points = things.new_zeros(len(things), self.config.keypoints, 3)
        seen = torch.zeros_like(points[..., 0])
        if self.keypoints and used.any():
            rows = used > 0
            shown = glimpse if rows.all() else Observation(*(part[rows] for part in glimpse))
            points[rows] = self.keypoints(shown, sentence[rows])
            # Jitter keeps a point's last digits from telling the training pictures apart.
            points = points + _JITTER * self.training * torch.randn_like(points)
            seen = used[:, None].expand_as(points[..., 0])
        return Summary(
            torch.cat([things[..., POSITION], points], dim=1),
            torch.cat([things[..., FOUND], seen], dim=1),
            things,
            used[:, None] * sentence,
        )

    def forward(self, first: Summary, latest: Summary, now: Moment) -> tuple[Tensor, Tensor]:
        """The (B, horizon, actions) chunk, and the logit that the task is finished."""
        state = (now.state - self.state_mean) / self.state_scale
        speed = (now.state - now.earlier_state) / self.state_scale
        tool = self._tool(now.state)
        clock = torch.stack([(now.elapsed / 2).tanh(), now.age / self.config.refresh - 1], dim=1)
        if not self.config.positional:
            # Where an action is a speed, the head would copy the last one and not look.
            speed, clock = 0 * speed, 0 * clock
        inputs = [state, (4 * speed).tanh(), clock, first.sentence]
        inputs += [self._describe(summary, tool) for summary in (first, latest)]
        if tool is not None:
            inputs += [tool[:, :3] / _FAR, (tool[:, 2:3] / _NEAR / 2).tanh()]
        hidden = self.entry(torch.cat(inputs, dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        raw = self.output(hidden)
        chunk = raw[:, 1:].unflatten(1, (self.config.horizon, -1))
        if self.config.positional:
            chunk = state[:, None] + 0.3 * chunk
        return self.action_mean + self.action_scale * chunk, raw[:, 0]

    def _tool(self, state: Tensor) -> Tensor | None:
        """(B, 5) where the arm is known: its position, its bearing, and the heading of its jaw."""
        if self._kinematics is None:
            return None
        positions, rotations = map(
            state.new_tensor, self._kinematics.tool_poses(state.detach().cpu().numpy())
        )
        heading = torch.atan2(rotations[:, 1, 0], rotations[:, 0, 0])
        return torch.column_stack([positions, self._bearing(positions), heading])

    def _bearing(self, points: Tensor) -> Tensor:
        assert self._kinematics is not None
        x, y = (points[..., :2] - points.new_tensor(self._kinematics.pan_axis.tolist())).unbind(-1)
        return torch.atan2(y, x + 1e-6)

    def _describe(self, summary: Summary, tool: Tensor | None) -> Tensor:
        """A known arm is shown each point from its tool, which is alike all over the table."""
        points, things = summary.points, summary.things
        sizes = (things[..., SIZE] / _NEAR - 1.5).tanh() * things[..., FOUND, None]
        facts = [sizes, things[..., [NAMED, HOLLOW]]]
        if self.config.open_vocabulary:
            facts += [things[..., SIZE] / _FAR, things[..., [LENGTH]] / _FAR]
        if tool is None:
            shown = points / _FAR * 2
        else:
            offset, bearings = points - tool[:, None, :3], self._bearing(points)
            offset = torch.cat([_turned(offset[..., :2], -tool[:, None, 3]), offset[..., 2:]], -1)
            turn = bearings - tool[:, None, 3]
            shown = torch.cat([offset / _FAR, (offset / _NEAR).tanh(), turn[..., None]], dim=-1)
            angles = bearings[:, :2], tool[:, None, 4]
            facts += [_turned(things[..., YAW], -4 * angle) for angle in angles]
            if self.config.open_vocabulary:
                facts += [_turned(things[..., AXIS], -2 * angle) for angle in angles]
        present = (summary.seen > 0)[..., None]
        return torch.cat([part.flatten(1) for part in (shown * present, summary.seen, *facts)], 1)


def _turned(vectors: Tensor, angle: Tensor) -> Tensor:
    x, y = vectors.unbind(-1)
    return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], -1)
