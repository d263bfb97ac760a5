"""Where modules plug into perception. With none, it is the model alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from spatio_robot import Camera

from spatio_perception.perceiver import ANSWERING, SEEING, AnswerWrapper
from spatio_perception.scene.shortlists import Shortlist
from spatio_perception.scene.world import Scene, SceneObject

if TYPE_CHECKING:
    from spatio_perception.model.spatiolm import SpatioLM

__all__ = [
    "ANSWERING",
    "SEEING",
    "AnswerWrapper",
    "ChoiceProtocol",
    "ModelAdapter",
    "NameUncertainty",
    "ObjectUncertainty",
    "Shortlist",
]


class ObjectUncertainty(Protocol):
    """The "object" slot. It is given "tabletop-0.2", unless its ``open_vocabulary`` is true."""

    def check(self, model: str) -> None:
        """Raise unless it holds for the model with this fingerprint. It is asked before each pass."""

    def describe(self, thing: SceneObject, instance: Any, camera: Camera) -> SceneObject:
        """Return the thing with its ``region`` or its ``candidates`` filled in.

        ``instance`` is what the model said of it: an open-vocabulary one's ``Looks``, or an ``Instance``.
        """


class NameUncertainty(ObjectUncertainty, Protocol):
    """With an open-vocabulary model, a module in the "object" slot may also doubt names."""

    def shortlist(
        self, names: Sequence[str], scene: Scene, instances: Sequence[Any]
    ) -> Mapping[str, Shortlist]:
        """Return what each name may mean. ``instances`` has one entry for each of the scene's objects."""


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
