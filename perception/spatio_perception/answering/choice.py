"""Putting together the answerer of a Spatio checkpoint."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path

from spatio_robot import Camera, SpatioError

from spatio_perception import checkpoint
from spatio_perception.answering.answerer import Answerer
from spatio_perception.answering.local import LocalAnswerer
from spatio_perception.answering.measuring import SceneAnswerer
from spatio_perception.answering.module import AnswerModuleAnswerer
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
    folder: Path | None = None,
    lock: AbstractContextManager[object] | None = None,
) -> Answerer:
    """``kind`` is one of ``ANSWERERS``. An open-vocabulary model's answer module is in its ``folder``."""
    scene = SceneAnswerer(perceiver, camera)
    base = LocalAnswerer(model.backbone, name=model.config.backbone)
    if kind in ("scene", "base"):
        return scene if kind == "scene" else base
    identity = {**base.identity, "files": perceiver.identity}
    module: Answerer | None = None
    if isinstance(model, TabletopModel):
        module = ModuleAnswerer(model, identity) if model.config.answers else None
    elif folder and (folder / checkpoint.ANSWER_CONFIG).is_file():
        identity["answer_module"] = checkpoint.answer_fingerprint(folder)
        load = cache(partial(checkpoint.load_answer_module, model, folder))
        module = AnswerModuleAnswerer(model, load, lock or nullcontext(), identity)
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
