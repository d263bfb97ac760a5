"""Where modules plug into perception. With none, it is the model alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from spatio_robot import Camera

from spatio_perception.perceiver import ANSWERING, SEEING, AnswerWrapper
from spatio_perception.scene.world import SceneObject

if TYPE_CHECKING:
    from spatio_perception.detection.tabletop.instances import Instance
    from spatio_perception.model.spatiolm import SpatioLM

__all__ = [
    "ANSWERING",
    "SEEING",
    "AnswerWrapper",
    "ChoiceProtocol",
    "ModelAdapter",
    "ObjectUncertainty",
]


class ObjectUncertainty(Protocol):
    """The "object" slot. It reads the closed-vocabulary heads."""

    def check(self, model: str) -> None:
        """Raises unless it holds for the model with this fingerprint. Asked before each pass."""

    def describe(self, thing: SceneObject, instance: Instance, camera: Camera) -> SceneObject:
        """The thing, with its ``region`` or its ``candidates`` filled in."""


class ModelAdapter(Protocol):
    """The "model" slot."""

    def attach(self, model: SpatioLM, fingerprint: str) -> None:
        """Change how it runs. If its outputs change too, say so in ``model.alterations``."""


class ChoiceProtocol(Protocol):
    """The "protocol" slot: how a multiple-choice question is put, and its answer read."""

    def prompts(self, question: str, options: Sequence[str]) -> list[str]:
        """One or more ways to ask it. The options come without letters."""

    def choose(self, outputs: Sequence[str], options: Sequence[str]) -> int:
        """The index of the option that the outputs, one for each prompt, amount to."""
