"""The entry point by which lmms-eval finds the model ``spatio``."""

from __future__ import annotations

from typing import Any


def manifest() -> Any:
    from lmms_eval.models.registry_v2 import ModelManifest

    return ModelManifest("spatio", simple_class_path="spatio_perception.vsi.lmms_model.SpatioModel")
