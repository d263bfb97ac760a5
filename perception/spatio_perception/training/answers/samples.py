"""The answer module's samples: one or more views of a scene, with points marked on them.

The frozen networks are slow, so each sees a sample once, with one pair of marks. Most of the time
the module's own look at the picture is given other marks, and is asked about those.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks
from torch import Tensor

from spatio_perception.answering.decoding import decode_together
from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.point_pairs import MARGIN, choose_pair, clear_points, ranges_of
from spatio_perception.io.points import draw_points
from spatio_perception.language.point_questions import GENERAL, word
from spatio_perception.model.answer_module import geometry_features, tokens_across
from spatio_perception.model.open import OpenModel
from spatio_perception.training.corpus import Corpus, Split
from spatio_perception.training.features import FileCache
from spatio_perception.training.targets import frame_targets

# In metres. The order is "point-order"'s: how many times farther B is than A.
QUANTITIES = ("range A", "range B", "point-distance", "camera-height", "nearest-range", "order")
GEOMETRY_TARGETS = ("depth", "depth_kind", "trust", "rays", "aspect", "focal")
MOST_FRAMES = 4
_CANDIDATES = 1024
_UNMARKED, _ONE_MARK = 0.15, 0.15  # shares of the samples
GENERAL_QUESTIONS, _GENERAL_TOKENS = 4, 14
_SPOKEN, _SPOKEN_HELD_OUT = 720, 64  # the most samples that are run through the language model


@dataclass(frozen=True)
class Marked:
    images: list[np.ndarray]
    quantities: np.ndarray  # in the order of QUANTITIES; NaN where there is nothing to ask
    positions: np.ndarray  # (2, 3) of A and B, in their cameras' optical frames, or NaN
    places: np.ndarray  # (F, 2, 2) of A and B in each picture, from 0 to 1 across and down, or NaN

    @property
    def nearer(self) -> str | None:
        deeper = np.log(self.quantities[-1])
        return "AB"[int(deeper < 0)] if abs(deeper) > np.log(MARGIN) else None


class Samples:
    """Frames that share an exchange are one sample, and every other frame is a sample by itself."""

    def __init__(self, model: OpenModel, corpus: Corpus, folder: Path, ranks: Ranks) -> None:
        self._model, self._corpus, self._ranks = model, corpus, ranks
        exchanges = (*corpus.exchanges.training, *corpus.exchanges.held_out)
        groups = [list(corpus.exchange(row).frames) for row in exchanges]
        alone = set(range(corpus.frames)).difference(*groups)
        self.frames = sorted([own[:MOST_FRAMES] for own in groups] + [[frame] for frame in alone])
        held_out = set(corpus.everything.held_out.tolist())
        unseen = np.array([not held_out.isdisjoint(own) for own in self.frames])
        self.split = Split(np.flatnonzero(~unseen), np.flatnonzero(unseen))
        self._seen = FileCache(folder / "geometry", model.backbone.device)
        self._spoken = FileCache(folder / "language", model.backbone.device)
        self._seen.fill(range(len(self.frames)), self._see, ranks, "Caching geometry")

    def spoken_split(self) -> Split:
        """Return the samples that the language model reads, once they are cached."""
        split = Split(self.split.training[:_SPOKEN], self.split.held_out[:_SPOKEN_HELD_OUT])
        rows = [*split.training.tolist(), *split.held_out.tolist()]
        self._spoken.fill(rows, self._speak, self._ranks, "Caching the backbone's answers")
        return split

    def geometry(self, sample: int) -> dict[str, Tensor]:
        """Return the frames' ``features``, and their GEOMETRY_TARGETS."""
        return self._seen.everything(sample)

    def language(self, sample: int) -> dict[str, Tensor]:
        """Return the vision ``tokens``, and for general question N its ``asked N``, ``said N`` and ``states N``."""
        return self._spoken.everything(sample)

    def mark(
        self, sample: int, cached: dict[str, Tensor], rng: np.random.Generator | None = None
    ) -> Marked:
        """Without ``rng`` the marks are those that the frozen networks saw."""
        rng = rng or np.random.default_rng([sample, 0])
        images = [self._corpus.image(frame) for frame in self.frames[sample]]
        shown = rng.integers(len(images), size=2)
        pools = [cached[f"points {frame}"].numpy() for frame in shown]
        points, luck = np.full((2, 5), np.nan), rng.random()
        if shown[0] == shown[1]:
            # Where it can be, "the lower is nearer" is as often wrong as right.
            side, balance = max(images[shown[0]].shape), (None, True, False, False)[rng.integers(4)]
            pairs = (choose_pair(pools[0], side, rng, own) for own in (balance, None))
            points = next((pair for pair in pairs if pair is not None), points)
        elif all(map(len, pools)):
            points = np.array([pool[rng.integers(len(pool))] for pool in pools])
        if luck < _UNMARKED + _ONE_MARK:
            points[int(luck > _UNMARKED) :] = np.nan
        places = np.full((len(images), 2, 2), np.nan)
        for mark, frame in enumerate(shown):
            places[frame, mark] = (points[mark, :2] + 0.5) / images[frame].shape[1::-1]
        for frame in set(shown):
            own = {
                letter: (point[0], point[1])
                for letter, point, where in zip("AB", points, shown, strict=True)
                if where == frame and np.isfinite(point).all()
            }
            images[frame] = draw_points(images[frame], own)
        first, second = ranges_of(points)
        apart = np.linalg.norm(np.subtract(*points[:, 2:])) if shown[0] == shown[1] else np.nan
        scene = cached["scene"].tolist() if len(images) == 1 else [np.nan] * 2
        return Marked(
            images, np.array([first, second, apart, *scene, second / first]), points[:, 2:], places
        )

    def _see(self, sample: int) -> dict[str, Tensor]:
        frames, rng = self.frames[sample], np.random.default_rng([sample, 1])
        labels, arrays = [self._corpus.labels(frame) for frame in frames], {}
        for row, (frame, own) in enumerate(zip(frames, labels, strict=True)):
            if not (own.camera and own.depth and own.depth.kind == "metric"):
                raise SpatioError(
                    f"Frame {frame} has no calibration or no depth in metres, and answers are "
                    "learnt from those. Make a set with spatio data life-size."
                )
            points = clear_points(own.depth.values, own.camera, rng, 4 * _CANDIDATES)
            # People ask about the things before them more than about the wall behind.
            is_kept = rng.random(len(points)) * ranges_of(points) ** 2 < 1
            arrays[f"points {row}"] = points[is_kept][:_CANDIDATES]
            if row == 0:
                plane, ranges = Plane.of(own.camera), ranges_of(points)
                nearest = np.quantile(ranges, 0.005) if len(ranges) else np.nan
                arrays["scene"] = np.array([plane.distance if plane else np.nan, nearest])
        cells = 2 * tokens_across(self._model.backbone)
        targets = [
            frame_targets(own, self._model.config, cells, labels[0] if row else None)
            for row, own in enumerate(labels)
        ]
        arrays |= {name: np.stack([own[name] for own in targets]) for name in GEOMETRY_TARGETS}
        cached = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
        features = [
            geometry_features(self._model, one)[0] for one in self.mark(sample, cached).images
        ]
        return {**cached, "features": torch.stack(features).bfloat16()}

    def _speak(self, sample: int) -> dict[str, Tensor]:
        backbone, rng = self._model.backbone, np.random.default_rng([sample, 2])
        images = self.mark(sample, self.geometry(sample)).images
        tokens = backbone.vision_tokens(backbone.pixels(images, backbone.native_size))
        opening, joiner = backbone.opening([tokens.shape[1]] * len(images))
        inputs = backbone.embed(backbone.ids_of(opening), tokens[None])
        cache = backbone.language_model(inputs_embeds=inputs, use_cache=True).past_key_values
        asked = [backbone.ending_ids(joiner + word(rng, GENERAL)) for _ in range(GENERAL_QUESTIONS)]
        states: list[list[Tensor]] = [[] for _ in asked]

        def keep(rows: Tensor, questions: Sequence[int]) -> Tensor:
            for question, row in zip(questions, rows, strict=True):
                states[question].append(row)
            return rows

        answers = decode_together(backbone, cache, asked, _GENERAL_TOKENS, keep)
        cached = {"tokens": tokens}
        for row, said in enumerate(answers):
            cached[f"asked {row}"] = torch.tensor(asked[row])
            cached[f"said {row}"] = torch.tensor([*said, backbone.end_token_id][: len(states[row])])
            cached[f"states {row}"] = torch.stack(states[row])
        return cached
