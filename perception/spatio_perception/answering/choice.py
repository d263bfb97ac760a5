"""Putting together the answerer of a Spatio checkpoint."""

from __future__ import annotations

from spatio_robot import Camera, SpatioError

from spatio_perception.answering.answerer import Answerer
from spatio_perception.answering.local import LocalAnswerer
from spatio_perception.answering.measuring import SceneAnswerer
from spatio_perception.answering.module import AnswerModuleAnswerer, StoredModule
from spatio_perception.answering.routing import Router
from spatio_perception.answering.spatial import AutoAnswerer, ModuleAnswerer
from spatio_perception.answering.survey import Grounder
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.model.config import ANY_TOPIC
from spatio_perception.model.open import OpenModel


def answerer_for(
    perceiver: Grounder,
    model: OpenModel | TabletopModel,
    kind: str,
    camera: Camera | None = None,
    stored: StoredModule | None = None,
) -> Answerer:
    """``kind`` is one of ``ANSWERERS``, and ``stored`` is an open-vocabulary model's answer module."""
    scene = SceneAnswerer(perceiver, camera)
    base = LocalAnswerer(model.backbone, name=model.config.backbone)
    if kind in ("scene", "base"):
        return scene if kind == "scene" else base
    identity = {**base.identity, "files": perceiver.identity}
    module: Answerer | None = None
    if isinstance(model, TabletopModel):
        module = ModuleAnswerer(model, identity) if model.config.answers else None
    elif stored:
        module = AnswerModuleAnswerer(stored, identity)
    if kind == "module":
        if module is None:
            raise SpatioError(
                "This checkpoint has had no language training, so its module cannot answer."
            )
        return module
    if isinstance(model, OpenModel):
        return Router(scene, module, base)
    if module is None or ANY_TOPIC in model.config.answers:
        return module or base
    return AutoAnswerer(perceiver, model.config.answers, module, base)
