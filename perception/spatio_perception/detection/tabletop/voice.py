"""The part of the module that tells the language model about the things that a question names.

The SV module writes to the vision rows, from which a frozen model of this size does not learn to
pick out one small object. So the voice adds to the last state of each of an answer's tokens,
through a map that starts at zero. It is given where the things are, and no rule for any answer.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.detection.tabletop.instances import Instance
from spatio_perception.language.meaning import ROLES, UNITS, VERBS
from spatio_perception.language.reading import Phrase, Reading
from spatio_perception.scene.world import SceneObject

Placed = Sequence[tuple[Instance, SceneObject]]

_COUNTS, _MEASURES = 9, 6
_WORDS = len(VERBS) + len(UNITS)
FEATURES = _WORDS + len(ROLES) * (_COUNTS + _MEASURES) + _MEASURES
_GAIN = 0.1


def describe_subject(reading: Reading, placed: Placed) -> np.ndarray:
    """(FEATURES,) what is asked, and of which things, which are placed in the optical frame."""
    words = [*(verb == reading.verb for verb in VERBS), *(unit == reading.unit for unit in UNITS)]
    first, second = (_describe(phrase, placed) for phrase in (reading.object, reading.destination))
    both = first[:_COUNTS].any() and second[:_COUNTS].any()
    return np.concatenate([words, first, second, both * (first - second)[_COUNTS:]])


def _describe(phrase: Phrase | None, placed: Placed) -> np.ndarray:
    """How many things fit the phrase, and the measures of the best, at about unit size on a table."""
    if phrase is None or not placed:
        return np.zeros(_COUNTS + _MEASURES)
    scores = np.array([instance.fit(phrase) for instance, _ in placed])
    thing = placed[int(scores.argmax())][1]
    sizes = np.array([np.linalg.norm(thing.position), thing.width, thing.height])
    return np.concatenate(
        [
            3 * np.eye(_COUNTS)[min(int(scores.round().sum()), _COUNTS - 1)],
            10 * (thing.position - [0, 0, 0.55]),
            np.log(sizes.clip(min=1e-3) / [0.55, 0.04, 0.03]) * [6, 2, 2],
        ]
    )


class Voice(nn.Module):
    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.things = nn.Linear(FEATURES - _WORDS, 2 * width)
        self.words = nn.Linear(_WORDS, 2 * width, bias=False)
        self.subject = nn.Linear(2 * width, 3 * width)
        self.state = nn.Linear(text_width, 3 * width)
        self.write = nn.Linear(3 * width, text_width, bias=False)
        for layer, spread in ((self.things, 0.3), (self.words, 0.7), (self.write, 0)):
            nn.init.normal_(layer.weight, std=spread)

    def forward(self, states: Tensor, subjects: Tensor) -> Tensor:
        """The (N, text width) states that the next tokens are chosen from, each with its subject."""
        words, things = subjects.split([_WORDS, FEATURES - _WORDS], dim=-1)
        subject = self.subject(functional.gelu(self.things(things)) * self.words(words))
        rows = states.float()
        mixed = functional.gelu(
            2 * subject + self.state(functional.layer_norm(rows, rows.shape[-1:]))
        )
        # In proportion to the states, whose size differs between backbones.
        size = rows.detach().square().mean(-1, keepdim=True).sqrt()
        return states + (_GAIN * size * self.write(mixed)).to(states.dtype)
